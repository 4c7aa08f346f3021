package profgen_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A walk through code without frame pointers ends in data, whose offsets perf 6.1
// prints like any others. Here they equal the addresses of real callers.
func TestOffsetsIntoDataAreNoCallers(t *testing.T) {
	a := load(t, "fixed/app")
	code := a.Maps()[0].(*perf.Mmap).Mapping
	table := &perf.Mmap{PID: a.PID,
		Mapping: mmap.Mapping{Start: 0x7e0000000000, Size: 1 << 28, Perm: mmap.Read, Path: "/srv/table"}}
	want := a.plain(t, hybrid, a.samples)
	for _, tt := range []struct {
		name      string
		mapped    []perf.Record
		withNames bool
	}{
		{"the name tells", nil, true},
		{"the mapping tells", []perf.Record{table}, false},
		{"both tell", []perf.Record{table}, true},
	} {
		samples := a.Samples(hybrid, a.samples)
		for _, r := range samples {
			s := r.(*perf.Sample)
			inData := slices.Repeat(s.Stack[1:], 3)
			for i, frame := range s.Stack {
				s.Stack[i] = uint64(code.OffsetOf(mmap.Addr(frame)))
			}
			if tt.withNames {
				s.StackFiles = slices.Concat(slices.Repeat([]string{a.Path}, len(s.Stack)),
					slices.Repeat([]string{table.Mapping.Path}, len(inData)))
				if tt.mapped == nil {
					// Without the mapping, only a majority of true frames shows the style.
					inData = inData[:min(len(inData), 1)]
					s.StackFiles = s.StackFiles[:len(s.Stack)+len(inData)]
				}
			}
			s.Stack = append(s.Stack, inData...)
		}
		source := &textScript{slices.Concat(tt.mapped, a.Maps(), samples)}
		got, _ := generate(t, a.Bin, []profgen.Recording{{Source: source}}, nil)
		if diff := cmp.Diff(want, text(t, got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}
