package build

import (
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// lineContexts makes a context-sensitive profile by source lines, in two steps.
// First it sorts the ranges and branches into contexts of names, in which an
// inlined call is a frame like any other. Only when a context has all of its
// ranges can [lineContexts.countLines] tell how often each instruction ran.
type lineContexts struct {
	builder   *Builder
	positions *positionTable
	tree      ctxtree.Finder
	pending   map[*ctxtree.Node]*pendingCounts

	// The context of addresses at hand.
	callers callerStack
	inlined map[inlinedCopy]*pendingCounts // under callers
	scratch []ctxtree.Frame
}

// pendingCounts are the counts of one context that are yet to become lines. The
// same range or branch may be listed more than once.
type pendingCounts struct {
	ranges, branches []countstext.Entry
	// How the binary gets here. The limits on contexts can join the two ways.
	byInlining, byCall bool
}

// An inlinedCopy is a function at the end of a chain of inlined calls.
type inlinedCopy struct {
	chain *inlineChain
	fn    *ctxtree.Name
}

func (b *Builder) newLineContexts(root *ctxtree.Node, total *lbr.Context) *lineContexts {
	return &lineContexts{
		builder:   b,
		positions: b.newPositionTable(total),
		tree:      b.newFinder(root),
		pending:   make(map[*ctxtree.Node]*pendingCounts),
		inlined:   make(map[inlinedCopy]*pendingCounts),
	}
}

// pendingOf returns a node's pending counts, which it creates if need be.
func (l *lineContexts) pendingOf(node *ctxtree.Node) *pendingCounts {
	counts := l.pending[node]
	if counts == nil {
		counts = new(pendingCounts)
		l.pending[node] = counts
	}
	return counts
}

// take returns a node's pending counts, or nil, and forgets them.
func (l *lineContexts) take(node *ctxtree.Node) *pendingCounts {
	counts := l.pending[node]
	delete(l.pending, node)
	return counts
}

func (l *lineContexts) addByNames(named []NamedCounts) {
	for _, more := range named {
		context := l.builder.renameContext(more.Context)
		counts := l.pendingOf(l.tree.Root.Descend(context, &l.builder.names))
		counts.ranges = append(counts.ranges, more.Ranges...)
		counts.branches = append(counts.branches, more.Branches...)
	}
}

func (l *lineContexts) addByAddresses(counts *lbr.Counts) {
	for x, calls := range counts.ContextsWithCallers() {
		if !l.builder.table.OK() {
			return
		}
		l.enter(calls)
		for r, n := range x.Ranges() {
			l.addRange(r, n)
		}
		for b, n := range x.Branches() {
			pending := l.pendingAt(l.positions.ofBranch(b.From))
			pending.branches = append(pending.branches, countstext.Entry{A: b.From, B: b.To, Count: n})
		}
	}
}

// enter starts on a context. A caller without debug information cuts it, as an
// external one does.
func (l *lineContexts) enter(calls []uint64) {
	clear(l.inlined)
	callers := &l.callers
	callers.rewind(callers.calls.Replace(calls))
	for _, call := range calls[callers.numDone():] {
		if pos := l.positions.ofBranch(call); pos.chain == nil {
			callers.cut()
		} else {
			callers.enter(pos.chain.role)
			callers.push(pos.chain.callers...)
			callers.push(ctxtree.Frame{Func: pos.fn, Site: l.builder.location(pos.raw)})
		}
		callers.endCall()
	}
}

// addRange cuts r wherever an inlined call begins or ends.
func (l *lineContexts) addRange(r lbr.Range, n uint64) {
	insts := l.positions.in(r)
	for len(insts) > 0 {
		first := &insts[0]
		length := 1
		for length < len(insts) && first.isWith(&insts[length]) {
			length++
		}
		pending := l.pendingAt(first)
		pending.ranges = append(pending.ranges, countstext.Entry{A: first.addr, B: insts[length-1].addr, Count: n})
		insts = insts[length:]
	}
}

// pendingAt returns the counts that an instruction adds to in the context at
// hand. Code without debug information adds to the root's.
func (l *lineContexts) pendingAt(pos *position) *pendingCounts {
	if pos.chain == nil {
		return l.pendingOf(l.tree.Root)
	}
	key := inlinedCopy{pos.chain, pos.fn}
	if counts := l.inlined[key]; counts != nil {
		return counts
	}
	l.scratch = append(l.scratch[:0], l.callers.of(pos.chain.role)...)
	l.scratch = append(l.scratch, pos.chain.callers...)
	counts := l.pendingOf(l.tree.Find(l.scratch, pos.fn))
	if len(pos.chain.callers) > 0 {
		counts.byInlining = true
	} else {
		counts.byCall = true
	}
	l.inlined[key] = counts
	return counts
}
