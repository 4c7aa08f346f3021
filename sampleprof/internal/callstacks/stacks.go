package callstacks

import (
	"iter"

	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A Stack is a sampled address under its calls.
type Stack struct {
	// Callers are outermost first. They are good until the next Stack is yielded.
	// One at lbr.External stands for calls that were folded.
	Callers []*symtab.Site
	Leaf    *symtab.Site
	Weight  uint64
	// LacksCall says that a call is missing between the callers and the leaf.
	LacksCall bool
}

// Stacks yields the samples by context and then by address, with the last call put
// back where it is missing. Where several calls fit, they share the weight.
func (s *Survey) Stacks() iter.Seq[Stack] {
	return func(yield func(Stack) bool) {
		var callers []*symtab.Site
		for x := range s.counts.Contexts() {
			if !s.table.OK() {
				return
			}
			callers = s.table.AppendCallers(callers[:0], x)
			for r, weight := range x.Ranges() {
				if !s.yieldMended(Stack{Callers: callers, Leaf: s.table.Site(r.Start), Weight: weight}, yield) {
					return
				}
			}
		}
	}
}

// yieldMended yields what one stack becomes, and reports whether to go on.
func (s *Survey) yieldMended(stack Stack, yield func(Stack) bool) bool {
	if len(stack.Callers) == 0 || stack.Leaf.Func == nil {
		return yield(stack)
	}
	missing := s.missingCalls(s.lastCall(stack.Callers), stack.Leaf)
	if len(missing.calls) == 0 {
		stack.LacksCall = missing.isUnknown
		return yield(stack)
	}
	for addr, weight := range share(missing.calls, stack.Weight) {
		callers := append(stack.Callers, s.table.Site(addr)) //nolint:gocritic // Each share reuses the slot.
		if !yield(Stack{Callers: callers, Leaf: stack.Leaf, Weight: weight}) {
			return false
		}
	}
	return true
}
