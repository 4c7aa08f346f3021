package fit

// A sketch is what a profile has of one function, in all its copies and contexts.
type sketch struct {
	name   string
	places outline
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

// A comparison holds a profile's functions against a program's.
type comparison struct {
	sketches sketchTable
	program  *program
	moves    map[guid]map[int32]move
}

func newComparison(sketches sketchTable, p *program) *comparison {
	return &comparison{sketches: sketches, program: p, moves: make(map[guid]map[int32]move)}
}

// lineMove tells whether a line of a function that the program has is no longer at its offset.
func (c *comparison) lineMove(id guid, line int32) (move, bool) {
	if c.program.kind == Probes {
		return move{}, false
	}
	moves, known := c.moves[id]
	if !known {
		moves = movedLines(c.sketches[id].places, c.program.functions[id].places)
		c.moves[id] = moves
	}
	m, moved := moves[line]
	return m, moved
}

// callMove tells whether a call has left a line that is itself in place, as when two
// calls are swapped or another function is called.
func (c *comparison) callMove(id guid, line int32, callee guid) (move, bool) {
	old := c.sketches[id].places
	now := c.program.functions[id]
	if line < 0 || !c.isSolid(callee) || c.program.functions[callee] == nil {
		return move{}, false
	}
	if c.mayCall(now.places[line], callee, maxHiddenCalls) || now.adrift.callees.has(callee) {
		return move{}, false
	}
	for _, other := range now.places.lines() {
		if now.places.calls(other, callee) && !old.calls(other, callee) {
			if c.program.kind == Probes {
				return move{line: line}, true
			}
			return move{line, other - line}, true
		}
	}
	return move{line: line}, c.hasStranger(id, line)
}

func (c *comparison) isSolid(id guid) bool { return c.sketches[id] != nil && c.sketches[id].isSolid }

// maxHiddenCalls is how many frames a profile may lack between a caller and its callee,
// through tail calls or wrappers.
const maxHiddenCalls = 2

// mayCall reports whether a place, which may be nil, can lead to a function.
func (c *comparison) mayCall(p *place, callee guid, hidden int) bool {
	if p == nil {
		return false
	}
	if p.callees.has(callee) || p.indirect && hidden == maxHiddenCalls {
		return true
	}
	for _, id := range p.callees {
		between := c.program.functions[id]
		if between == nil || hidden == 0 {
			continue
		}
		for _, next := range between.places {
			if c.mayCall(next, callee, hidden-1) {
				return true
			}
		}
	}
	return false
}

// hasStranger reports whether a line of the program calls a function that the profile's does not.
func (c *comparison) hasStranger(id guid, line int32) bool {
	now := c.program.functions[id]
	if now == nil || now.places[line] == nil {
		return false
	}
	callees := now.places[line].callees
	return callees.common(c.sketches[id].places[line].callees) < len(callees)
}

// isReplaced reports whether a line of the program calls a function that the profile
// does not know at all, as it does once a callee has been renamed.
func (c *comparison) isReplaced(id guid, line int32) bool {
	now := c.program.functions[id]
	if now == nil || now.places[line] == nil {
		return false
	}
	for _, callee := range now.places[line].callees {
		if !c.program.names.known[callee] {
			return true
		}
	}
	return false
}

// goneFunctions returns the functions that the source no longer has. The program may also
// lack a small one that was inlined and optimized away. Such a function is gone only if
// another has taken its place, or if nothing is left that could have inlined it.
func (c *comparison) goneFunctions() map[guid]bool {
	isMissing := func(id guid) bool { return c.program.functions[id] == nil }
	// votes counts the calls of a missing function that are untouched, less those that are replaced.
	votes := make(map[guid]int)
	var excused []guid
	for id, s := range c.sketches {
		for line, p := range s.places {
			for _, callee := range p.callees {
				switch {
				case isMissing(id) || !isMissing(callee):
				case c.isReplaced(id, line):
					votes[callee]--
				default:
					votes[callee]++
				}
			}
		}
	}
	gone := make(map[guid]bool)
	for id := range c.program.names.known {
		switch {
		case !isMissing(id):
		case votes[id] > 0 && !c.isSolid(id):
			excused = append(excused, id)
		default:
			gone[id] = true
		}
	}
	// What was inlined into a function that left no trace may have left none either.
	for i := 0; i < len(excused); i++ {
		if c.sketches[excused[i]] == nil {
			continue
		}
		for _, p := range c.sketches[excused[i]].places {
			for _, callee := range p.callees {
				if gone[callee] && votes[callee] >= 0 && !c.isSolid(callee) {
					delete(gone, callee)
					excused = append(excused, callee)
				}
			}
		}
	}
	return gone
}
