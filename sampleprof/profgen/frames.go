package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// A frameStyle is what the numbers in a recording's call stacks are.
type frameStyle uint8

const (
	undecided       frameStyle = iota // text, before its first call stack
	returnAddresses                   // as the kernel records them
	fileOffsets                       // as perf 6.1 prints them
	insideCalls                       // as pprof has them: at or just before the return address
)

// nowhere replaces a frame that is in no known mapping.
const nowhere = 0

// vote returns by how many frames s reads better as file offsets than as
// addresses. Both readings of one number can fall in a large executable. Every
// perf prints addresses for anonymous memory, so that says nothing; and if text
// was moved onto huge pages, a target's own code may be such memory.
func (v *view) vote(s *perf.Sample, movedText bool) int {
	votes := 0
	for i, frame := range s.Stack {
		if m, mapped := v.user.Find(mmap.Addr(frame)); mapped {
			ours := v.find(frame).claim != nil
			if !m.IsAnonymous() && (!ours || !movedText) && v.plausible(frame, i == 0) {
				votes--
			}
			if !ours {
				continue
			}
		}
		if slices.ContainsFunc(v.codeMappings(), func(m mmap.Mapping) bool {
			addr, ok := addressOf(m, frame)
			return ok && m.Base() != 0 && v.plausible(addr, i == 0)
		}) {
			votes++
		}
	}
	return votes
}

// plausible reports whether addr can be a frame, as far as the targets tell.
func (v *view) plausible(addr uint64, leaf bool) bool {
	_, w, afterCall := v.callBefore(addr)
	return w.claim == nil || afterCall || leaf && w.claim.target.bin.IsInstruction(addr+w.delta)
}

// addressOf returns where m has the byte at a file offset.
func addressOf(m mmap.Mapping, offset uint64) (uint64, bool) {
	return uint64(m.Base()) + offset, offset-uint64(m.Offset) < m.Size
}

// restoreFrames turns s's call stack into runtime addresses of the usual kind.
func (v *view) restoreFrames(s *perf.Sample, style frameStyle) {
	switch {
	case len(s.Stack) == 0:
	case style == fileOffsets:
		// From the outside in, since a leaf may be told by its caller.
		leaf := len(s.Stack) - userFrames(s.Stack)
		for i := len(s.Stack) - 1; i >= leaf; i-- {
			s.Stack[i] = v.fromOffset(s, i, i == leaf)
		}
		s.IP = s.Stack[0]
	case style == insideCalls:
		for i := 1; i < len(s.Stack); i++ {
			s.Stack[i] = v.endOfCall(s.Stack[i])
		}
	}
}

func (v *view) fromOffset(s *perf.Sample, i int, leaf bool) uint64 {
	offset := s.Stack[i]
	var room [8]uint64
	candidates, named := room[:0], i < len(s.StackFiles) && s.StackFiles[i] != ""
	for _, m := range v.codeMappings() {
		if addr, ok := addressOf(m, offset); ok && (!named || sameName(m, s.StackFiles[i])) {
			candidates = append(candidates, addr)
		}
	}
	if len(candidates) == 0 {
		return offset // frames in the kernel and in anonymous memory are addresses all the same
	}
	if leaf && len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(addr uint64) bool { return !v.plausible(addr, true) })
	}
	if len(candidates) == 1 && (named || leaf) {
		return candidates[0]
	}
	for _, addr := range candidates {
		if _, _, afterCall := v.callBefore(addr); !leaf && afterCall || leaf && v.isLeaf(addr, s.Stack[i+1:], s.Branches) {
			return addr
		}
	}
	return nowhere
}

func sameName(m mmap.Mapping, printed string) bool {
	return m.Path == printed || m.Path == linkPath || m.BaseName() == mmap.Mapping{Path: printed}.BaseName()
}

// isLeaf tells which of several files a nameless leaf is in: that of the newest
// branch, or else the target whose call, in the next frame, stays inside it.
func (v *view) isLeaf(addr uint64, callers []uint64, branches []lbr.Branch) bool {
	w := v.find(addr)
	if len(branches) > 0 {
		return w.file == v.find(branches[0].To).file
	}
	if w.claim == nil || len(callers) == 0 {
		return false
	}
	call, caller, ok := v.callBefore(callers[0])
	bin := w.claim.target.bin
	inst, _ := bin.InstAt(call)
	return ok && caller.claim == w.claim && bin.IsInstruction(addr+w.delta) &&
		(inst.Kind == elfload.IndirectCall || !bin.IsStub(inst.Target) && bin.SameFunction(inst.Target, addr+w.delta))
}

// endOfCall returns the return address of the target's call that holds addr,
// or else addr.
func (v *view) endOfCall(addr uint64) uint64 {
	const longestCall = 15
	for end := addr; end <= addr+longestCall; end++ {
		call, w, ok := v.callBefore(end)
		if w.claim == nil {
			break
		}
		if ok && call <= addr+w.delta {
			return end
		}
	}
	return addr
}

// stackFromCalls gives s the call stack that perf record --call-graph lbr keeps
// in the branch stack, as the calls that have not returned.
func (v *view) stackFromCalls(s *perf.Sample) {
	s.Stack = append(s.Stack[:0], s.IP)
	for _, call := range s.Branches {
		s.Stack = append(s.Stack, v.endOfCall(call.From+1))
	}
}

// userFrames returns how many of a stack's frames are not the kernel's. Below
// those comes the interrupted address, which is a leaf and no return address.
func userFrames(stack []uint64) int {
	return len(stack) - max(slices.IndexFunc(stack, func(frame uint64) bool { return frame < 1<<63 }), 0)
}
