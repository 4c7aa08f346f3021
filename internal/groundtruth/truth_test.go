package groundtruth_test

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/groundtruth"
	"github.com/pgokit/pgokit/lbr"
)

func TestCountsEqualTheTruth(t *testing.T) {
	for _, program := range []struct {
		source string
		abrupt int // branches of that kind, which proves the shadow stack
		more   func(*testing.T, run)
	}{
		{source: "flow.c"},
		{source: "external.c", more: testExternalCode},
		{source: "longjmp.c", abrupt: 5},
		{source: "signal.c", abrupt: 3*2 + 2},
		{source: "throw.cpp", abrupt: 4},
	} {
		for _, b := range builds {
			t.Run(program.source+"/"+b.name, func(t *testing.T) {
				t.Parallel()
				r := b.trace(t, program.source)
				hops := r.Replay(false)
				n := len(slices.DeleteFunc(slices.Clone(hops), func(h groundtruth.Hop) bool { return !h.Abrupt }))
				if n != program.abrupt {
					t.Errorf("the shadow stack saw %d abrupt branches, want %d", n, program.abrupt)
				}
				t.Run("steps", r.testTaken)
				r.testSamples(t, "stepped", hops)
				r.testSamples(t, "with kernel", r.Replay(true))
				if program.more != nil && !b.ownedLibc {
					program.more(t, r)
				}
			})
		}
	}
}

func (r run) testSamples(t *testing.T, name string, hops []groundtruth.Hop) {
	t.Run(name+"/doubled", func(t *testing.T) { r.testDoubled(t, hops) })
	for _, depth := range []int{16, 32} {
		name := fmt.Sprintf("%s/%d/", name, depth)
		t.Run(name+"flat", func(t *testing.T) { r.testFlat(t, hops, depth) })
		t.Run(name+"exact stacks", func(t *testing.T) { r.testContexts(t, hops, depth, true) })
		if !r.ownedLibc {
			t.Run(name+"frame pointers", func(t *testing.T) { r.testContexts(t, hops, depth, false) })
		}
	}
}

func (r run) testTaken(t *testing.T) {
	r.Steps(func(from, to uint64, want bool) {
		if inst, _ := r.bin.InstAt(from); inst.Kind == elfload.IndirectJump && to == from+uint64(inst.Size) {
			want = false // it falls through
		}
		inside := r.bin.IsInstruction(from) || r.bin.IsInstruction(to)
		if got := lbr.Taken(r.bin, from, to); got != (want && inside) {
			t.Fatalf("Taken(%#x in %s, %#x) = %v", from, r.FuncName(from), to, got)
		}
	})
}

// windows yields the last depth hops at every stride-th, and at the end.
func windows(hops []groundtruth.Hop, depth, stride int) iter.Seq[[]groundtruth.Hop] {
	return func(yield func([]groundtruth.Hop) bool) {
		for start := 0; ; start += stride {
			end := min(start+depth, len(hops))
			if !yield(hops[start:end]) || end == len(hops) {
				return
			}
		}
	}
}

func branchesOf(hops []groundtruth.Hop) []lbr.Branch {
	var branches []lbr.Branch
	for _, h := range slices.Backward(hops) {
		branches = append(branches, h.Recorded)
	}
	return branches
}

// testFlat cuts the run into samples that each begin with the last branch of
// the one before. Together they hold each range once, and those branches twice.
func (r run) testFlat(t *testing.T, hops []groundtruth.Hop, depth int) {
	want := slices.DeleteFunc(truth(hops), func(e event) bool { return e.kind == "bridge" })
	counter := lbr.NewCounter(r.bin, nil)
	for window := range windows(hops, depth, depth-1) {
		counter.Add(lbr.Sample{Branches: branchesOf(window)})
		if &window[0] != &hops[0] {
			want = append(want, truth(window[:1])...)
		}
	}
	if s := counter.Stats(); s.BadRanges+s.Repeated+s.Impossible+s.Doubtful != 0 {
		t.Errorf("true ranges or entries were doubted: %+v", s)
	}
	if diff := cmp.Diff(tally(want), tally(eventsOf(counter.Snapshot()))); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
}

