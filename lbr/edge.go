package lbr

// An edge is what a Counter knows of one distinct Branch.
type edge struct {
	count uint64
	streak
	effect         effect
	fromOut, toOut bool // the source, or the target, is external
	falseSource    bool // the source was given as the binary's, and is no branch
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

// ends returns b with its external addresses replaced by External.
func (e *edge) ends(b Branch) Branch {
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

// classify returns the edge of b. What only unwinding needs is found out only for it.
func classify(code Outline, b Branch, unwinding bool) edge {
	e := edge{fromOut: !isInternal(code, b.From), toOut: !isInternal(code, b.To)}
	e.falseSource = b.From > External && !code.IsBranch(b.From)
	switch {
	case e.fromOut && e.toOut:
	case e.fromOut && unwinding:
		e.effect = entering(code, b.To)
	case e.fromOut:
	case code.IsCall(b.From):
		e.effect = calls
	case code.IsReturn(b.From) && unwinding && !e.toOut && endsThrow(code, b):
		e.effect = derails
	case code.IsReturn(b.From):
		e.effect = returns
	case e.falseSource && e.toOut:
		e.effect = interrupts
	case e.falseSource: // a signal handler was entered
		e.effect = derails
	case unwinding && !e.toOut && !code.SameFunction(b.From, b.To) && !code.IsEntry(b.To):
		e.effect = derails // a longjmp or a throw, linked into the binary
	}
	return e
}

// endsThrow reports whether a return only seems to lead back from a call: a
// handler often follows one that never returns.
func endsThrow(code Outline, b Branch) bool {
	call, ok := code.CallBefore(b.To)
	return ok && !code.MayReturnTo(b.From, call)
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
