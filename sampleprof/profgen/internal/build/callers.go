package build

import (
	"github.com/pgokit/pgokit/internal/prefix"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A callerStack has the frames of a context's calls, as far as the compiler knows
// them for calls when it loads a profile. One context mostly begins as the last one
// did, so the stack can be taken back to where it was after any of the calls.
type callerStack struct {
	calls prefix.Memory[uint64] // of the context at hand

	// all has the frames of every call, even those that were cut off later.
	all   []ctxtree.Frame
	now   callerMark
	marks []callerMark // after each call that has been dealt with
}

// A callerMark says which frames are the callers, by their indexes.
type callerMark struct {
	start, end int
	lastCall   int // the first frame of the innermost call instruction; never below start
}

// rewind keeps the frames of at most n calls.
func (s *callerStack) rewind(n int) {
	s.marks = s.marks[:min(n, len(s.marks))]
	s.now = callerMark{}
	if len(s.marks) > 0 {
		s.now = s.marks[len(s.marks)-1]
	}
}

// numDone returns the number of calls that have been dealt with, and endCall adds one.
func (s *callerStack) numDone() int { return len(s.marks) }
func (s *callerStack) endCall()     { s.marks = append(s.marks, s.now) }

// cut forgets all callers.
func (s *callerStack) cut() {
	s.now.start = s.now.end
	s.now.lastCall = s.now.end
}

// of returns the callers of code that the innermost call leads to. To resume a
// coroutine is not to call it, and an outlined piece is still in its function.
func (s *callerStack) of(role symname.Role) []ctxtree.Frame {
	switch role {
	case symname.Resumed:
		return nil
	case symname.Outlined:
		return s.all[s.now.start:s.now.lastCall]
	default:
		return s.all[s.now.start:s.now.end]
	}
}

// enter prepares for the frames of one more call, which is in code of the given role.
func (s *callerStack) enter(role symname.Role) {
	if callers := s.of(role); len(callers) < s.now.end-s.now.start {
		s.cut()
		s.push(callers...) // a copy, since earlier marks need the frames that follow them
	}
	s.now.lastCall = s.now.end
}

// push adds frames.
func (s *callerStack) push(frames ...ctxtree.Frame) {
	s.all = append(s.all[:s.now.end], frames...)
	s.now.end = len(s.all)
}
