package estimate

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A Survey is what all samples of a binary tell about its calls. It finds the
// calls that the sampled call stacks lack.
//
// A walk of frame pointers skips the caller of code that has no frame: a leaf
// function, a prologue, a return. That is where small, hot functions spend most
// of their time, so the calls that matter most to a compiler are the ones that
// go missing. The code and the other samples mostly tell which they were.
type Survey struct {
	table   *symtab.Table
	counts  *lbr.Counts
	weights map[uint64]uint64 // by sampled address

	// callees are the functions that were seen with a frame under each indirect call.
	callees map[uint64][]*elfload.Func
	// seen are all the functions that were on a stack.
	seen   []*elfload.Func
	isSeen map[*elfload.Func]bool
	// exact says that code without a frame has its caller, so the stacks were not
	// made by walking frame pointers.
	exact bool

	callsIn map[*elfload.Func]*functionCalls
	// callsTo are the direct calls in the seen functions, by target. It is nil
	// until it is needed.
	callsTo map[uint64][]call
}

// NewSurvey looks at counts of sampled addresses.
func NewSurvey(table *symtab.Table, counts *lbr.Counts) *Survey {
	s := &Survey{
		table:   table,
		counts:  counts,
		weights: make(map[uint64]uint64),
		callees: make(map[uint64][]*elfload.Func),
		isSeen:  make(map[*elfload.Func]bool),
		callsIn: make(map[*elfload.Func]*functionCalls),
	}
	callerShown, callerSkipped := 0, 0
	for x := range counts.Contexts() {
		if !table.OK() {
			break
		}
		top := table.Site(lbr.External)
		for _, addr := range x.Callers() {
			top = s.visit(top, addr)
		}
		for r, n := range x.Ranges() {
			s.weights[r.Start] = sat.Add(s.weights[r.Start], n)
			leaf := s.visit(top, r.Start)
			if top.Kind != elfload.Call || !leaf.Frameless() {
				continue
			}
			if top.Target == leaf.Entry() {
				callerShown++
			} else {
				callerSkipped++
			}
		}
	}
	s.exact = callerShown > callerSkipped
	return s
}

// visit notes that a stack has addr just inside the call outer, and returns its site.
func (s *Survey) visit(outer *symtab.Site, addr uint64) *symtab.Site {
	inner := s.table.Site(addr)
	if inner.Func == nil {
		return inner
	}
	if !s.isSeen[inner.Func] {
		s.isSeen[inner.Func] = true
		s.seen = append(s.seen, inner.Func)
	}
	if outer.Kind == elfload.IndirectCall && !s.wasSeenUnder(outer.Addr, inner.Func) && !inner.Frameless() {
		s.callees[outer.Addr] = append(s.callees[outer.Addr], inner.Func)
	}
	return inner
}

func (s *Survey) wasSeenUnder(indirectCall uint64, fn *elfload.Func) bool {
	return slices.Contains(s.callees[indirectCall], fn)
}

// A Stack is a sampled address under its calls.
type Stack struct {
	// Callers are outermost first. They are good until the next Stack is yielded.
	Callers []*symtab.Site
	Leaf    *symtab.Site
	Weight  uint64
	// Mended says that the innermost caller was put back, below one that was recorded.
	Mended bool
}

// Stacks yields the samples by context and then by address, with the callers put
// back that frame pointers skipped. Where several calls fit, they share the weight.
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
	var skipped []call
	if len(stack.Callers) > 0 {
		skipped = s.skippedCalls(stack.Callers[len(stack.Callers)-1], stack.Leaf)
	}
	if len(skipped) == 0 {
		return yield(stack)
	}
	for addr, weight := range share(skipped, stack.Weight) {
		callers := append(stack.Callers, s.table.Site(addr)) //nolint:gocritic // Each share reuses the slot.
		if !yield(Stack{Callers: callers, Leaf: stack.Leaf, Weight: weight, Mended: true}) {
			return false
		}
	}
	return true
}

// skippedCalls returns the calls that may stand between the innermost call on a
// stack and its leaf. It returns none if the stack is whole, or past mending.
func (s *Survey) skippedCalls(top, leaf *symtab.Site) []call {
	if leaf.Func == nil {
		return nil
	}
	if top.Kind == elfload.Call && top.Target == leaf.Entry() {
		return nil
	}
	lacksFrame := !s.exact && leaf.Frameless()
	var known, possible []call
	for _, fn := range s.skippedFunctions(top, lacksFrame) {
		calls := s.callsOf(fn)
		known = append(known, calls.direct[leaf.Entry()]...)
		if !lacksFrame {
			// Only a tail call takes the caller of a function with a frame off the stack.
			continue
		}
		for _, c := range calls.indirect {
			if s.wasSeenUnder(c.addr, leaf.Func) {
				known = append(known, c)
			}
		}
		possible = append(possible, calls.indirect...)
	}
	if len(known) > 0 {
		return known
	}
	return possible
}

// skippedFunctions returns the functions that the innermost call may have entered.
func (s *Survey) skippedFunctions(top *symtab.Site, lacksFrame bool) []*elfload.Func {
	if top.Kind == elfload.IndirectCall && lacksFrame {
		return s.callees[top.Addr]
	}
	if top.Kind == elfload.Call {
		if callee := s.table.Site(top.Target).Func; callee != nil {
			return []*elfload.Func{callee}
		}
	}
	return nil
}

// GuessCallers is for a sample that has no callers at all. It yields the direct
// calls of its function from any function that was seen, with shares of the weight.
func (s *Survey) GuessCallers(leaf *symtab.Site, weight uint64) iter.Seq2[uint64, uint64] {
	if s.callsTo == nil {
		s.callsTo = make(map[uint64][]call)
		for _, fn := range s.seen {
			for target, calls := range s.callsOf(fn).direct {
				s.callsTo[target] = append(s.callsTo[target], calls...)
			}
		}
	}
	var calls []call
	if leaf.Func != nil {
		calls = s.callsTo[leaf.Entry()]
	}
	return share(calls, weight)
}
