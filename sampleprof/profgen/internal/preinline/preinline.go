// Package preinline makes the compiler's inlining decisions ahead of it. It sees
// the whole program, as the compiler of one file cannot, so it can add the
// samples of each call that stays a call to the callee's own profile.
//
// It follows the algorithm and the constants of LLVM's CSPreInliner, so that the
// two give equal profiles. The functions take turns, callers before callees. At
// its turn a function's contexts that no caller chose to inline are added to its
// base, and the base then chooses among its own calls, the hottest first.
package preinline

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// Limits have the fields of profgen's PreInlineOptions, with the defaults filled in.
type Limits struct {
	Replay bool

	HotSize, ColdSize, InlinedBonus uint64
	Growth, MinSize, MaxSize        uint64
}

// Config is what the decisions depend on.
type Config struct {
	Limits

	// SizeOf returns the size of a function in a context that has samples.
	SizeOf func(*ctxtree.Node) uint64

	// The size that is allowed to a callee rises with the count of its call, from
	// ColdCount to HottestCount.
	ColdCount, HottestCount uint64
}

// An Inliner pre-inlines one tree.
type Inliner struct {
	root   *ctxtree.Node
	config Config
	err    error

	turns  map[*ctxtree.Name][]turn
	counts callCounts
}

// A turn is a context's place among those of its function. They take their turns level
// by level, as they stood in the tree at first.
type turn struct {
	depth, number int32
	samples       *ctxtree.Samples
}

// New notes each function's contexts, and who calls it. It changes no samples,
// so another goroutine may read them meanwhile.
func New(root *ctxtree.Node) *Inliner {
	in := &Inliner{root: root, turns: make(map[*ctxtree.Name][]turn), counts: make(callCounts)}
	in.note(root, 0)
	for _, turns := range in.turns {
		slices.SortFunc(turns, func(a, b turn) int { return int(cmp.Or(a.depth-b.depth, a.number-b.number)) })
	}
	return in
}

// note deals with the contexts below a node.
func (in *Inliner) note(parent *ctxtree.Node, depth int32) {
	for _, node := range parent.Children {
		in.counts.add(node)
		if node.Value != nil {
			turns := in.turns[node.Func]
			in.turns[node.Func] = append(turns, turn{depth: depth, number: int32(len(turns)), samples: node.Value})
		}
		in.note(node, depth+1)
	}
}

// Run leaves samples only in the bases, and in the contexts that should be
// inlined, which it marks so.
func (in *Inliner) Run(ctx context.Context, config Config) error {
	in.config = config
	for _, fn := range topDown(in.counts, config.ColdCount) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, turn := range in.turns[fn] {
			if node := turn.samples.Node; node != nil && !turn.samples.Inlined && !node.IsBase() {
				in.addToBase(node)
			}
		}
		delete(in.turns, fn)
		if base := in.root.Find(sampleprof.Location{}, fn); base != nil && base.Value != nil {
			in.inlineInto(base)
		}
	}
	for _, base := range in.root.Children {
		keepInlined(base)
	}
	return in.err
}

// keepInlined removes the contexts below a node that are not to be inlined.
func keepInlined(node *ctxtree.Node) {
	isLeftOut := func(callee *ctxtree.Node) bool { return callee.Value == nil || !callee.Value.Inlined }
	node.Children = slices.DeleteFunc(node.Children, isLeftOut)
	for _, callee := range node.Children {
		keepInlined(callee)
	}
}

// inlineInto takes the best calls first, until the function is large enough.
func (in *Inliner) inlineInto(base *ctxtree.Node) {
	size := in.config.SizeOf(base)
	limit := min(sat.Mul(size, in.config.Growth), in.config.MaxSize)
	limit = max(limit, in.config.MinSize)

	var queue callQueue
	in.pushCallees(&queue, base)
	for len(queue) > 0 && size < limit {
		best := queue.pop()
		if !in.shouldInline(best) {
			continue
		}
		best.callee.Value.Inlined = true
		best.callee.Value.Attributes |= sampleprof.ShouldBeInlined
		size += best.size
		in.pushCallees(&queue, best.callee)
	}
}

func (in *Inliner) pushCallees(queue *callQueue, caller *ctxtree.Node) {
	for _, callee := range caller.Children {
		if callee.Value != nil {
			queue.push(call{callee, callCount(callee), in.config.SizeOf(callee)})
		}
	}
}

// shouldInline reports whether a callee is small enough for how hot its call is.
func (in *Inliner) shouldInline(c call) bool {
	config := &in.config
	wasInlined := c.callee.Value.Attributes&sampleprof.WasInlined != 0
	if config.Replay {
		return wasInlined
	}
	if c.count <= config.ColdCount {
		return c.size < config.ColdSize
	}
	heat := 1.0
	if c.count < config.HottestCount {
		heat = float64(c.count-config.ColdCount) / float64(config.HottestCount-config.ColdCount)
	}
	// The outer conversion keeps the product from fusing with the sum, which only
	// some hosts would do.
	const hotSizeFactor = 100
	hotSize := float64(float64(config.HotSize) * heat * hotSizeFactor)
	threshold := uint64(hotSize + float64(config.ColdSize) + 1)
	if wasInlined {
		threshold = sat.Mul(threshold, config.InlinedBonus)
	}
	return c.size < threshold
}

// callCount returns how often a context was entered from its caller.
func callCount(node *ctxtree.Node) uint64 {
	caller := node.Parent.Value
	callee := node.Value
	if caller == nil || callee == nil {
		return 0
	}
	entries := callee.Head
	if entries == 0 {
		entries = callee.EntryEstimate()
	}
	return max(entries, caller.CallCount(node.Site, node.Func))
}
