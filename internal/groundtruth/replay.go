package groundtruth

import (
	"slices"

	"github.com/pgokit/pgokit/lbr"
)

// A Hop is a taken branch, and the truth about it.
type Hop struct {
	// Recorded is the branch as a profiler gives it to lbr, and Counted the
	// same with stubs as external.
	Recorded, Counted lbr.Branch
	// IsReturn is set if the source is a return instruction.
	IsReturn bool
	// Abrupt is set for a longjmp, the end of a throw, and the entry into and
	// return from a signal handler: a sample cannot tell what came before.
	Abrupt bool
	// Unclear is set for a tail call out of a function that external code had
	// entered by a tail call. A sample cannot tell that from a callback's.
	Unclear bool
	// Callers are the calls that led to the source, outermost first. One in
	// external code is [lbr.External], and so is a signal.
	Callers []uint64
	// Stack is the whole call stack at the target, as in [lbr.Sample], and Walk
	// what frame pointers show of it. Both are nil in the kernel.
	Stack, Walk []uint64
}

// A frame is a call or a signal that has not ended.
type frame struct {
	call, returnAddr uint64 // 0 for a signal
	sp, fp           uint64 // at the callee's entry
	reentered        bool   // by a tail call from external code
}

// Replay returns the taken branches, oldest first. With kernel set, each system
// call is a branch out and one back in, as hardware records it. Otherwise it is
// a branch only where a signal changes the course, as single steps show it.
func (t *Trace) Replay(kernel bool) []Hop {
	var hops []Hop
	shadow := shadowStack{Trace: t}
	for i, to := range t.blocks[1:] {
		from := t.blocks[i]
		viaKernel := kernel && from.kind == syscall
		if !taken(from, to) && !viaKernel {
			continue
		}
		hop := Hop{IsReturn: from.kind == ret, Callers: shadow.callers()}
		hop.Abrupt = shadow.follow(from, to)
		source := t.recorded(from.last)
		if n := len(shadow.frames); n > 0 && from.kind == jump && !hop.Abrupt {
			top, target := &shadow.frames[n-1], t.counted(t.recorded(to.start))
			hop.Unclear = top.reentered && target == lbr.External
			if source == lbr.External && target != lbr.External {
				top.reentered = true
			}
		}
		if viaKernel {
			hops = append(hops, t.between(hop, source, lbr.External))
			source = lbr.External
		}
		hop.Stack, hop.Walk = shadow.stacks(to)
		hops = append(hops, t.between(hop, source, t.recorded(to.start)))
	}
	return hops
}

// Steps calls f for each instruction at the end of a block, with the next that
// ran, both as recorded, and whether a branch was taken between them.
func (t *Trace) Steps(f func(from, to uint64, taken bool)) {
	for i, to := range t.blocks[1:] {
		f(t.recorded(t.blocks[i].last), t.recorded(to.start), taken(t.blocks[i], to))
	}
}

func taken(from, to block) bool {
	if from.kind == condJump || from.kind == syscall {
		return to.start != from.next
	}
	return from.kind != plain
}

func (t *Trace) between(hop Hop, from, to uint64) Hop {
	hop.Recorded = lbr.Branch{From: from, To: to}
	hop.Counted = lbr.Branch{From: t.counted(from), To: t.counted(to)}
	return hop
}

// A shadowStack is the frames of a run, outermost first.
type shadowStack struct {
	*Trace
	frames []frame
}

// follow applies a branch, and reports whether it is abrupt.
func (s *shadowStack) follow(from, to block) bool {
	switch {
	case from.kind == call:
		s.frames = append(s.frames, frame{call: from.last, returnAddr: from.next, sp: to.sp, fp: to.fp})
		return false
	case from.kind == syscall && to.start == from.next:
		return false
	case from.kind == syscall && to.sp < from.sp:
		s.frames = append(s.frames, frame{sp: from.sp - 1}) // until the interrupted code goes on
		return true
	}
	all := s.frames
	for len(s.frames) > 0 && s.hasLeft(s.frames[len(s.frames)-1], from, to) {
		s.frames = s.frames[:len(s.frames)-1]
	}
	left := all[len(s.frames):]
	isPlainReturn := len(left) == 1 && from.kind == ret && to.start == left[0].returnAddr
	return len(left) > 0 && !isPlainReturn
}

// hasLeft reports whether a frame is gone after a branch.
func (s *shadowStack) hasLeft(f frame, from, to block) bool {
	if to.sp != f.sp || s.program.callPushes {
		return to.sp > f.sp
	}
	if from.kind != jump {
		return from.kind == ret
	}
	// AArch64's call moves no stack pointer. A jump is then the end of a frame
	// if it leads from another function into the middle of the caller.
	caller, target := s.program.funcAt(f.call-s.bias), to.start-s.bias
	intoMiddle := target > caller.Value && target-caller.Value < caller.Size
	fromElsewhere := from.last-s.bias-caller.Value >= caller.Size
	return intoMiddle && fromElsewhere
}

func (s *shadowStack) callers() []uint64 {
	calls := make([]uint64, len(s.frames))
	for i, f := range s.frames {
		calls[i] = s.counted(s.recorded(f.call))
	}
	return calls
}

// stacks returns the call stack at the start of a block, and what frame
// pointers show. Where the trace has no memory to walk, they show the return
// address of each function that has set a frame pointer of its own.
func (s *shadowStack) stacks(at block) (stack, walk []uint64) {
	stack = []uint64{s.recorded(at.start)}
	walk = []uint64{s.recorded(at.start)}
	fp := at.fp
	for _, f := range slices.Backward(s.frames) {
		stack = append(stack, s.recorded(f.returnAddr))
		if fp != f.fp {
			walk = append(walk, s.recorded(f.returnAddr))
		}
		fp = f.fp
	}
	if at.walk != nil {
		walk = walk[:0]
		for _, addr := range at.walk {
			walk = append(walk, s.recorded(addr))
		}
	}
	return stack, walk
}
