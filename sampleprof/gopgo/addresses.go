package gopgo

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// addAddresses adds sampled addresses under their call stacks.
func addAddresses(b *builder, survey *callstacks.Survey) {
	for stack := range survey.Stacks() {
		if beginsInstruction(stack.Leaf) {
			b.addWork(stack.Callers, stack.Leaf, stack.Weight)
		}
	}
}

func beginsInstruction(s *symtab.Site) bool { return s.Size > 0 }

// sampledCalls returns the calls that the compiler would read from the same samples of
// runtime/pprof. Those are the calls of the two innermost frames, inlined ones included.
func sampledCalls(table *symtab.Table, survey *callstacks.Survey) callGraph {
	g := make(callGraph)
	for stack := range survey.Stacks() {
		if !beginsInstruction(stack.Leaf) {
			continue
		}
		if len(stack.Callers) == 0 {
			// The compiler can do with a guess at the caller; people are shown none.
			for call, n := range survey.GuessCallers(stack.Leaf, stack.Weight) {
				g.addTop([]*symtab.Site{table.Site(call)}, stack.Leaf, n)
			}
		}
		g.addInlinedAt(stack.Leaf, stack.Weight)
		if !stack.LacksCall {
			g.addTop(stack.Callers, stack.Leaf, stack.Weight)
		}
	}
	return g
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
