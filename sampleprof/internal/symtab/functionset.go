package symtab

import (
	"github.com/pgokit/pgokit/internal/prefix"
	"github.com/pgokit/pgokit/lbr"
)

// A FunctionSet keeps functions in the order in which they were first added. The
// zero value is empty.
type FunctionSet struct {
	list []*Function
	has  map[*Function]bool
}

// List returns the functions.
func (s *FunctionSet) List() []*Function { return s.list }

// Add adds f, unless it is nil.
func (s *FunctionSet) Add(f *Function) {
	if f == nil || s.has[f] {
		return
	}
	if s.has == nil {
		s.has = make(map[*Function]bool)
	}
	s.has[f] = true
	s.list = append(s.list, f)
}

// AddHit adds the functions in which a range starts or a branch has an end.
func (s *FunctionSet) AddHit(t *Table, counts *lbr.Context) {
	for r := range counts.Ranges() {
		s.Add(t.FunctionAt(r.Start))
	}
	for b := range counts.Branches() {
		s.Add(t.FunctionAt(b.From))
		s.Add(t.FunctionAt(b.To))
	}
}

// AddCallers adds the functions that hold the calls of any context.
func (s *FunctionSet) AddCallers(t *Table, counts *lbr.Counts) {
	seen := make(map[uint64]bool)
	var previous prefix.Memory[uint64]
	for _, callers := range counts.ContextsWithCallers() {
		for _, call := range callers[previous.Replace(callers):] {
			if !seen[call] {
				seen[call] = true
				s.Add(t.FunctionAt(call))
			}
		}
	}
}
