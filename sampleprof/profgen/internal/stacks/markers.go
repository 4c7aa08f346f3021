package stacks

import (
	"slices"

	"github.com/pgokit/pgokit/lbr/perf"
)

// The kernel marks in a call stack where the frames of each context begin.
const (
	firstMarker = 1<<64 - 4095 // No address is this high.
	// deferredMarker stands for user frames that come later. A cookie follows it.
	deferredMarker = 1<<64 - 640
)

func isMarker(frame uint64) bool { return frame >= firstMarker }

// removeMarkers takes the kernel's markers out of a call stack that still has them.
func removeMarkers(s *perf.Sample) {
	if !slices.ContainsFunc(s.Stack, isMarker) {
		return
	}
	if i := slices.Index(s.Stack, deferredMarker); i >= 0 {
		s.Stack = s.Stack[:i]
	}
	for i, frame := range slices.Backward(s.Stack) {
		if isMarker(frame) && i < len(s.StackFiles) {
			s.StackFiles = slices.Delete(s.StackFiles, i, i+1)
		}
	}
	s.Stack = slices.DeleteFunc(s.Stack, isMarker)
	if isMarker(s.IP) { // It was left out, and the first frame has stood in for it.
		s.IP = 0
		if len(s.Stack) > 0 {
			s.IP = s.Stack[0]
		}
	}
}
