package fit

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
