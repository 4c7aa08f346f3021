package callstacks

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A Call is an instruction that the stacks show to enter a function.
type Call struct {
	// From is the address of a call or a tail call, or lbr.External if the stacks
	// begin in the callee or, as a guess, if nothing tells where it was called.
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
	for _, sample := range s.samples {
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
	if target := g.survey.directCallee(top); target != inner.Func {
		// A direct call names its callee, even where another function comes next.
		g.add(Call{From: top.Addr, Callee: target, Total: total})
	}
	if inner.Func == nil {
		return
	}
	missing := g.survey.missingCalls(top, inner)
	switch {
	case len(missing.calls) > 0:
	case missing.isUnknown:
		g.add(Call{From: lbr.External, Callee: inner.Func, Total: total, IsGuess: true})
	default:
		g.addRoute(top, Call{Callee: inner.Func, Own: own, Total: total})
	}
	isGuess := missing.isUnknown || len(missing.calls) > 1 || top.Addr == lbr.External
	for addr, weight := range share(missing.calls, total) {
		c := Call{Callee: inner.Func, Own: min(own, weight), Total: weight, IsGuess: isGuess}
		g.addRoute(g.survey.table.Site(addr), c)
	}
}

// addRoute adds the way from an instruction to a callee. That is the instruction
// itself, unless it entered another function, which jumped on.
func (g *callGraph) addRoute(from *symtab.Site, c Call) {
	var jumps []call
	if from.IsCall() {
		jumps = g.survey.tailCalls(from, c.Callee)
	}
	if len(jumps) > 0 && g.survey.directCallee(from) == nil {
		// An indirect call may well have both functions as its targets. So a jump needs
		// samples to be believed, and even then the call itself stays a candidate.
		jumps = slices.DeleteFunc(slices.Clone(jumps), call.isUnsampled)
		if len(jumps) > 0 {
			c.IsGuess = true
			g.add(Call{From: from.Addr, Callee: c.Callee, IsGuess: true})
		}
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
