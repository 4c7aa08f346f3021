// Package stacks turns the call stacks of any recording into those that the
// unwinder takes: a runtime address, and then runtime return addresses.
package stacks

import (
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A Style is what the numbers in a recording's call stacks are.
type Style uint8

// The styles.
const (
	ReturnAddresses Style = iota // as the kernel records them
	FileOffsets                  // as perf 6.1 prints them
	InsideCalls                  // as pprof has them: at or just before the return address
	Undecided                    // one of the first two, in text; see [Poll]
)

// Restore gives a sample of the given style the usual call stack, in place. The
// cache is that of the sample's process.
func Restore(s *perf.Sample, style Style, cache *match.Cache) {
	removeMarkers(s)
	switch {
	case len(s.Stack) == 0:
	case style == FileOffsets:
		frameOfIP := slices.Index(s.Stack, s.IP)
		// From the outside in, since a leaf may be told by its caller.
		leaf := KernelFrames(s.Stack)
		for i := len(s.Stack) - 1; i >= leaf; i-- {
			s.Stack[i] = fromOffset(cache, s, i, i == leaf)
		}
		if frameOfIP >= 0 {
			s.IP = s.Stack[frameOfIP]
		}
	case style == InsideCalls:
		for i := 1; i < len(s.Stack); i++ {
			s.Stack[i] = endOfCall(cache, s.Stack[i])
		}
	}
	if s.Event.BranchFilter&perf.BranchCallStack != 0 {
		// perf record --call-graph lbr keeps the calls that have not returned in
		// the branch stack.
		s.Stack = append(s.Stack[:0], s.IP)
		for _, call := range s.Branches {
			s.Stack = append(s.Stack, endOfCall(cache, call.From+1))
		}
	}
}

// KernelFrames returns how many of the kernel's frames stand above a stack's user
// frames, or 0 if it has no user frames. The first user frame is the interrupted
// address, which is a leaf and no return address.
func KernelFrames(stack []uint64) int {
	firstUser := slices.IndexFunc(stack, func(frame uint64) bool { return !arch.IsKernel(frame) })
	return max(firstUser, 0)
}

// callBefore returns the virtual address of the call that ends at a runtime
// address in a window, if that is the code of one of our binaries.
func callBefore(w *match.Window, addr uint64) (call uint64, ok bool) {
	if w.Candidate == nil {
		return 0, false
	}
	return w.Candidate.Binary.File.CallBefore(addr + w.Delta)
}

// endOfCall returns the return address of the call that holds addr, if that is in
// one of our binaries, and otherwise addr.
func endOfCall(cache *match.Cache, addr uint64) uint64 {
	for distance := range uint64(arch.MaxInstSize + 1) {
		end := addr + distance
		w := cache.Find(end)
		if w.Candidate == nil {
			break
		}
		if call, ok := callBefore(w, end); ok && call <= addr+w.Delta {
			return end
		}
	}
	return addr
}
