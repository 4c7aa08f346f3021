package profgen_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// mapsWithMoved returns the app's mappings once the code from one address to another
// has been moved to memory of the given name. A bound of 0 is that of the file's mapping.
func (a app) mapsWithMoved(name string, from, to uint64) []perf.Record {
	file := a.Maps()[0].(*perf.Mmap).Mapping
	start, end := file.Start, file.End()
	if from != 0 {
		start = mmap.Addr(from + a.Bias)
	}
	if to != 0 {
		end = mmap.Addr(to + a.Bias)
	}
	below, above := file, file
	below.Size = uint64(start - file.Start)
	above.Start, above.Size, above.Offset = end, uint64(file.End()-end), file.OffsetOf(end)
	var records []perf.Record
	for _, m := range []mmap.Mapping{below, {Start: start, Size: uint64(end - start), Perm: file.Perm, Path: name}, above} {
		if m.Size > 0 {
			records = append(records, &perf.Mmap{PID: a.PID, Mapping: m})
		}
	}
	return records
}

func TestCodeThatWasMovedBeforeTheRecording(t *testing.T) {
	for _, build := range []string{"pie/app", "fixed/app"} {
		a := load(t, build).withID()
		relay, step := a.addr(t, "relay"), a.addr(t, "step")
		for name, maps := range map[string][]perf.Record{
			"the middle":               a.mapsWithMoved("//anon", relay, step),
			"the start":                a.mapsWithMoved("/anon_hugepage (deleted)", 0, step),
			"the end":                  a.mapsWithMoved("/memfd:text (deleted)", relay, 0),
			"a file on hugetlbfs":      a.mapsWithMoved("/dev/hugepages/text.Xq3 (deleted)", relay, step),
			"all of it":                a.mapsWithMoved("//anon", 0, 0),
			"all of it, to a memfd":    a.mapsWithMoved("/memfd:text (deleted)", 0, 0),
			"all of it, in two parts":  slices.Concat(a.mapsWithMoved("//anon", 0, step)[:1], a.mapsWithMoved("/memfd:text (deleted)", step, 0)[1:]),
			"to a memfd, while it ran": slices.Concat(a.Maps(), a.mapsWithMoved("/memfd:text (deleted)", relay, step)[1:2]),
		} {
			for _, event := range []*perf.Event{hybrid, stacks} {
				got, report := generate(t, a.Bin, asData(t, slices.Concat(maps, a.Samples(event, a.samples))), nil)
				if diff := cmp.Diff(a.plain(t, event, a.samples), text(t, got)); diff != "" {
					t.Errorf("%s of %s:\n%sprofile (-want +got):\n%s", name, build, report, diff)
				}
				if !strings.Contains(report.String(), "huge pages") {
					t.Errorf("%s of %s: the guess is not named:\n%s", name, build, report)
				}
			}
		}
	}
}

func TestAJITsCodeIsNotTakenForMovedCode(t *testing.T) {
	a := load(t, "pie/app")
	jit := load(t, "rebuilt/app")
	for _, event := range []*perf.Event{branches, clock} {
		// Its memory has just the size of the binary's code.
		jit.Bias = bias + 1<<30
		records := slices.Concat(a.record(event), jit.mapsWithMoved("//anon", 0, 0), jit.Samples(event, jit.samples))
		got, report := generate(t, a.Bin, asData(t, records), nil)
		if text(t, got) != a.plain(t, event, a.samples) || report.DroppedFor(profgen.OtherBinary) != numSamples {
			t.Errorf("want the JIT's samples dropped:\n%s", report)
		}

		// It has the place of a library that was unloaded.
		jit.Bias = bias
		records = slices.Concat(a.mapsWithMoved("//anon", 0, a.addr(t, "_start")+0x100), jit.Samples(event, jit.samples))
		if _, _, err := profgen.Generate(t.Context(), a.Bin, asData(t, records), nil); !errors.Is(err, profgen.ErrNoSamples) {
			t.Errorf("got %v, want no samples", err)
		}
	}
}

// A few addresses can fit by chance, so it takes the process's name too.
func TestWholeMovedCodeWithFewAddresses(t *testing.T) {
	a := load(t, "pie/app")
	for name, want := range map[string]error{"app": nil, "java": profgen.ErrNoSamples} {
		comm := &perf.Comm{PID: a.PID, TID: perf.TID(a.PID), Name: name}
		records := slices.Concat([]perf.Record{comm}, a.mapsWithMoved("//anon", 0, 0), a.Samples(clock, a.samples[:3]))
		if _, _, err := profgen.Generate(t.Context(), a.Bin, asData(t, records), nil); !errors.Is(err, want) {
			t.Errorf("in a process named %s: got %v, want %v", name, err, want)
		}
	}
}

func TestOneBranchThatFitsProvesNothing(t *testing.T) {
	a := load(t, "pie/app")
	var loop []lbr.Sample
	for range 100 {
		loop = append(loop, lbr.Sample{Stack: a.samples[0].Stack, Branches: slices.Repeat(a.samples[0].Branches[:1], 2)})
	}
	records := slices.Concat(a.mapsWithMoved("//anon", 0, 0), a.Samples(branches, loop))
	if _, report, err := profgen.Count(t.Context(), a.Bin, asData(t, records), nil); report.DroppedFor(profgen.OtherBinary) != 100 {
		t.Errorf("got %v:\n%s", err, report)
	}
}

// perf prints frames in a memfd as offsets, which fit each of its mappings.
func TestTextOfAMemfdThatIsMappedTwice(t *testing.T) {
	a := load(t, "pie/app")
	const memfd = "/memfd:text (deleted)"
	step := a.addr(t, "step")
	maps := a.mapsWithMoved(memfd, 0, step)
	moved, rest := maps[0].(*perf.Mmap).Mapping, maps[1].(*perf.Mmap).Mapping
	staging := *maps[0].(*perf.Mmap)
	staging.Mapping.Start += 1 << 30
	lines := simulate.Text(append(maps, &staging))
	for _, s := range a.samples {
		lines = append(lines, '\n')
		for _, frame := range s.Stack {
			m := moved
			if frame >= step {
				m = rest
			}
			lines = fmt.Appendf(lines, "\t%16x (%s)\n", m.OffsetOf(mmap.Addr(frame+a.Bias)), m.Path)
		}
		lines = append(lines, '\n')
	}
	got, report := generate(t, a.Bin, recording(lines), nil)
	if diff := cmp.Diff(a.plain(t, stacks, a.samples), text(t, got)); diff != "" {
		t.Errorf("%sprofile (-want +got):\n%s", report, diff)
	}
}
