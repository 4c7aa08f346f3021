package gopgo

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// addRanges adds the instructions that branch records saw run.
func addRanges(b *builder, counts *lbr.Counts) {
	// With contexts, a sample for each instruction would make the profile many
	// times larger, so each line's first instruction stands for the others.
	first := make(map[*line]*site)
	sums := make(map[*site]uint64)
	var order []*site
	for x := range counts.Contexts() {
		for s, n := range b.p.executed(x.Ranges()) {
			if counts.HasContexts() && s.line != nil {
				if first[s.line] == nil {
					first[s.line] = s
				}
				s = first[s.line]
			}
			if sums[s] == 0 {
				order = append(order, s)
			}
			sums[s] = sat.Add(sums[s], n)
		}
		if !b.p.OK() {
			return
		}
		callers := b.p.callersOf(x)
		for _, s := range order {
			b.addWork(callers, s, sums[s])
			delete(sums, s)
		}
		order = order[:0]
	}
}

// callersOf returns the calls that led to a context, outermost first.
func (p *program) callersOf(x *lbr.Context) []*site {
	addrs := x.Callers()
	callers := make([]*site, len(addrs))
	for i, addr := range addrs {
		callers[i] = p.at(addr)
	}
	return callers
}

// addTaken adds the branches that are calls or tail calls. A jump to the entry
// of its own function is a loop, or a Go function starting over on a new stack.
func (g callGraph) addTaken(p *program, total *lbr.Context) {
	for b, n := range total.Branches() {
		if !p.OK() {
			return
		}
		if b.From == lbr.External {
			continue
		}
		callee := p.funcAt(b.To)
		if callee == nil || entryOf(callee) != b.To {
			continue
		}
		from, to := p.at(b.From), p.at(b.To)
		isJump := from.kind == elfload.Jump || from.kind == elfload.CondJump || from.kind == elfload.IndirectJump
		if to.line != nil && (from.isCall() || isJump && from.fn != callee) {
			g.add(from.line, to.line.outermost().function, n)
		}
	}
}

// addInlined adds the calls that the profiled binary had inlined. No branch
// enters those, so their counts come from the instructions around their start.
func (g callGraph) addInlined(p *program, total *lbr.Context) {
	type inlined struct {
		from   *line
		callee function
	}
	type runs struct{ first, hottest uint64 }
	copies := make(map[inlined]runs)
	own := make(map[*line]uint64) // the hottest instruction that is in no inlined call
	for s, n := range p.executed(total.Ranges()) {
		own[s.line] = max(own[s.line], n)
		for l := s.line; l != nil && l.caller != nil; l = l.caller {
			key := inlined{l.caller, l.function}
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
