package callstacks

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A Call is an instruction that the stacks show to enter a function.
type Call struct {
	// From is the address of a call or a tail call, or lbr.External if the stacks
	// begin in the callee.
	From   uint64
	Callee *elfload.Func
	// Own is the weight of the samples in the callee's own code. Total also has
	// those in what the callee called, once for each time that it is on their stack.
	Own, Total uint64
	// IsGuess says that other calls fit the same samples as well.
	IsGuess bool
}

// Calls returns the calls on all stacks, and those that the stacks lack, in a fixed order.
func (s *Survey) Calls() []*Call {
	if !s.counts.HasContexts() {
		return nil
	}
	g := &callGraph{survey: s, byEnds: make(map[callEnds]*Call)}
	for pair, weight := range s.counts.NestedCalls() {
		g.addStep(s.table.Site(pair.From), s.table.Site(pair.To), 0, weight)
	}
	for sample := range s.innermostFrames() {
		g.addStep(sample.top, sample.leaf, sample.weight, sample.weight)
	}
	return g.calls
}

type callGraph struct {
	survey *Survey
	calls  []*Call
	byEnds map[callEnds]*Call
}

type callEnds struct {
	from   uint64
	callee *elfload.Func
}

// addStep adds the calls between two neighbours on a stack. The own weight is
// either 0 or the total.
func (g *callGraph) addStep(top, inner *symtab.Site, own, total uint64) {
	s := g.survey
	if top.Kind == elfload.Call && (inner.Func == nil || top.Target != inner.Entry()) {
		// A direct call names its callee, even where another function comes next.
		g.add(Call{From: top.Addr, Callee: s.table.Callee(top.Target), Total: total})
	}
	if inner.Func == nil {
		return
	}
	missing := s.missingCalls(top, inner)
	if len(missing.calls) == 0 && !missing.isUnknown {
		g.add(Call{From: top.Addr, Callee: inner.Func, Own: own, Total: total})
		return
	}
	isGuess := missing.isUnknown || len(missing.calls) > 1 || top.Addr == lbr.External
	for addr, weight := range share(missing.calls, total) {
		c := Call{Callee: inner.Func, Own: min(own, weight), Total: weight, IsGuess: isGuess}
		g.addMissing(s.table.Site(addr), c)
	}
}

// addMissing adds a call that was put back, or the tail calls after it.
func (g *callGraph) addMissing(from *symtab.Site, c Call) {
	var jumps []call
	if from.IsCall() {
		jumps = g.survey.tailCalls(from, c.Callee)
	}
	if len(jumps) == 0 {
		c.From = from.Addr
		g.add(c)
	}
	for addr, weight := range share(jumps, c.Total) {
		g.add(Call{From: addr, Callee: c.Callee, Own: min(c.Own, weight), Total: weight, IsGuess: c.IsGuess})
	}
}

func (g *callGraph) add(c Call) {
	if c.Callee == nil {
		return
	}
	ends := callEnds{c.From, c.Callee}
	sum := g.byEnds[ends]
	if sum == nil {
		g.byEnds[ends] = &c
		g.calls = append(g.calls, &c)
		return
	}
	sum.Own = sat.Add(sum.Own, c.Own)
	sum.Total = sat.Add(sum.Total, c.Total)
	sum.IsGuess = sum.IsGuess && c.IsGuess
}
