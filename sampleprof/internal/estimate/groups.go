package estimate

import (
	"cmp"
	"slices"
)

// Functions that call each other are solved as one flow. A call graph is far more
// tangled than any function, so a large program is divided into groups, along its
// least used calls. These limits are in live blocks.
const (
	maxGroupBlocks = 4000
	// maxFunctionBlocks is the size beyond which a function gets no flow.
	maxFunctionBlocks = 50_000
)

// divide returns groups of functions that are joined by calls. No group has more
// live blocks than the limit, unless it is one function.
func divide(functions []*function, limit int) [][]*function {
	// Each function leads, by its leaders, to the one that stands for its group.
	leaders := make(map[*function]*function)
	sizes := make(map[*function]int)
	var calls []*call
	for _, f := range functions {
		leaders[f] = f
		sizes[f] = f.numLive
		calls = append(calls, f.calls...)
	}
	leaderOf := func(f *function) *function {
		for leaders[f] != f {
			leaders[f] = leaders[leaders[f]]
			f = leaders[f]
		}
		return f
	}
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(b.weight(), a.weight()) })
	for _, c := range calls {
		if leaders[c.callee] == nil {
			continue
		}
		caller, callee := leaderOf(c.caller), leaderOf(c.callee)
		if caller != callee && sizes[caller]+sizes[callee] <= limit {
			leaders[callee] = caller
			sizes[caller] += sizes[callee]
		}
	}

	var groups [][]*function
	places := make(map[*function]int)
	for _, f := range functions {
		leader := leaderOf(f)
		if _, isPlaced := places[leader]; !isPlaced {
			places[leader] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[leader]] = append(groups[places[leader]], f)
	}
	return groups
}

func liveBlocksIn(group []*function) (n int) {
	for _, f := range group {
		n += f.numLive
	}
	return n
}

// weight says how much a call is used, as far as that is known before solving.
func (c *call) weight() float64 { return c.samples + c.block.evidence.Samples }

// recallOtherGroupsCalls notes how often the last solution, if any, had other groups
// call each function of a group.
func recallOtherGroupsCalls(group []*function) {
	isInGroup := make(map[*function]bool)
	for _, f := range group {
		isInGroup[f] = true
	}
	for _, f := range group {
		f.otherGroupsCalls = 0
		for _, c := range f.callers {
			if isInGroup[c.caller] {
				continue
			}
			if !c.isDirect || c.isTailCall() || f.beginsStacks {
				f.otherGroupsCalls = 0 // The count of a block does not tell them all.
				break
			}
			f.otherGroupsCalls += c.block.count
		}
	}
}
