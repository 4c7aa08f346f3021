package perf

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
)

// This file gives a sample of text what its frames say. perf script prints a call
// stack in place of the ip, and leaves out the markers that perf.data has in it.

// useStack makes the frames the open sample's call stack, and sets its ip.
func (t *textReader) useStack() {
	s := &t.sample
	s.Stack = t.stack.Frames
	s.StackFiles = t.stack.Files
	s.cutCookie(t.stack.EndsInCookie())
	s.IP = sampledIP(&s.Sample, t.mode, t.registers)
}

// cutCookie takes the last frame off the stack if it is a cookie. Unless it is
// marked as one, it must look like one, and stand where the user frames would begin.
func (s *textSample) cutCookie(marked bool) {
	last := len(s.Stack) - 1
	file := ""
	if len(s.StackFiles) > 0 {
		file = s.StackFiles[last]
	}
	if !marked {
		fits := script.LooksLikeCookie(s.Stack[last]) && firstUserFrame(s.Stack) == last
		if !fits || file != "" && file != "[unknown]" {
			return
		}
	}
	s.cookie = s.Stack[last]
	s.mayBeFrame = !marked && file == ""
	s.Stack = s.Stack[:last]
	s.StackFiles = s.StackFiles[:min(last, len(s.StackFiles))]
}

// firstUserFrame returns the index of the first frame outside the kernel, or -1.
func firstUserFrame(stack []uint64) int {
	return slices.IndexFunc(stack, func(frame uint64) bool { return !arch.IsKernel(frame) })
}

// sampledIP returns where a sample with a call stack was taken, as far as its
// other columns tell. It returns 0 if the frame that tells is still to come.
func sampledIP(s *Sample, mode script.Mode, registers script.Registers) uint64 {
	beginsInKernel := firstUserFrame(s.Stack) != 0 && len(s.Stack) > 0
	if len(s.StackFiles) > 0 && strings.HasPrefix(s.StackFiles[0], "[kernel.") {
		beginsInKernel = true // on a 32-bit machine, the address does not show it
	}
	inKernel := mode == script.KernelMode || mode == script.UnknownMode && beginsInKernel

	// A lone set of registers may be uregs, which for a sample of the kernel are
	// those of the code that entered it.
	mayBeOnEntry := registers.Sets == 1 && inKernel && !arch.IsKernel(registers.IP)
	if registers.IP != 0 && !mayBeOnEntry {
		return registers.IP
	}
	if inKernel && !beginsInKernel {
		return UnknownKernelIP
	}
	// The interrupt of a precise event can come after its thread has entered the
	// kernel. Where it did so is then the nearest address.
	if user := firstUserFrame(s.Stack); mode == script.UserMode && user >= 0 {
		return s.Stack[user]
	}
	if len(s.Stack) == 0 {
		return 0
	}
	return s.Stack[0]
}
