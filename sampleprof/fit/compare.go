package fit

import "slices"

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
		moves = movedLines(c.sketches[id].places, c.program.functions[id])
		c.moves[id] = moves
	}
	m, moved := moves[line]
	return m, moved
}

// callMove tells whether a call has left a line that is itself in place, as when two
// calls are swapped or another function is called. If the call is certain to leave a trace
// in any build, it is also enough that the function no longer makes it at all.
func (c *comparison) callMove(id guid, line int32, callee guid, isCertain bool) (move, bool) {
	old := c.sketches[id].places
	now := c.program.functions[id]
	if !c.isSolid(callee) || c.program.functions[callee] == nil {
		return move{}, false
	}
	if c.mayCall(now.places[line], callee, maxHiddenCalls) || now.adrift.callees.has(callee) {
		return move{}, false
	}
	if c.mayHaveBeenFolded(now.places[line], callee) {
		return move{}, false
	}
	if c.program.kind == Probes {
		// A probe stands for one call, so it is enough to see which that is.
		return move{line: line}, c.hasStranger(id, line)
	}
	if !hasLine(line, now.places.end()) {
		return move{}, false
	}
	// A call that was merged with another of the same function may have that one's line.
	isStillCalled := now.adrift.indirect
	for _, other := range now.places.lines() {
		if now.places.calls(other, callee) && !old.calls(other, callee) {
			return move{line, other - line}, true
		}
		isStillCalled = isStillCalled || now.places.calls(other, callee)
	}
	return move{line: line}, isCertain && !isStillCalled || c.hasStranger(id, line)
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

// mayHaveBeenFolded reports whether a place calls a function that looks just like the callee, and
// of which the profile has nothing. A linker may have folded the two in the profiled binary.
func (c *comparison) mayHaveBeenFolded(p *place, callee guid) bool {
	marks := c.program.marks
	return p != nil && marks[callee] != 0 && slices.ContainsFunc(p.callees, func(id guid) bool {
		return !c.program.names.known[id] && marks[id] == marks[callee]
	})
}
