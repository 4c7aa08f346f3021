package lbr

import "github.com/pgokit/pgokit/internal/arch"

// A callStack is the callers of the code that the walk of a branch stack has
// reached, outermost first. The innermost function itself is not on it.
type callStack struct {
	code  Outline
	exact bool // [Options.ExactStacks]

	frames []frame
	lost   bool // the branch stack had a gap, so older branches say nothing

	lastEffect      effect // of the branch that was undone last
	depthBeforeLast int    // len(frames) before that

	contexts trie
	calls    table[uint64] // by return address: the call before it, External or noCall

	mayReturn table[bool] // [Outline.MayReturnTo], by exit and call
}

type frame struct {
	call    uint64 // the call's address, External, or noCall
	context nodeID // of the code that it called
	undone  bool   // it comes from an undone branch, not from the sample's stack
}

// noCall is in a frame that no call will match.
const noCall = 0

// context returns the context of the innermost function.
func (s *callStack) context() nodeID {
	if len(s.frames) == 0 {
		return 0
	}
	return s.frames[len(s.frames)-1].context
}

// load starts on a sample's stack, which is innermost first.
func (s *callStack) load(stack []uint64) {
	s.frames = s.frames[:0]
	s.lost = false
	for i := len(stack) - 1; i > 0; i-- {
		s.push(stack[i], false)
	}
	if len(stack) > 1 && s.onTop(External) && !isInternal(s.code, stack[0]) {
		s.pop() // an external leaf and its external callers are one
	}
}

// push adds the frame of the call before returnAddr. Where there is no such
// call, the frames so far are not this stack's.
func (s *callStack) push(returnAddr uint64, undone bool) {
	f := frame{call: External}
	if returnAddr > External {
		f = s.child(returnAddr)
	}
	f.undone = undone
	switch {
	case f.call == noCall:
		s.clear()
	case f.call == External && !undone && s.onTop(External):
		// Consecutive external frames of the sample's stack are one.
	default:
		s.frames = append(s.frames, f)
	}
}

// child returns the frame of the call before returnAddr, in the current context.
func (s *callStack) child(returnAddr uint64) frame {
	call, added := s.calls.at(returnAddr, 0)
	if added {
		*call = s.callBefore(returnAddr)
	}
	if *call == External || *call == noCall {
		return frame{call: *call}
	}
	return frame{call: *call, context: s.contexts.child(s.context(), *call)}
}

func (s *callStack) callBefore(returnAddr uint64) uint64 {
	returnAddr = targetOf(s.code, returnAddr)
	if !s.code.IsInstruction(returnAddr) {
		return External
	}
	if call, ok := s.code.CallBefore(returnAddr); ok {
		return call
	}
	return noCall
}

func (s *callStack) onTop(call uint64) bool {
	return len(s.frames) > 0 && s.frames[len(s.frames)-1].call == call
}

func (s *callStack) pop()   { s.frames = s.frames[:len(s.frames)-1] }
func (s *callStack) clear() { s.frames = s.frames[:0] }

// lose gives up the callers for the rest of the sample.
func (s *callStack) lose() {
	s.clear()
	s.lost = true
}

// undo takes the stack back to what it was before b. The next newer branch,
// if any, was undone last.
func (s *callStack) undo(b Branch, e effect, newer Branch) {
	if s.lost {
		return
	}
	if s.isInterruption(b, e, newer) {
		// The way back in was no call or return, whatever it looked like.
		s.frames = s.frames[:s.depthBeforeLast]
		return
	}
	s.lastEffect = e
	s.depthBeforeLast = len(s.frames)
	switch e {
	case calls:
		s.undoCall(b.From)
	case returns:
		s.push(b.To, true)
	case resumes:
		// Unless an interrupt explains it, this is a landing pad, and the
		// throw came from frames that are gone.
		s.frames = append(s.frames, frame{call: noCall, undone: true})
	case derails:
		s.clear()
	case jumps:
		if b.To == External {
			s.undoTailCall(b.From)
		}
	case interrupts:
		if newer.From == External {
			s.clear() // it went on elsewhere: a signal handler began or ended
		}
	}
}

// isInterruption reports whether b left the binary for an interrupt or a system
// call, from which newer came back.
func (s *callStack) isInterruption(b Branch, e effect, newer Branch) bool {
	if b.To != External || newer.From != External {
		return false
	}
	// It left at an instruction that is no branch, and came back to that or the next.
	resumedNearby := e == interrupts && newer.To-b.From <= arch.MaxInstSize
	// It left at any instruction, and came back to that one in the middle of a function.
	resumedInPlace := s.lastEffect == resumes && newer.To == b.From
	return resumedNearby || resumedInPlace
}

// undoTailCall undoes a jump to external code. If the function that jumped was
// a callback, its external caller and callee have become one, and left no frame.
func (s *callStack) undoTailCall(exit uint64) {
	if len(s.frames) == 0 {
		return
	}
	top := s.frames[len(s.frames)-1]
	if top.call == External || top.call == noCall || !s.isReliable(top) {
		return
	}
	mayReturn, added := s.mayReturn.at(exit, top.call)
	if added {
		*mayReturn = s.code.MayReturnTo(exit, top.call)
	}
	if !*mayReturn {
		s.push(External, true)
	}
}

// isReliable reports whether no call can be missing above f. A walk of frame
// pointers skips the call of a function that has no frame.
func (s *callStack) isReliable(f frame) bool { return s.exact || f.undone }

// undoCall removes the frame that a call made.
func (s *callStack) undoCall(call uint64) {
	switch {
	case s.onTop(call):
		s.pop()
	case call == External || len(s.frames) == 0:
		// External code made a tail call, or the stack ends here.
	case s.isReliable(s.frames[len(s.frames)-1]):
		s.clear() // this call never returned
	default:
		// The callee had no frame when it was sampled, so the stack skips
		// this call and is right from here on.
	}
}

// forgetContexts frees the ids of all contexts.
func (s *callStack) forgetContexts() {
	s.clear()
	s.contexts.reset()
}
