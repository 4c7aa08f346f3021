package gopgo

import (
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// addRanges adds the instructions that branch records saw run.
func addRanges(b *builder, counts *lbr.Counts) {
	// With contexts, a sample for each instruction would make the profile many
	// times larger, so each line's first instruction stands for the others.
	firstOfLine := make(map[*symtab.Line]*symtab.Site)
	sums := make(map[*symtab.Site]uint64)
	var order, callers []*symtab.Site
	for x := range counts.Contexts() {
		for s, n := range b.table.Executed(x.Ranges()) {
			if line := s.Line(); counts.HasContexts() && line != nil {
				if firstOfLine[line] == nil {
					firstOfLine[line] = s
				}
				s = firstOfLine[line]
			}
			if sums[s] == 0 {
				order = append(order, s)
			}
			sums[s] = sat.Add(sums[s], n)
		}
		if !b.table.OK() {
			return
		}
		callers = b.table.AppendCallers(callers[:0], x)
		for _, s := range order {
			b.addWork(callers, s, sums[s])
			delete(sums, s)
		}
		order = order[:0]
	}
}

// executedCalls returns the calls in counts of executions.
func executedCalls(table *symtab.Table, total *lbr.Context) callGraph {
	g := make(callGraph)
	g.addTaken(table, total)
	g.addInlined(table, total)
	return g
}

// addTaken adds the branches that are calls or tail calls. A jump to the entry
// of its own function is a loop, or a Go function starting over on a new stack.
func (g callGraph) addTaken(table *symtab.Table, total *lbr.Context) {
	for b, n := range total.Branches() {
		if !table.OK() {
			return
		}
		if b.From == lbr.External {
			continue
		}
		to := table.Site(b.To)
		if to.Func == nil || to.Entry() != b.To || to.Line() == nil {
			continue
		}
		from := table.Site(b.From)
		isTailCall := from.IsJump() && from.Func != to.Func
		if from.IsCall() || isTailCall {
			g.add(from.Line(), to.Line().Outermost().Decl, n)
		}
	}
}

// addInlined adds the calls that the profiled binary had inlined. No branch
// enters those, so their counts come from the instructions around their start.
func (g callGraph) addInlined(table *symtab.Table, total *lbr.Context) {
	type inlinedCall struct {
		from   *symtab.Line
		callee symtab.Decl
	}
	type runs struct{ first, hottest uint64 }
	copies := make(map[inlinedCall]runs)
	own := make(map[*symtab.Line]uint64) // the hottest instruction that is in no inlined call
	for s, n := range table.Executed(total.Ranges()) {
		own[s.Line()] = max(own[s.Line()], n)
		for l := s.Line(); l != nil && l.Caller != nil; l = l.Caller {
			key := inlinedCall{l.Caller, l.Decl}
			r, seen := copies[key]
			if !seen {
				r.first = n
			}
			r.hottest = max(r.hottest, n)
			copies[key] = r
		}
	}
	for c, r := range copies {
		// The hottest instruction alone would count every turn of a loop in the
		// callee. Go leaves an instruction on the line of each inlined call.
		g.add(c.from, c.callee, min(r.hottest, max(r.first, own[c.from])))
	}
}
