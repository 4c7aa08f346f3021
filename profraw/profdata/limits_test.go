package profdata_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func TestUnknownFlagsAreRefused(t *testing.T) {
	for bit := 32; bit < 55; bit++ {
		errs := map[string]error{"Write": (&profdata.Profile{Flags: 1 << bit}).Write(io.Discard, nil)}
		for _, name := range []string{"ir.profraw", "ir.profdata"} {
			data := fixture(t, name)
			data[8+bit/8] |= 1 << (bit % 8)
			_, errs[name] = profdata.Read(bytes.NewReader(data), nil)
		}
		for what, err := range errs {
			if !errors.Is(err, profdata.ErrUnsupported) || !strings.Contains(err.Error(), fmt.Sprintf("(bit %d)", bit)) {
				t.Errorf("%s with bit %d: %v, want ErrUnsupported that names it", what, bit, err)
			}
		}
	}
}

// referring returns profiles that refer n times to a name: as a call's target, as
// a vtable, and in a trace.
func referring(name string, n int) []*profdata.Profile {
	sites := slices.Repeat([]profraw.Site{{{Name: name, Count: 10}}}, n)
	functions := func(s profraw.Sites) []profdata.Function {
		return []profdata.Function{{Name: name, Counters: []uint64{1}, Sites: s}}
	}
	return []*profdata.Profile{
		{Functions: functions(profraw.Sites{Calls: sites})},
		{Functions: functions(profraw.Sites{VTables: sites})},
		{
			Flags: profraw.Temporal, Functions: functions(profraw.Sites{}),
			Traces: []profdata.Trace{{Weight: 1, Functions: slices.Repeat([]string{name}, n)}},
		},
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for i, p := range referring(strings.Repeat("f", 50), 5) {
		for _, format := range []profdata.Format{profdata.Indexed, profdata.Text} {
			written := 0
			for n := 45; n < 260; n++ {
				var out bytes.Buffer
				err := p.Write(&out, &profdata.WriteOptions{Format: format, MaxLineLength: n, MaxDecompressedSize: int64(n)})
				if errors.Is(err, profdata.ErrLimit) && out.Len() == 0 {
					continue
				}
				written++
				_, err = profdata.Read(&out, &profdata.ReadOptions{MaxLineLength: n, MaxDecompressedSize: int64(n)})
				if err != nil {
					t.Errorf("profile %d as %v with limits of %d is written, but Read = %v", i, format, n, err)
				}
			}
			if written == 0 {
				t.Errorf("no limit was enough to write profile %d as %v", i, format)
			}
		}
	}
}

func TestDefaultLimitsOfWrite(t *testing.T) {
	const traced = 2
	long := referring(strings.Repeat("f", 4000), 5000)[traced]
	if err := long.Write(io.Discard, &profdata.WriteOptions{Format: profdata.Text}); !errors.Is(err, profdata.ErrLimit) {
		t.Errorf("writing a trace of 20 MB as text gives %v, want ErrLimit", err)
	}
	read(t, write(t, long, nil))

	huge := referring(strings.Repeat("f", 1<<20), 1100)[traced]
	if err := huge.Write(io.Discard, nil); !errors.Is(err, profdata.ErrLimit) {
		t.Errorf("writing references to over 1 GiB of names gives %v, want ErrLimit", err)
	}
}
