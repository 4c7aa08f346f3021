package lbr

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// Each time sample can have a call stack of its own, so whole stacks take memory
// in proportion to the recording. Folding bounds them. With a depth of 2, the
// callers
//
//	A B C D E F G
//
// become
//
//	A B External F G
//
// The outer calls keep a flame graph rooted, and the inner ones tell who called
// the sampled code. The pairs B C, C D, D E and E F are added up in one table,
// whose size the program's code bounds.
//
// The depth is the greatest of a fixed series at which the stacks fit. More
// samples never need fewer frames, so the outcome does not depend on how the
// samples were divided among Counters, or on their order.

// innerCalls is the number of innermost calls that a folded stack keeps.
const innerCalls = 2

// maxFoldDepth begins the series of depths, and nextFoldDepth continues it to 0.
const maxFoldDepth = 1024

func nextFoldDepth(depth int) int { return depth * 3 / 4 }

// A folding is how the call stacks of some counts have been folded.
type folding struct {
	depth int               // the number of outermost calls that are kept
	pairs map[Branch]uint64 // the neighbouring calls that were taken out
}

// FoldStacks bounds the call stacks of sampled addresses. If all distinct stacks
// together have more than maxFrames frames, it takes the middle out of the deepest
// ones, and leaves one caller of [External] in its place. It keeps as many of the
// outermost calls as fit, and always the innermost two, even if those do not fit.
// [Counts.NestedCalls] still knows the calls that were taken out.
//
// It leaves counts of branch stacks as they are.
func (c *Counts) FoldStacks(maxFrames int) {
	if !c.addressesOnly {
		return
	}
	for c.frames() > maxFrames {
		switch {
		case c.folding == nil:
			c.foldTo(maxFoldDepth)
		case c.folding.depth > 0:
			c.foldTo(nextFoldDepth(c.folding.depth))
		default:
			return
		}
	}
}

// Folded returns the weight of the samples whose call stacks have been folded, and
// how many of their outermost calls those stacks have kept; see [Counts.FoldStacks].
func (c *Counts) Folded() (weight uint64, outerCalls int) {
	if c.folding == nil {
		return 0, 0
	}
	for x, callers := range withCallers(c.contexts.list) {
		if slices.Contains(callers, External) {
			weight = sat.Add(weight, x.items.sum())
		}
	}
	return weight, c.folding.depth
}

// NestedCalls tells which calls were made under which others. It yields, by address,
// each pair of calls that were neighbours on the call stack of a sampled address,
// with the weight of those samples. The pair is given as a [Branch]. From is the outer
// call, or [External] if the stack shows none. To is the inner call, which lies in
// a function that From led to. Folding the stacks does not change what is yielded.
//
// It yields nothing for counts of branch stacks.
func (c *Counts) NestedCalls() iter.Seq2[Branch, uint64] {
	return func(yield func(Branch, uint64) bool) {
		if !c.addressesOnly {
			return
		}
		var all Context
		if c.folding != nil {
			for pair, n := range c.folding.pairs {
				all.items.add(item{branchKind, pair.From, pair.To}, n)
			}
		}
		for x, callers := range withCallers(c.contexts.list) {
			weight := x.items.sum()
			for pair := range pairsOf(callers, 0, len(callers)) {
				all.items.add(item{branchKind, pair.From, pair.To}, weight)
			}
		}
		all.Branches()(yield)
	}
}

// pairsOf yields each of callers[start:end] with the call before it. It leaves out
// the pairs next to a fold, which were recorded when that was made.
func pairsOf(callers []uint64, start, end int) iter.Seq[Branch] {
	return func(yield func(Branch) bool) {
		for i := start; i < end; i++ {
			pair := Branch{From: External, To: callers[i]}
			if i > 0 {
				pair.From = callers[i-1]
			}
			isNextToFold := pair.To == External || i > 0 && pair.From == External
			if !isNextToFold && !yield(pair) {
				return
			}
		}
	}
}

// frames returns the number of frames in all distinct stacks.
func (c *Counts) frames() int {
	frames := 0
	for _, x := range c.contexts.list {
		frames += x.framesPerItem() * len(x.items.all())
	}
	return frames
}

// framesPerItem returns the number of callers, and one for the sampled address.
func (x *Context) framesPerItem() int { return x.depth() + 1 }

// foldTo folds all stacks to a depth, unless they have been folded further.
func (c *Counts) foldTo(depth int) {
	if c.folding == nil {
		c.folding = &folding{depth: depth, pairs: make(map[Branch]uint64)}
	}
	c.folding.depth = min(c.folding.depth, depth)
	c.contexts.rekey(func(x *Context, callers []uint64) []uint64 { return c.folding.fold(callers, x.items.sum()) })
}

// fold shortens the callers of samples with the given weight, in place.
func (f *folding) fold(callers []uint64, weight uint64) []uint64 {
	inner := len(callers) - innerCalls
	if inner <= f.depth {
		return callers
	}
	for pair := range pairsOf(callers, f.depth, inner+1) {
		f.pairs[pair] = sat.Add(f.pairs[pair], weight)
	}
	return slices.Replace(callers, f.depth, inner, External)
}

// mergeFolding completes a merge of other's contexts into c.
func (c *Counts) mergeFolding(other *Counts) {
	if other.folding != nil && c.addressesOnly {
		c.foldTo(other.folding.depth)
		for pair, n := range other.folding.pairs {
			c.folding.pairs[pair] = sat.Add(c.folding.pairs[pair], n)
		}
	} else if c.folding != nil {
		c.foldTo(c.folding.depth)
	}
}
