package profgen

import "github.com/pgokit/pgokit/lbr"

// A functionSet keeps functions in the order of their first addition.
type functionSet struct {
	list []*function
	has  map[*function]bool
}

func (s *functionSet) add(f *function) {
	if f == nil || s.has[f] {
		return
	}
	if s.has == nil {
		s.has = make(map[*function]bool)
	}
	s.has[f] = true
	s.list = append(s.list, f)
}

// addHit adds the functions in which a range starts or a branch has an end.
func (s *functionSet) addHit(p *program, counts *lbr.Context) {
	for r := range counts.Ranges() {
		s.add(p.functionAt(r.Start))
	}
	for b := range counts.Branches() {
		s.add(p.functionAt(b.From))
		s.add(p.functionAt(b.To))
	}
}

// addCallers adds the functions that hold the calls of any context.
func (s *functionSet) addCallers(p *program, counts *lbr.Counts) {
	seen := make(map[uint64]bool)
	for x := range counts.Contexts() {
		for _, call := range x.Callers() {
			if !seen[call] {
				seen[call] = true
				s.add(p.functionAt(call))
			}
		}
	}
}
