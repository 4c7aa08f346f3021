// Package samples cuts a thread's branches into samples like those of branch
// hardware, so that every tool that reads perf's recordings can use them.
package samples

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// Depth is the most branches in a sample, as in the deepest of Intel's records.
const Depth = 32

// A Trace is all the taken branches of a stretch of one thread's run.
type Trace struct {
	// Branches are oldest first.
	Branches []interp.Branch
	// Callers are the return addresses that a walk of frame pointers found before
	// the first branch, innermost first.
	Callers []uint64
}

// Cut returns samples that together hold each range of the trace once, and each
// call once. Each has a Stack if withStacks is set, and its own memory.
//
// A range lies between two branches of one sample, so a sample begins with the
// branch that ended the one before.
func (t Trace) Cut(withStacks bool) iter.Seq[lbr.Sample] {
	return func(yield func(lbr.Sample) bool) {
		var stack shadowStack
		if withStacks {
			stack = newShadowStack(t)
		}
		start := 0
		for followed := 0; followed < len(t.Branches); {
			end := start + sampleLength(t.Branches[start:])
			sample := lbr.Sample{Branches: newestFirst(t.Branches[start:end])}
			if withStacks {
				stack.follow(t.Branches[followed:end])
				sample.Stack = stack.sample(t.Branches[end-1].To)
			}
			if !yield(sample) {
				return
			}
			followed = end
			start = end
			if !isCall(t.Branches[end-1]) {
				start--
			}
		}
	}
}

// sampleLength returns how many of the branches go into the next sample.
//
// Readers distrust a sample that was taken in a function's prologue or epilogue,
// and would count a call twice if two samples shared it. So a sample should end
// with a branch that goes to the middle of a function.
func sampleLength(branches []interp.Branch) int {
	if len(branches) <= Depth {
		return len(branches)
	}
	best := Depth
	bestRank := 0
	for length := Depth; length > Depth/2; length-- {
		if rank := rankAsLast(branches[length-1], branches[length]); rank > bestRank {
			best = length
			bestRank = rank
		}
	}
	return best
}

// rankAsLast says how well a branch ends a sample, from 0 for worst.
func rankAsLast(b, next interp.Branch) int {
	// The last two instructions of a function, its epilogue, are no longer than this.
	const epilogueSize = 8
	landsInEpilogue := next.Kind == arch.Return && next.From-b.To <= epilogueSize
	switch {
	case isCall(b):
		return 0
	case landsInEpilogue:
		return 1
	case b.Kind == arch.Jump || b.Kind == arch.IndirectJump:
		return 2 // It may be a tail call.
	}
	return 3
}

func isCall(b interp.Branch) bool { return b.Kind == arch.Call || b.Kind == arch.IndirectCall }

func newestFirst(branches []interp.Branch) []lbr.Branch {
	reversed := make([]lbr.Branch, 0, len(branches))
	for _, b := range slices.Backward(branches) {
		reversed = append(reversed, lbr.Branch{From: b.From, To: b.To})
	}
	return reversed
}