// testDoubled stores each distinct branch twice as the newest, as Skylake may. Unless the copy can
// have run, the sample must count as it does without it.
func (r run) testDoubled(t *testing.T, hops []groundtruth.Hop) {
	const depth = 8
	counter := lbr.NewCounter(r.bin, &lbr.Options{Contexts: true, ExactStacks: true, Bridges: true})
	dropped := 0
	tried := make(map[lbr.Branch]bool)
	for window := range windows(hops, depth, 1) {
		newest := window[len(window)-1]
		if tried[newest.Recorded] {
			continue
		}
		tried[newest.Recorded] = true
		sample := lbr.Sample{Branches: branchesOf(window), Stack: newest.Stack}
		counter.Add(sample)
		want := eventsOf(counter.Drain())
		sample.Branches = slices.Insert(sample.Branches, 0, newest.Recorded)
		counter.Add(sample)
		stats := counter.Stats()
		got := eventsOf(counter.Drain())

		b := newest.Counted
		_, followsCall := r.bin.CallBefore(b.To)
		resumes := b.From == lbr.External && !followsCall && !r.bin.IsEntry(b.To)
		if resumes || r.bin.FallsThrough(b.To, b.From) || stats.Doubtful > 0 {
			continue
		}
		dropped += int(stats.Repeated)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("branches %x\ncounted:\n%sin place of:\n%s", sample.Branches, r.describe(got), r.describe(want))
		}
	}
	if dropped < 10 {
		t.Errorf("only %d copies were dropped", dropped)
	}
}

// testContexts takes a sample after every branch, and checks each on its own.
// Where frame pointers miss part of the stack, as they do under libc and in a
// leaf without a frame, contexts may skip callers, but still have no false one.
func (r run) testContexts(t *testing.T, hops []groundtruth.Hop, depth int, exact bool) {
	counter := lbr.NewCounter(r.bin, &lbr.Options{Contexts: true, ExactStacks: exact, Bridges: true})
	whole := 0
	for window := range windows(hops, depth, 1) {
		newest := window[len(window)-1]
		sample := lbr.Sample{Branches: branchesOf(window), Stack: newest.Stack}
		if !exact {
			sample.Stack = newest.Walk
		}
		if sample.Stack == nil || hasStaleFrame(sample.Stack, newest) || counter.Add(sample) == lbr.InPrologue {
			continue
		}
		got, want := eventsOf(counter.Drain()), truth(window)
		var extra, missing []event
		if exact || walkSuffices(newest) {
			whole += len(want)
			extra, missing = unmatched(got, want)
		} else {
			extra = invented(got, want)
			if len(extra) > 0 || !maps.Equal(tally(got), tally(want)) {
				missing = want
			}
		}
		if len(extra)+len(missing) > 0 {
			t.Fatalf("sample in %s, with branches %x and stack %x\ncounted:\n%sin place of:\n%s",
				r.FuncName(sample.Stack[0]), sample.Branches, sample.Stack, r.describe(extra), r.describe(missing))
		}
	}
	if whole < 50 {
		t.Errorf("only %d counts were checked under a whole stack", whole)
	}
}

// walkSuffices reports whether frame pointers show all frames in the binary but
// that of _start, and an external frame wherever there are some between them.
// Under an external leaf no walk does: it shows the same after a callback's tail
// call as after a tail call by a function whose own call it has missed.
func walkSuffices(h groundtruth.Hop) bool {
	if h.Counted.To == lbr.External {
		return false
	}
	outline := func(s []uint64) []uint64 {
		s = slices.CompactFunc(slices.Clone(s), func(a, b uint64) bool {
			return a == lbr.External && b == lbr.External
		})
		if start := h.Stack[len(h.Stack)-1]; len(s) > 1 && s[len(s)-1] == start {
			s = s[:len(s)-1]
		}
		return s
	}
	return slices.Equal(outline(h.Walk), outline(h.Stack))
}

// hasStaleFrame reports whether a walk shows a frame that is gone, as it can
// where external code has anything in the frame pointer.
func hasStaleFrame(walk []uint64, h groundtruth.Hop) bool {
	return h.Counted.To == lbr.External && slices.ContainsFunc(walk, func(addr uint64) bool {
		return addr != lbr.External && !slices.Contains(h.Stack, addr)
	})
}
