package samples

import (
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// maxCallers is the most return addresses in a sample's stack, as in [lbr.AppendStack].
const maxCallers = 1024

// A shadowStack has the return addresses of the calls that are under way, outermost
// first. It follows a trace's calls and returns, and so needs no frame pointers
// once the trace has begun.
type shadowStack []uint64

// newShadowStack returns the stack before a trace's first branch.
//
// A walk of frame pointers skips the caller of a function that has no frame. But
// where the trace returns from a call that it did not make, it shows the true caller.
func newShadowStack(t Trace) shadowStack {
	var callers []uint64 // innermost first
	walked := t.Callers
	depth := 0
	for _, b := range t.Branches {
		switch {
		case isCall(b):
			depth++
		case b.Kind == arch.Return && depth > 0:
			depth--
		case b.Kind == arch.Return:
			callers = append(callers, b.To)
			if len(walked) > 0 && walked[0] == b.To {
				walked = walked[1:]
			}
		}
	}
	callers = append(callers, walked...)
	slices.Reverse(callers)
	return callers
}

func (s *shadowStack) follow(branches []interp.Branch) {
	for _, b := range branches {
		if isCall(b) {
			*s = append(*s, b.Next)
		} else if b.Kind == arch.Return {
			s.returnTo(b.To)
		}
	}
}

// returnTo removes the innermost frame that returns to addr, and any that a
// longjmp or an exception has left above it. If there is none, the thread has
// changed stacks, and no frame is left.
func (s *shadowStack) returnTo(addr uint64) {
	for len(*s) > 0 {
		top := (*s)[len(*s)-1]
		*s = (*s)[:len(*s)-1]
		if top == addr {
			return
		}
	}
}

// sample returns the stack as a sample taken at pc has it.
func (s *shadowStack) sample(pc uint64) []uint64 {
	callers := (*s)[max(len(*s)-maxCallers, 0):]
	stack := slices.Concat(callers, []uint64{pc})
	slices.Reverse(stack)
	return stack
}
