package lbr

// An edge is what a Counter knows of one distinct Branch.
type edge struct {
	count uint64
	streak
	effect         effect
	verdict        verdict
	fromOut, toOut bool // the source, or the target, is external
	falseSource    bool // the source was given as the binary's, and is no branch
	isJump         bool // the source is the binary's, and neither called nor returned
	moved          bool // its ends are counted at other addresses
	unusual        bool // it is impossible or moved, or has an external end
}

// A streak is the latest counts of an edge or a span, for as long as they have
// one context. Most do for long, which saves looking them up by context.
type streak struct {
	id      uint32 // of the edge or span
	context nodeID
	n       uint64
}

// An effect is what a branch did to the call stack.
type effect uint8

const (
	jumps      effect = iota // nothing
	calls                    // pushed its source
	returns                  // popped the call before its target
	resumes                  // came from outside into the middle of a function
	interrupts               // went outside from an instruction that is no branch
	derails                  // something that cannot be undone
)

// touchesCode reports whether the edge ran, with an end in the binary.
func (e *edge) touchesCode() bool { return e.verdict != impossible && (!e.fromOut || !e.toOut) }

// ends returns the addresses at which the edge of b is counted.
func (c *Counter) ends(e *edge, b Branch) Branch {
	if e.moved {
		moved, _ := c.moved.at(b.From, b.To)
		b = *moved
	}
	if e.fromOut {
		b.From = External
	}
	if e.toOut {
		b.To = External
	}
	return b
}

func isInternal(code Code, addr uint64) bool {
	return addr > External && code.IsInstruction(addr)
}

// newEdge returns the edge of b, which has just been added to the table.
func (c *Counter) newEdge(b Branch) edge {
	r := c.read(b)
	e := edge{
		verdict:     r.verdict,
		fromOut:     !isInternal(c.code, r.From),
		toOut:       !isInternal(c.code, r.To),
		falseSource: r.falseSource,
		moved:       r.Branch != b,
	}
	e.id = uint32(c.edges.used)
	c.details = append(c.details, edgeDetails{})
	e.isJump = !e.fromOut && !r.isCall && !r.isReturn
	e.unusual = e.fromOut || e.toOut || e.moved || e.verdict == impossible
	if e.moved {
		moved, _ := c.moved.at(b.From, b.To)
		*moved = r.Branch
	}
	if e.touchesCode() {
		e.effect = effectOf(c.code, r, &e, c.opts.Contexts)
	}
	return e
}

// effectOf returns the effect of an edge. What only unwinding needs is found out only for it.
func effectOf(code Outline, r reading, e *edge, unwinding bool) effect {
	switch {
	case e.fromOut && unwinding:
		return entering(code, r.To)
	case e.fromOut:
		return jumps
	case r.isAbrupt:
		return derails
	case r.isCall:
		return calls
	case r.isReturn && unwinding && !e.toOut && endsThrow(code, r.Branch):
		return derails
	case r.isReturn:
		return returns
	case e.falseSource && e.toOut:
		return interrupts
	case e.falseSource: // a signal handler was entered
		return derails
	case unwinding && !e.toOut && !code.SameFunction(r.From, r.To) && !code.IsEntry(r.To):
		return derails // a longjmp or a throw, linked into the binary
	}
	return jumps
}

// endsThrow reports whether a return only seems to lead back from a call: a
// handler often follows one that never returns.
func endsThrow(code Outline, b Branch) bool {
	call, ok := code.CallBefore(b.To)
	return ok && code.IsReturn(b.From) && !code.MayReturnTo(b.From, call)
}

// entering returns the effect of a branch from external code to addr. An entry
// comes first: it may follow the last call of a function that never returns.
func entering(code Outline, addr uint64) effect {
	if code.IsEntry(addr) {
		return calls
	}
	if _, ok := code.CallBefore(addr); ok {
		return returns
	}
	return resumes
}

// A span is what a Counter knows of one distinct Range.
type span struct {
	count uint64
	streak
	valid bool
}
