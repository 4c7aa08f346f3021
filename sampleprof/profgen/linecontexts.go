package profgen

import (
	"iter"

	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// lineCounts are the counts of one context of function names. The same range
// or branch may be listed more than once.
type lineCounts struct {
	ranges, branches []countstext.Entry
	inlined, called  bool // how the binary gets here; limits can join the two
}

func pendingOf(node *contextTree) *lineCounts {
	if node.value.pending == nil {
		node.value.pending = new(lineCounts)
	}
	return node.value.pending
}

func (c *lineCounts) allRanges() iter.Seq2[lbr.Range, uint64] {
	return func(yield func(lbr.Range, uint64) bool) {
		for _, e := range c.ranges {
			if !yield(lbr.Range{Start: e.A, End: e.B}, e.Count) {
				return
			}
		}
	}
}

// A lineSorter turns contexts of addresses into contexts of names, in which an
// inlined call is a frame like any other.
type lineSorter struct {
	table *instTable
	tree  cursor

	callers, scratch []frame
	nodes            map[inlinedIn]*lineCounts // under callers
}

type inlinedIn struct {
	chain *inlineChain
	fn    *name
}

// sortByLines files counts under root, as pending counts.
func sortByLines(table *instTable, counts *lbr.Counts, opts *ContextOptions, root *contextTree) {
	s := lineSorter{table: table, tree: cursor{root: root, opts: opts}, nodes: make(map[inlinedIn]*lineCounts)}
	for x := range counts.Contexts() {
		if !table.p.OK() {
			return
		}
		s.enter(x.Callers())
		for r, n := range x.Ranges() {
			s.addRange(r, n)
		}
		for b, n := range x.Branches() {
			c := s.countsAt(table.at(b.From))
			c.branches = append(c.branches, countstext.Entry{A: b.From, B: b.To, Count: n})
		}
	}
}

// enter starts on a context. A caller without debug information cuts it, as an
// external one does.
func (s *lineSorter) enter(calls []uint64) {
	clear(s.nodes)
	s.callers = s.callers[:0]
	for _, call := range calls {
		if pos := s.table.at(call); pos.chain == nil {
			s.callers = s.callers[:0]
		} else {
			s.callers = append(append(s.callers, pos.chain.callers...), frame{pos.fn, s.table.p.location(pos.raw)})
		}
	}
}

// addRange cuts r wherever an inlined call begins or ends.
func (s *lineSorter) addRange(r lbr.Range, n uint64) {
	for insts := s.table.in(r); len(insts) > 0; {
		first, length := &insts[0], 1
		for length < len(insts) && first.chain != nil && insts[length].chain == first.chain {
			length++
		}
		c := s.countsAt(first)
		c.ranges = append(c.ranges, countstext.Entry{A: first.addr, B: insts[length-1].addr, Count: n})
		insts = insts[length:]
	}
}

func (s *lineSorter) countsAt(pos *position) *lineCounts {
	if pos.chain == nil {
		return pendingOf(s.tree.root)
	}
	key := inlinedIn{pos.chain, pos.fn}
	c := s.nodes[key]
	if c == nil {
		s.scratch = append(append(s.scratch[:0], s.callers...), pos.chain.callers...)
		c = pendingOf(s.tree.find(s.scratch, pos.fn))
		c.inlined, c.called = c.inlined || len(pos.chain.callers) > 0, c.called || len(pos.chain.callers) == 0
		s.nodes[key] = c
	}
	return c
}

// countLines turns the pending counts under root into samples.
func countLines(table *instTable, root *contextTree, opts *ProfileOptions) {
	p := table.p
	for _, e := range pendingOf(root).branches {
		if callee := p.calleeAt(e.B); callee != "" {
			addHead(root.child(sampleprof.Location{}, p.name(callee)), e.Count)
		}
	}
	for node := range root.all() {
		if c := node.value.pending; c != nil && p.OK() {
			node.value.pending = nil
			countContext(table, node, c)
		}
	}
	inferCalls(root)
	for node := range root.all() {
		if f := node.value.Function; f != nil {
			if opts.SumTotals {
				f.RecomputeTotal()
			}
			raiseToCalls(f)
		}
	}
}

func countContext(table *instTable, node *contextTree, c *lineCounts) {
	f := samplesOf(node)
	if c.inlined && !c.called {
		f.Attributes |= sampleprof.WasInlined
	}
	for r, n := range lbr.Disjoint(c.allRanges()) {
		for _, pos := range table.in(r) {
			if pos.chain != nil && n > 0 {
				table.p.countLine(f, pos.raw, n)
				f.Total = sat.Add(f.Total, n)
			}
		}
	}
	for _, e := range c.branches {
		if callee := table.p.calleeAt(e.B); callee != "" {
			pos := table.at(e.A)
			if pos.chain != nil {
				f.AddCall(table.p.location(pos.raw), callee, e.Count)
			}
			// Like LLVM, this files the entries under the raw discriminator.
			addHead(node.child(pos.raw, table.p.name(callee)), e.Count)
		}
	}
}

func addHead(node *contextTree, n uint64) {
	f := samplesOf(node)
	f.Head = sat.Add(f.Head, n)
}

// inferCalls gives callers the calls that no branch shows, which are mostly the
// inlined ones, by the callee's first line. Callees come first, since that line
// may itself be such a call.
func inferCalls(node *contextTree) {
	for _, child := range node.children {
		inferCalls(child)
	}
	callee := node.value.Function
	if callee == nil || callee.Head > 0 || node.isBase() {
		return
	}
	n := callee.EntryEstimate()
	if n == 0 && numLines(callee) == 0 {
		n = 1 // it did run
	}
	addCall(samplesOf(node.parent), node.site, callee.Name(), n)
}

// addCall counts n calls as executions of their line too.
func addCall(caller *sampleprof.Function, site sampleprof.Location, callee string, n uint64) {
	caller.AddCall(site, callee, n)
	addSamples(caller, site, n)
}

func addSamples(f *sampleprof.Function, loc sampleprof.Location, n uint64) {
	f.AddSamples(loc, n)
	f.Total = sat.Add(f.Total, n)
}

func numLines(f *sampleprof.Function) int {
	n := 0
	for range f.Lines() {
		n++
	}
	return n
}
