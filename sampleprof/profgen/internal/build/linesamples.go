package build

import (
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// countLines turns all pending counts into samples.
func (l *lineContexts) countLines() {
	b := l.builder
	root := l.tree.Root
	if outside := l.take(root); outside != nil {
		for _, e := range outside.branches {
			if callee := b.calleeAt(e.B); callee != nil {
				addEntries(root, sampleprof.Location{}, callee, e.Count)
			}
		}
	}
	for node := range root.BreadthFirst() {
		counts := l.take(node)
		if counts != nil && b.table.OK() {
			l.countContext(node, counts)
		}
	}
	inferCalls(root)
	root.DepthFirst(func(node *ctxtree.Node) {
		f := node.Value
		if f == nil {
			return
		}
		if b.config.SumTotals {
			f.Total = 0
			for _, line := range f.Lines {
				f.Total = sat.Add(f.Total, line.Count)
			}
		}
		f.RaiseToCalls()
	})
}

func (l *lineContexts) countContext(node *ctxtree.Node, counts *pendingCounts) {
	b := l.builder
	f := ctxtree.SamplesOf(node)
	if counts.byInlining && !counts.byCall {
		f.Attributes |= sampleprof.WasInlined
	}
	for r, n := range lbr.Disjoint(counts.allRanges()) {
		for _, pos := range l.positions.in(r) {
			if pos.chain != nil && n > 0 {
				loc, count := b.lineCount(pos.raw, n)
				line := f.Line(loc)
				line.Count = max(line.Count, count)
				f.Total = sat.Add(f.Total, n)
			}
		}
	}
	for _, e := range counts.branches {
		callee := b.calleeAt(e.B)
		if callee == nil {
			continue
		}
		pos := l.positions.ofBranch(e.A)
		if pos.chain != nil {
			f.AddCall(b.location(pos.raw), callee, e.Count)
		}
		// Like LLVM, this files the entries under the raw discriminator.
		addEntries(node, pos.raw, callee, e.Count)
	}
}

// addEntries counts n entries of a callee under a context.
func addEntries(caller *ctxtree.Node, site sampleprof.Location, callee *ctxtree.Name, n uint64) {
	f := ctxtree.SamplesOf(caller.Child(site, callee))
	f.Head = sat.Add(f.Head, n)
}

func (c *pendingCounts) allRanges() rangeCounts {
	return func(yield func(lbr.Range, uint64) bool) {
		for _, e := range c.ranges {
			if !yield(lbr.Range{Start: e.A, End: e.B}, e.Count) {
				return
			}
		}
	}
}

// inferCalls gives callers the calls that no branch shows, which are mostly the
// inlined ones. Their count is that of the callee's first line. Callees come
// first, since that line may itself be such a call.
func inferCalls(node *ctxtree.Node) {
	for _, child := range node.Children {
		inferCalls(child)
	}
	callee := node.Value
	if callee == nil || callee.Head > 0 || node.IsBase() {
		return
	}
	n := callee.EntryEstimate()
	if n == 0 && len(callee.Lines) == 0 {
		n = 1 // It did run.
	}
	addCall(ctxtree.SamplesOf(node.Parent), node, n)
}
