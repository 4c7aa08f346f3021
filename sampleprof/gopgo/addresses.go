package gopgo

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callers"
)

// addAddresses adds sampled addresses under their call stacks, and the calls
// at the top of those.
func addAddresses(b *builder, g callGraph, counts *lbr.Counts) {
	p := b.p
	survey := callers.NewSurvey(p.Ctx, counts, p.sym)
	add := func(stack []*site, leaf *site, n uint64) {
		b.addWork(stack, leaf, n)
		g.addStack(stack, leaf, n)
	}
	for x := range counts.Contexts() {
		if !p.OK() {
			return
		}
		stack := slices.Clip(p.callersOf(x))
		for leaf, weight := range p.executed(x.Ranges()) {
			left := weight
			if len(stack) > 0 {
				for call, n := range survey.Skipped(stack[len(stack)-1].addr, leaf.addr, weight) {
					add(append(stack, p.at(call)), leaf, n)
					left -= n
				}
			} else {
				// The compiler can do with a guess at the caller; people are shown none.
				for call, n := range survey.Direct(leaf.addr, weight) {
					g.addTop([]*site{p.at(call)}, leaf, n)
				}
			}
			if left > 0 {
				add(stack, leaf, left)
			}
		}
	}
	p.Fail(survey.Err())
}

// addStack adds the calls that the compiler would read from a sample of
// runtime/pprof: those of its two innermost frames, inlined ones included.
func (g callGraph) addStack(stack []*site, leaf *site, n uint64) {
	g.addInlinedAt(leaf, n)
	g.addTop(stack, leaf, n)
}

func (g callGraph) addInlinedAt(s *site, n uint64) {
	for l := s.line; l != nil && l.caller != nil; l = l.caller {
		g.add(l.caller, l.function, n)
	}
}

// addTop adds the call of leaf's function. Like the runtime, it looks through
// wrappers for it.
func (g callGraph) addTop(stack []*site, leaf *site, n uint64) {
	for _, call := range slices.Backward(stack) {
		if call.line == nil || leaf.line == nil || !mayEnter(call, leaf.fn) {
			return
		}
		g.add(call.line, leaf.line.outermost().function, n)
		g.addInlinedAt(call, n)
		if !call.line.outermost().isGenerated() {
			return
		}
		leaf = call
	}
}

// mayEnter reports whether call can lead straight to fn.
func mayEnter(call *site, fn *elfload.Func) bool {
	return call.kind == elfload.IndirectCall || fn != nil && call.target == entryOf(fn)
}
