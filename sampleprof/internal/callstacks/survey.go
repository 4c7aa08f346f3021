// Package callstacks finds the calls that the stacks of time samples lack.
//
// A walk of frame pointers skips the caller of code that has no frame: a leaf
// function, a prologue, a return. That is where small, hot functions spend most
// of their time, so the calls that matter most to a compiler are the ones that
// go missing. And no stack shows a function that has left by a tail call. The
// code and the other samples mostly tell which calls those were.
package callstacks

import (
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A Survey is what all samples of a binary tell about its calls.
type Survey struct {
	table   *symtab.Table
	counts  *lbr.Counts
	samples []innermost
	weights map[uint64]uint64 // by sampled address

	// callees are the functions that were seen with a frame under each indirect
	// call, or call of a stub. Under lbr.External are those in which stacks begin.
	callees map[uint64]*functionSet
	// seen are all the functions that were on a stack.
	seen functionSet
	// exact says that code without a frame has its caller, so the stacks were not
	// made by walking frame pointers.
	exact bool

	// The rest is found when it is first needed.
	callsIn     map[*elfload.Func]*functionCalls
	tailCallees map[*elfload.Func]*functionSet
	reached     map[uint64]*functionSet // by indirect call
	routes      map[*elfload.Func]*routes
	gaps        map[gapKey]gap
	jumps       map[gapKey][]call
	// callsTo are the direct calls in the seen functions, by callee.
	callsTo map[*elfload.Func][]call
}

// NewSurvey looks at counts of sampled addresses. What it finds does not depend on
// how far their stacks have been folded.
func NewSurvey(table *symtab.Table, counts *lbr.Counts) *Survey {
	s := &Survey{
		table:       table,
		counts:      counts,
		weights:     make(map[uint64]uint64),
		callees:     make(map[uint64]*functionSet),
		callsIn:     make(map[*elfload.Func]*functionCalls),
		tailCallees: make(map[*elfload.Func]*functionSet),
		reached:     make(map[uint64]*functionSet),
		routes:      make(map[*elfload.Func]*routes),
		gaps:        make(map[gapKey]gap),
		jumps:       make(map[gapKey][]call),
	}
	for pair := range counts.NestedCalls() {
		s.visit(table.Site(pair.From), table.Site(pair.To))
	}
	s.samples = s.innermostFrames()
	for _, sample := range s.samples {
		s.weights[sample.leaf.Addr] = sat.Add(s.weights[sample.leaf.Addr], sample.weight)
		s.visit(sample.top, sample.leaf)
	}
	s.exact = s.showsCallersOfFramelessCode()
	return s
}

// Table returns the table that the survey was made with.
func (s *Survey) Table() *symtab.Table { return s.table }

// Counts returns the counts that were surveyed.
func (s *Survey) Counts() *lbr.Counts { return s.counts }

// showsCallersOfFramelessCode reports whether most samples without a frame are right
// under a call of their function. One that makes calls may be there by recursion.
func (s *Survey) showsCallersOfFramelessCode() bool {
	shown, skipped := 0, 0
	for _, sample := range s.samples {
		target := s.directCallee(sample.top)
		switch {
		case target == nil || !sample.leaf.Frameless():
		case target != sample.leaf.Func:
			skipped++
		case len(s.callsOf(target).direct) == 0 && len(s.callsOf(target).indirect) == 0:
			shown++
		}
	}
	return shown > skipped
}

// An innermost is a sampled address under the last call on its stack, which is at
// lbr.External if the stack has none.
type innermost struct {
	top, leaf *symtab.Site
	weight    uint64
}

// innermostFrames returns the samples by their last call, and then by address.
func (s *Survey) innermostFrames() []innermost {
	var shallow lbr.Counts
	for x := range s.counts.Contexts() {
		callers := x.Callers()
		for r, n := range x.Ranges() {
			shallow.AddRange(callers[max(len(callers)-1, 0):], r, n)
		}
	}
	var samples []innermost
	for x := range shallow.Contexts() {
		top := s.lastCall(s.table.AppendCallers(nil, x))
		for r, n := range x.Ranges() {
			if !s.table.OK() {
				return nil
			}
			samples = append(samples, innermost{top, s.table.Site(r.Start), n})
		}
	}
	return samples
}

func (s *Survey) lastCall(callers []*symtab.Site) *symtab.Site {
	if len(callers) == 0 {
		return s.table.Site(lbr.External)
	}
	return callers[len(callers)-1]
}

// visit notes that a stack has inner just inside the call outer.
func (s *Survey) visit(outer, inner *symtab.Site) {
	if inner.Func == nil {
		return
	}
	s.seen.add(inner.Func)
	if s.directCallee(outer) != nil || inner.Frameless() {
		return
	}
	if s.callees[outer.Addr] == nil {
		s.callees[outer.Addr] = new(functionSet)
	}
	s.callees[outer.Addr].add(inner.Func)
}

// GuessCallers is for a sample that has no callers at all. It yields the direct
// calls of its function from any function that was seen, with shares of the weight.
func (s *Survey) GuessCallers(leaf *symtab.Site, weight uint64) iter.Seq2[uint64, uint64] {
	if s.callsTo == nil {
		s.callsTo = make(map[*elfload.Func][]call)
		for _, fn := range s.seen.all() {
			for _, c := range s.callsOf(fn).direct {
				s.callsTo[c.callee] = append(s.callsTo[c.callee], c)
			}
			for callee, jumps := range s.callsOf(fn).directTails {
				s.callsTo[callee] = append(s.callsTo[callee], jumps...)
			}
		}
	}
	return share(s.callsTo[leaf.Func], weight)
}
