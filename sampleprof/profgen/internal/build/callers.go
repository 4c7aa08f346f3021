package build

import (
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A callerStack has the frames of a context's calls, as far as the compiler knows
// them for calls when it loads a profile.
type callerStack struct {
	frames []ctxtree.Frame
	// lastCall is the index of the first frame of the innermost call instruction.
	lastCall int
}

// cut forgets all callers.
func (s *callerStack) cut() {
	s.frames = s.frames[:0]
	s.lastCall = 0
}

// of returns the callers of code that the innermost call leads to. To resume a
// coroutine is not to call it, and an outlined piece is still in its function.
func (s *callerStack) of(role symname.Role) []ctxtree.Frame {
	switch role {
	case symname.Resumed:
		return s.frames[:0]
	case symname.Outlined:
		return s.frames[:min(s.lastCall, len(s.frames))]
	default:
		return s.frames
	}
}

// enter prepares for the frames of one more call, which is in code of the given role.
func (s *callerStack) enter(role symname.Role) {
	s.frames = s.of(role)
	s.lastCall = len(s.frames)
}
