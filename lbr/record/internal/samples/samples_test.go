package samples

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// randomTrace returns branches whose addresses are all different, and the true stack after each.
func randomTrace(random *rand.Rand, kinds []arch.Kind) (trace Trace, stacks map[uint64][]uint64) {
	stack := []uint64{1, 2, 3}
	trace.Callers = slices.Clone(stack)
	stacks = make(map[uint64][]uint64)
	for i := range random.Uint64N(200) {
		b := interp.Branch{From: 1000 + 100*i, To: 1050 + 100*i, Kind: kinds[random.IntN(len(kinds))]}
		b.Next = b.From + 5
		switch {
		case isCall(b):
			stack = slices.Concat([]uint64{b.Next}, stack)
		case b.Kind == arch.Return && len(stack) == 0:
			b.Kind = arch.Jump
		case b.Kind == arch.Return:
			b.To = stack[0]
			stack = stack[1:]
		}
		trace.Branches = append(trace.Branches, b)
		stacks[b.From] = slices.Concat([]uint64{b.To}, stack)
	}
	return trace, stacks
}

func TestSamplesHoldEachRangeAndCallOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []arch.Kind{arch.CondJump, arch.CondJump, arch.Jump, arch.Call, arch.IndirectCall, arch.Return, arch.Return}
	for range 500 {
		trace, stacks := randomTrace(random, kinds)
		branches := make(map[uint64]int)
		rangesTo := make(map[uint64]int)
		for sample := range trace.Cut(true) {
			if len(sample.Branches) > Depth {
				t.Fatalf("a sample has %d branches", len(sample.Branches))
			}
			if diff := cmp.Diff(stacks[sample.Branches[0].From], sample.Stack); diff != "" {
				t.Fatalf("a stack differs (-want +got):\n%s", diff)
			}
			for i, b := range sample.Branches {
				branches[b.From]++
				if i+1 < len(sample.Branches) {
					rangesTo[b.From]++
				}
			}
		}
		for i, b := range trace.Branches {
			if branches[b.From] == 0 || isCall(b) && branches[b.From] > 1 || i > 0 && rangesTo[b.From] != 1 {
				t.Fatalf("branch %d is in %d samples, and the range before it in %d", i, branches[b.From], rangesTo[b.From])
			}
		}
	}
}

func TestDescentOfCallsCountsEachOnce(t *testing.T) {
	trace, _ := randomTrace(rand.New(rand.NewPCG(3, 4)), []arch.Kind{arch.Call})
	calls := 0
	for sample := range trace.Cut(false) {
		calls += len(sample.Branches)
	}
	if calls != len(trace.Branches) || calls <= Depth {
		t.Errorf("the samples have %d of %d calls", calls, len(trace.Branches))
	}
}

func TestStacks(t *testing.T) {
	jump := interp.Branch{From: 500, To: 600, Kind: arch.Jump}
	returnTo := func(addr uint64) interp.Branch { return interp.Branch{From: 700, To: addr, Kind: arch.Return} }
	call := func(next uint64) interp.Branch {
		return interp.Branch{From: next - 5, To: 800, Next: next, Kind: arch.Call}
	}
	for _, tt := range []struct {
		name     string
		branches []interp.Branch
		want     []uint64
	}{
		{"a function with no frame returns", []interp.Branch{returnTo(9), jump}, []uint64{600, 1, 2}},
		{"a function with a frame returns", []interp.Branch{returnTo(1), jump}, []uint64{600, 2}},
		{"a longjmp skips frames", []interp.Branch{call(20), call(30), returnTo(20), jump}, []uint64{600, 1, 2}},
		{"the thread changes stacks", []interp.Branch{call(20), returnTo(99), jump}, []uint64{600}},
	} {
		got := slices.Collect(Trace{Branches: tt.branches, Callers: []uint64{1, 2}}.Cut(true))
		if len(got) != 1 || !slices.Equal(got[0].Stack, tt.want) {
			t.Errorf("%s: got %v, want one sample with the stack %v", tt.name, got, tt.want)
		}
	}
}
