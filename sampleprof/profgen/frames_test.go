package profgen_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// perf 6.1 prints frames as offsets into their files.
func TestFramesAsFileOffsets(t *testing.T) {
	for _, build := range []string{"pie/app", "fixed/app"} {
		for _, event := range []*perf.Event{hybrid, stacks} {
			a := load(t, build)
			records := a.record(event)
			m := records[0].(*perf.Mmap).Mapping
			want, _ := generate(t, a.Bin, recording(simulate.Text(records)), nil)
			for _, r := range records[1:] {
				s := r.(*perf.Sample)
				for i, frame := range s.Stack {
					s.Stack[i] = uint64(m.OffsetOf(mmap.Addr(frame)))
				}
				// A caller in a library, at an offset that the binary has code at too.
				s.Stack = append(s.Stack, s.Stack[len(s.Stack)-1]-1)
			}
			got, _ := generate(t, a.Bin, recording(simulate.Text(records)), nil)
			if diff := cmp.Diff(text(t, want), text(t, got)); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", build, event.Name, diff)
			}
		}
	}
}

// Frames in anonymous memory are addresses in any perf, and prove nothing.
func TestFramesAsFileOffsetsBesideAnonymousCode(t *testing.T) {
	a := load(t, "pie/app")
	want := a.plain(t, hybrid, a.samples)
	m := a.Maps()[0].(*perf.Mmap).Mapping
	anonymous := func(start, size uint64) perf.Record {
		return &perf.Mmap{PID: a.PID, Mapping: mmap.Mapping{Start: mmap.Addr(start), Size: size, Perm: mmap.Exec, Path: "//anon"}}
	}
	const jit = 0x7f0000000000
	inJIT := &perf.Sample{Stack: []uint64{jit, jit + 8}, Branches: []lbr.Branch{{From: jit + 4, To: jit}}}
	moved := bias + a.addr(t, "_start")
	for name, tt := range map[string]struct {
		first       []perf.Record
		offsetsFrom uint64
	}{
		"a JIT's samples come first": {append([]perf.Record{anonymous(jit, 0x1000)}, slices.Repeat([]perf.Record{inJIT}, 100)...), 0},
		"most text is on huge pages": {[]perf.Record{anonymous(uint64(m.Start), moved-uint64(m.Start))}, moved},
	} {
		samples := a.Samples(hybrid, a.samples)
		for _, r := range samples {
			for i, frame := range r.(*perf.Sample).Stack {
				if frame >= tt.offsetsFrom {
					r.(*perf.Sample).Stack[i] = uint64(m.OffsetOf(mmap.Addr(frame)))
				}
			}
		}
		got, _ := generate(t, a.Bin, recording(simulate.Text(slices.Concat(a.Maps(), tt.first, samples))), nil)
		if diff := cmp.Diff(want, text(t, got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestKernelFramesAboveAUserStack(t *testing.T) {
	a := load(t, "pie/app")
	records := a.record(hybrid)
	for _, r := range records[1:] {
		s := r.(*perf.Sample)
		s.IP = 0xffffffff81001000
		s.Stack = append([]uint64{s.IP, s.IP + 64}, s.Stack...)
	}
	got, _ := generate(t, a.Bin, asData(t, records), nil)
	if diff := cmp.Diff(a.plain(t, hybrid, a.samples), text(t, got)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
}

// textScript is a Source whose records come from text.
type textScript struct{ script }

func (*textScript) Info() perf.Info { return perf.Info{Format: perf.Text} }

// A library that is mapped below the binary has code at all the same offsets.
func TestFramesAsOffsetsIntoOneOfTwoFiles(t *testing.T) {
	a := load(t, "pie/app")
	library := a.at("/lib/other.so").with(func(p *simulate.Process) { p.Bias -= 1 << 30 })
	m := a.Maps()[0].(*perf.Mmap).Mapping
	for _, tt := range []struct {
		name      string
		event     *perf.Event
		withNames bool
	}{
		{"the printed name tells which", stacks, true},
		{"or else the newest branch", hybrid, false},
	} {
		samples := a.Samples(tt.event, a.samples)
		for _, r := range samples {
			s := r.(*perf.Sample)
			for i, frame := range s.Stack {
				s.Stack[i] = uint64(m.OffsetOf(mmap.Addr(frame)))
				if tt.withNames {
					s.StackFiles = append(s.StackFiles, a.Path)
				}
			}
		}
		source := &textScript{slices.Concat(library.Maps(), a.Maps(), samples)}
		got, _ := generate(t, a.Bin, []profgen.Recording{{Source: source}}, nil)
		if diff := cmp.Diff(a.plain(t, tt.event, a.samples), text(t, got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}
