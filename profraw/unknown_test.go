package profraw_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/profraw"
)

// withFlag sets a bit of the version word of a little-endian profile.
func withFlag(data []byte, bit int) []byte {
	data = slices.Clone(data)
	data[8+bit/8] |= 1 << (bit % 8)
	return data
}

func TestUnknownFlagsAreKeptButNotInterpreted(t *testing.T) {
	for bit := 32; bit < 55; bit++ {
		named := func(err error) bool {
			return errors.Is(err, profraw.ErrUnsupported) && strings.Contains(err.Error(), fmt.Sprintf("(bit %d)", bit))
		}
		data := withFlag(fixture(t, "ir"), bit)
		f := read(t, data)
		if err := f.Profiles[0].Flags.Check(); !named(err) || !bytes.Equal(write(t, f, nil), data) {
			t.Errorf("bit %d: Check = %v; want it named, and the file written back as it was", bit, err)
		}
		if err := f.Write(io.Discard, &profraw.WriteOptions{Version: 11}); !named(err) {
			t.Errorf("bit %d: converting gives %v", bit, err)
		}
		if faults := check(t, data).Faults; !slices.Equal(kindsOf(faults), []profraw.FaultKind{profraw.Unreadable}) {
			t.Errorf("bit %d: Check finds %v, want it unreadable", bit, faults)
		}
		otherLayout := withFlag(unpad(t, write(t, sized(0, 1), nil), profraw.NamesSection), bit)
		if _, err := profraw.Read(bytes.NewReader(otherLayout), &profraw.ReadOptions{Repair: true}); !named(err) {
			t.Errorf("bit %d: repairing gives %v", bit, err)
		}
	}
}

func TestUnknownValueKindInTheHeader(t *testing.T) {
	data := fixture(t, "ir")
	_, end, _ := extent(t, data, profraw.HeaderSection)
	err := readError(patched(data, end-8, 3))
	if !errors.Is(err, profraw.ErrUnsupported) || !strings.Contains(err.Error(), "value kind 3") {
		t.Errorf("Read = %v, want ErrUnsupported for value kind 3", err)
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	name := strings.Repeat("f", 100)
	calls := slices.Repeat([]profraw.Site{{{Name: name, Count: 1}}}, 11)
	for _, fn := range []profraw.Function{
		{Name: name, Counters: []uint64{1}},
		{Name: name, Counters: []uint64{1}, Sites: profraw.Sites{Calls: calls}},
	} {
		f := fileOf(&profraw.Profile{Functions: []profraw.Function{fn}})
		written := 0
		for n := int64(90); n < 310; n++ {
			var out bytes.Buffer
			err := f.Write(&out, &profraw.WriteOptions{CompressNames: true, MaxDecompressedSize: n})
			if errors.Is(err, profraw.ErrLimit) && out.Len() == 0 {
				continue
			}
			written++
			if _, err := profraw.Read(&out, &profraw.ReadOptions{MaxDecompressedSize: n}); err != nil {
				t.Errorf("with a limit of %d, the file is written but Read = %v", n, err)
			}
		}
		if written == 0 {
			t.Error("no limit was enough to write the file")
		}
	}

	// Names that shrink a thousand times are within the default.
	long := profraw.Function{Name: strings.Repeat("f", 10<<20), Counters: []uint64{1}}
	read(t, write(t, fileOf(&profraw.Profile{Functions: []profraw.Function{long}}), &profraw.WriteOptions{CompressNames: true}))
}
