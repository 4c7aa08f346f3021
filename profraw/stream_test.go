package profraw_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/profraw"
)

const headerSize = 128 // in version 10

func readOrCheck(t *testing.T) map[string]func(io.Reader) error {
	return map[string]func(io.Reader) error{
		"Read": func(r io.Reader) error {
			_, err := profraw.Read(r, nil)
			return err
		},
		"Check": func(r io.Reader) error {
			report, err := profraw.Check(r, nil)
			if err != nil {
				t.Fatal(err)
			}
			if len(report.Faults) == 0 {
				return nil
			}
			return errors.New(report.Faults[0].String())
		},
	}
}

func TestDamageEndsReading(t *testing.T) {
	sound := fixture(t, "ir")
	announcing := func(at int, n uint64) []byte {
		header := slices.Clone(sound[:headerSize])
		binary.LittleEndian.PutUint64(header[atBinaryIDsSize:], 0)
		binary.LittleEndian.PutUint64(header[at:], n)
		return header
	}
	damaged := map[string][]byte{
		"a version":                sound[:atVersion+8],
		"a header":                 sound[:headerSize],
		"a header of many records": announcing(atNumData, 1<<24),
		"a header of many counts":  announcing(atNumCounters, 1<<27),
		"a header of many ids":     announcing(atBinaryIDsSize, 1<<30),
		"half a file":              sound[:len(sound)/2],
	}
	for call, read := range readOrCheck(t) {
		refuse := func(name string, head, tail []byte) {
			name = call + " of " + name
			if errtest.CheckStops(t, name, errtest.Tailed(head, tail), 1<<20, read) == nil {
				t.Errorf("%s: no error", name)
			}
		}
		for name, head := range damaged {
			refuse(name+" and zeros", head, errtest.Zeros)
		}
		for junk, tail := range errtest.Junk() {
			for name, head := range damaged {
				refuse(name+" and "+junk, head, tail)
			}
			for n := len(sound); n >= 8; n -= 8 {
				refuse(fmt.Sprintf("%d bytes and %s", n, junk), sound[:n], tail)
			}
		}
	}
}

func TestZerosAreNotKept(t *testing.T) {
	const gap, copies = 1 << 20, 50
	sound := fixture(t, "ir")
	stream := func() io.Reader {
		var parts []io.Reader
		for range copies {
			parts = append(parts, bytes.NewReader(sound), errtest.Repeat(errtest.Zeros, gap))
		}
		return errtest.Join(parts...)
	}
	var file *profraw.File
	var err error
	in := stream()
	allocated := errtest.Allocated(func() { file, err = profraw.Read(in, nil) })
	if err != nil {
		t.Fatal(err)
	}
	if len(file.Profiles) != copies || allocated > copies*gap/10 {
		t.Errorf("Read has %d profiles in %d bytes, want %d in far less than their zeros",
			len(file.Profiles), allocated, copies)
	}
	got, want := crc32.NewIEEE(), crc32.NewIEEE()
	wantSize, _ := io.Copy(want, stream())
	size, _ := file.Size(nil)
	if err := file.Write(got, nil); err != nil || got.Sum32() != want.Sum32() || size != wantSize {
		t.Errorf("Write = %v, and its %d bytes are not the %d that were read", err, size, wantSize)
	}
}

func TestOffsetsCountTheZeros(t *testing.T) {
	sound := fixture(t, "ir")
	second := int64(len(sound)) + errtest.Huge
	in := errtest.Join(errtest.Tailed(sound, errtest.Zeros), bytes.NewReader(sound), errtest.Tailed(nil, []byte("x")))
	report, err := profraw.Check(in, nil)
	if err != nil || len(report.Layouts) != 2 || len(report.Faults) != 1 {
		t.Fatalf("Check = %+v, %v; want two layouts and a fault", report, err)
	}
	first := report.Layouts[0].Extents
	got := []int64{first[len(first)-1].Padding, report.Layouts[1].Extents[0].Offset, report.Faults[0].Offset}
	if want := []int64{errtest.Huge, second, second + int64(len(sound))}; !slices.Equal(got, want) {
		t.Errorf("the padding, the second profile and the junk are at %d, want %d", got, want)
	}

	const gap = 1 << 20
	in = errtest.Join(bytes.NewReader(sound), errtest.Repeat(errtest.Zeros, gap), errtest.Tailed(nil, []byte("x")))
	_, err = profraw.Read(in, nil)
	if bad, ok := errors.AsType[*profraw.FormatError](err); !ok || bad.Offset != int64(len(sound))+gap {
		t.Errorf("Read of junk after zeros = %v, want an error at offset %d", err, len(sound)+gap)
	}
}

// The fixtures fit in a stream's first read, and this file takes many.
func TestALongStreamReadsAsMemoryDoes(t *testing.T) {
	p := &profraw.Profile{Flags: profraw.IR, BinaryIDs: []profraw.BinaryID{"build id"}}
	for i := range 2001 {
		p.Functions = append(p.Functions, profraw.Function{
			Name: fmt.Sprint("f", i), Counters: []uint64{1, 2}, Bitmap: []byte{3},
			Sites: profraw.Sites{Sizes: []profraw.Site{{{Value: 8, Count: 1}}}},
		})
	}
	var out bytes.Buffer
	if err := (&profraw.File{Profiles: []*profraw.Profile{p, p}}).Write(&out, nil); err != nil {
		t.Fatal(err)
	}
	sound := out.Bytes()
	misstated := slices.Clone(sound)
	binary.LittleEndian.PutUint64(misstated[atPadBitmap:], 0)
	opts := &profraw.ReadOptions{Repair: true}
	for name, data := range map[string][]byte{"sound": sound, "misstated padding": misstated} {
		want, err := profraw.NewDecoder(opts).Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got, err := profraw.Read(errtest.Join(bytes.NewReader(data)), opts)
		if err != nil {
			t.Fatalf("%s, as a stream: %v", name, err)
		}
		if diff := cmp.Diff(want.Repaired, got.Repaired); diff != "" {
			t.Errorf("%s: repairs (-memory +stream):\n%s", name, diff)
		}
		var again bytes.Buffer
		if err := got.Write(&again, nil); err != nil || !bytes.Equal(again.Bytes(), sound) {
			t.Errorf("%s: the stream is not written back as the sound file: %v", name, err)
		}
	}
	for cut := 70_001; cut < len(sound); cut += 30_000 {
		if _, err := profraw.Read(errtest.Join(bytes.NewReader(sound[:cut])), nil); !errors.Is(err, profraw.ErrTruncated) {
			t.Errorf("Read of a stream that is cut at %d = %v, want ErrTruncated", cut, err)
		}
	}
}
