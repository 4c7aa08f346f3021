package gopgo

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// addAddresses adds sampled addresses under their call stacks, and the calls
// that the compiler would read from such samples of runtime/pprof. Those are the
// calls of the two innermost frames, inlined ones included.
func addAddresses(b *builder, g callGraph, counts *lbr.Counts) {
	survey := estimate.NewSurvey(b.table, counts)
	for stack := range survey.Stacks() {
		if stack.Leaf.Size == 0 {
			continue // No instruction begins there.
		}
		if len(stack.Callers) == 0 {
			// The compiler can do with a guess at the caller; people are shown none.
			for call, n := range survey.GuessCallers(stack.Leaf, stack.Weight) {
				g.addTop([]*symtab.Site{b.table.Site(call)}, stack.Leaf, n)
			}
		}
		b.addWork(stack.Callers, stack.Leaf, stack.Weight)
		g.addInlinedAt(stack.Leaf, stack.Weight)
		g.addTop(stack.Callers, stack.Leaf, stack.Weight)
	}
}

func (g callGraph) addInlinedAt(s *symtab.Site, n uint64) {
	for l := s.Line(); l != nil && l.Caller != nil; l = l.Caller {
		g.add(l.Caller, l.Decl, n)
	}
}

// addTop adds the call of leaf's function. Like the runtime, it looks through
// wrappers for it.
func (g callGraph) addTop(callers []*symtab.Site, leaf *symtab.Site, n uint64) {
	for _, call := range slices.Backward(callers) {
		if call.Line() == nil || leaf.Line() == nil || !mayEnter(call, leaf) {
			return
		}
		g.add(call.Line(), leaf.Line().Outermost().Decl, n)
		g.addInlinedAt(call, n)
		if !isGenerated(call.Line().Outermost().Decl) {
			return
		}
		leaf = call
	}
}

// mayEnter reports whether call can lead straight to the function of inner.
func mayEnter(call, inner *symtab.Site) bool {
	if call.Kind == elfload.IndirectCall {
		return true
	}
	return inner.Func != nil && call.Target == inner.Entry()
}
