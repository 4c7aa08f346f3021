package stacks

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// An Aligner makes call stacks begin where their samples were taken.
//
// With a precise event the processor notes the address, and the kernel walks the
// stack only when the interrupt arrives. By then the program has run on a little,
// and may have called or returned. An Aligner serves one binary and one goroutine.
type Aligner struct {
	file  *elfload.File
	known map[skid]repair
	stack []uint64 // the memory behind the results
}

// A skid is an address at which the program was, and the top of the stack that it had later.
type skid struct {
	addr   uint64
	frames [maxCalls + 1]uint64
}

// A repair says how to get the earlier stack from the later one.
type repair struct {
	// drop is how many frames are not the earlier stack's callers, or dropAll.
	drop int
	// returnAddr, if it is not 0, is that of a call which has returned meanwhile.
	returnAddr uint64
}

const (
	dropAll = -1
	// maxCalls is how many calls the program is taken to make before the interrupt arrives.
	maxCalls = 2
	// maxRun is how many bytes it is taken to run after a return.
	maxRun = 128
	// maxKnown bounds an Aligner's memory.
	maxKnown = 1 << 16
)

// NewAligner returns an Aligner for the virtual addresses of a binary.
func NewAligner(file *elfload.File) *Aligner {
	return &Aligner{file: file, known: make(map[skid]repair)}
}

// Align returns the stack that the program had at addr, given the one that it had a
// little later. Callers that are in doubt are left out. The result is good until the next call.
func (a *Aligner) Align(addr uint64, later []uint64) []uint64 {
	a.stack = append(a.stack[:0], addr)
	if addr == lbr.External || len(later) == 0 {
		return a.stack
	}
	key := skid{addr: addr}
	copy(key.frames[:], later)
	r, isKnown := a.known[key]
	if !isKnown {
		if len(a.known) == maxKnown {
			clear(a.known)
		}
		r = a.findRepair(addr, later[:min(len(later), len(key.frames))])
		a.known[key] = r
	}
	if r.returnAddr != 0 {
		a.stack = append(a.stack, r.returnAddr)
	}
	if r.drop != dropAll {
		a.stack = append(a.stack, later[r.drop:]...)
	}
	return a.stack
}

func (a *Aligner) findRepair(addr uint64, frames []uint64) repair {
	// The function is still on the stack, perhaps under some that it has called.
	for i, frame := range frames {
		if i > 0 {
			frame, _ = a.file.CallBefore(frame)
		}
		if a.inOneFunction(addr, frame) {
			return repair{drop: i + 1}
		}
	}
	// It has jumped to another, or has called one without a frame, which hides it.
	if len(frames) > 1 {
		if call, ok := a.file.CallBefore(frames[1]); ok && a.callsFunctionOf(call, addr) {
			return repair{drop: 1}
		}
	}
	// It has returned.
	if returnAddr, ok := a.returnBefore(frames[0], addr); ok {
		return repair{drop: 1, returnAddr: returnAddr}
	}
	return repair{drop: dropAll}
}

// returnBefore returns the end of the last call before an address, if that call
// is of the function that holds callee.
func (a *Aligner) returnBefore(addr, callee uint64) (uint64, bool) {
	for returnAddr := addr; addr-returnAddr <= maxRun && returnAddr > lbr.External; returnAddr-- {
		if call, ok := a.file.CallBefore(returnAddr); ok {
			return returnAddr, a.inOneFunction(call, addr) && a.callsFunctionOf(call, callee)
		}
	}
	return 0, false
}

func (a *Aligner) callsFunctionOf(call, addr uint64) bool {
	inst, _ := a.file.InstAt(call)
	return inst.Kind == elfload.Call && a.inOneFunction(addr, inst.Target)
}

// inOneFunction reports whether the second address is code of the first one's function.
func (a *Aligner) inOneFunction(first, second uint64) bool {
	if !a.file.IsInstruction(second) || a.file.IsStub(second) {
		return false
	}
	// The other way round, a tail call at first would make the two one function.
	return a.file.SameFunction(first, second) && a.file.SameFunction(second, first)
}
