package gopgo

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/unfold"
)

// addStack adds a sampled address under its call stack.
func (b *builder) addStack(stack callstacks.Stack) {
	if beginsInstruction(stack.Leaf) {
		b.addWork(stack.Callers, stack.Leaf, stack.Weight)
	}
}

func beginsInstruction(s *symtab.Site) bool { return s.Size > 0 }

// sampledCalls returns the calls that the compiler would read from the same samples of
// runtime/pprof. Those are the calls of the two innermost frames, inlined ones included.
func sampledCalls(survey *callstacks.Survey, unfolder *unfold.Unfolder) callGraph {
	g := make(callGraph)
	table := survey.Table()
	unfolder.Stacks(survey.Stacks(), func(stack callstacks.Stack) {
		if !beginsInstruction(stack.Leaf) {
			return
		}
		g.addInlinedAt(stack.Leaf, stack.Weight)
		if !stack.LacksCall {
			g.addTop(table, stack)
		}
	})
	// The compiler can do with a guess at the caller; people are shown none.
	unfolder.Stacks(withGuessedCallers(survey), func(stack callstacks.Stack) { g.addTop(table, stack) })
	return g
}

// withGuessedCallers yields the samples that have no callers, under the calls that fit them.
func withGuessedCallers(survey *callstacks.Survey) iter.Seq[callstacks.Stack] {
	return func(yield func(callstacks.Stack) bool) {
		for stack := range survey.Stacks() {
			if len(stack.Callers) > 0 || !beginsInstruction(stack.Leaf) {
				continue
			}
			for call, n := range survey.GuessCallers(stack.Leaf, stack.Weight) {
				callers := []*symtab.Site{survey.Table().Site(call)}
				if !yield(callstacks.Stack{Callers: callers, Leaf: stack.Leaf, Weight: n}) {
					return
				}
			}
		}
	}
}

func (g callGraph) addInlinedAt(s *symtab.Site, n uint64) {
	for l := s.Line(); l != nil && l.Caller != nil; l = l.Caller {
		g.add(l.Caller, l.Decl, n)
	}
}

// addTop adds the call of the leaf's function. Like the runtime, it looks through
// wrappers for it.
func (g callGraph) addTop(table *symtab.Table, stack callstacks.Stack) {
	leaf := stack.Leaf
	n := stack.Weight
	for _, call := range slices.Backward(stack.Callers) {
		if call.Line() == nil || leaf.Line() == nil || !mayEnter(table, call, leaf) {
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
func mayEnter(table *symtab.Table, call, inner *symtab.Site) bool {
	if call.Kind == elfload.IndirectCall {
		return true
	}
	return inner.Func != nil && call.Target == table.RealAddr(inner.Entry())
}
