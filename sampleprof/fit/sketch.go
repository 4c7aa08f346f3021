package fit

import "github.com/pgokit/pgokit/internal/sat"

// A sketch is what a profile has of one function, in all its copies and contexts.
type sketch struct {
	name   string
	places outline
	size   uint64 // the bytes of code that ran in its largest copy, roughly
	// isSolid says that the function had too much code to vanish when it is inlined.
	isSolid bool
}

type sketchTable map[guid]*sketch

// of returns a function's sketch, which it creates if need be.
func (t sketchTable) of(id guid, name string) *sketch {
	if t[id] == nil {
		t[id] = &sketch{name: name, places: make(outline)}
	}
	return t[id]
}

func (s *sketch) count() (sum uint64) {
	for _, p := range s.places {
		sum = sat.Add(sum, p.count)
	}
	return sum
}

// spreadSolidity makes the callers of a solid function solid. They hold its code or a call of it.
func (t sketchTable) spreadSolidity() {
	callers := make(map[guid][]guid)
	var solid []guid
	for id, s := range t {
		if s.isSolid {
			solid = append(solid, id)
		}
		for _, p := range s.places {
			for _, callee := range p.callees {
				callers[callee] = append(callers[callee], id)
			}
		}
	}
	for i := 0; i < len(solid); i++ {
		for _, id := range callers[solid[i]] {
			if !t[id].isSolid {
				t[id].isSolid = true
				solid = append(solid, id)
			}
		}
	}
}
