package gopgo

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// addAddresses adds sampled addresses under their call stacks, and the calls
// at the top of those.
func addAddresses(b *builder, g callGraph, counts *lbr.Counts) {
	sv := newSurvey(b.p, counts)
	for callers, leaf := range samplesOf(b.p, counts) {
		if len(callers) == 0 {
			// The compiler can do with a guess at the caller; people are shown none.
			b.addWork(nil, leaf.site, leaf.weight)
			g.addStack(nil, leaf.site, leaf.weight)
			for call, n := range sv.share(sv.directCallsOf(leaf.fn), leaf.weight) {
				g.addTop([]*site{call}, leaf.site, n)
			}
			continue
		}
		skipped := sv.skippedCalls(callers[len(callers)-1], leaf.site)
		if len(skipped) == 0 {
			b.addWork(callers, leaf.site, leaf.weight)
			g.addStack(callers, leaf.site, leaf.weight)
		}
		for call, n := range sv.share(skipped, leaf.weight) {
			mended := append(slices.Clip(callers), call)
			b.addWork(mended, leaf.site, n)
			g.addStack(mended, leaf.site, n)
		}
	}
}

// A sample is the weight of a sampled instruction.
type sample struct {
	*site
	weight uint64
}

// samplesOf yields each sample and its callers, outermost first.
func samplesOf(p *program, counts *lbr.Counts) iter.Seq2[[]*site, sample] {
	return func(yield func([]*site, sample) bool) {
		for x := range counts.Contexts() {
			callers := p.callersOf(x)
			for s, n := range p.executed(x.Ranges()) {
				if !yield(callers, sample{s, n}) {
					return
				}
			}
			if !p.ok() {
				return
			}
		}
	}
}

// addStack adds the calls that the compiler would read from a sample of
// runtime/pprof: those of its two innermost frames, inlined ones included.
func (g callGraph) addStack(callers []*site, leaf *site, n uint64) {
	g.addInlinedAt(leaf, n)
	g.addTop(callers, leaf, n)
}

func (g callGraph) addInlinedAt(s *site, n uint64) {
	for l := s.line; l != nil && l.caller != nil; l = l.caller {
		g.add(l.caller, l.function, n)
	}
}

// addTop adds the call of leaf's function. Like the runtime, it looks through
// wrappers for it.
func (g callGraph) addTop(callers []*site, leaf *site, n uint64) {
	for _, call := range slices.Backward(callers) {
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
