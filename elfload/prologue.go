package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/inst"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
)

// SetsFramePointer reports whether the instruction at vaddr points the frame pointer into
// the stack, as "mov %rsp,%rbp" and "add x29, sp, #16" do. A function that keeps a frame
// pointer has such an instruction in its prologue.
func (f *File) SetsFramePointer(vaddr uint64) bool {
	return f.askIndex(vaddr, (*inst.Index).SetsFramePointer)
}

// RestoresFramePointer reports whether the instruction at vaddr loads the frame pointer
// from the stack, as "pop %rbp" and "ldp x29, x30, [sp], #16" do. After it, a function that
// keeps a frame pointer runs without its frame.
func (f *File) RestoresFramePointer(vaddr uint64) bool {
	return f.askIndex(vaddr, (*inst.Index).RestoresFramePointer)
}

// askIndex asks a question about the instruction at vaddr, if one begins there.
func (f *File) askIndex(vaddr uint64, question func(*inst.Index, uint64, inst.Mark) (bool, error)) bool {
	mark := f.markAt(vaddr)
	if mark == 0 {
		return false
	}
	s := f.codeAt(vaddr)
	answer, err := question(f.indexOfMarked(s), vaddr-s.Start, mark)
	return f.ok(err) && answer
}

// InPrologueOrEpilogue reports whether a function may be without its frame at
// vaddr, by llvm-profgen's rule: at the first two instructions of any of its
// spans, at a return, and just before one. Without debug information, the
// spans are those of [File.IsEntry].
func (f *File) InPrologueOrEpilogue(vaddr uint64) bool {
	this := f.markAt(vaddr)
	if this == 0 {
		return false
	}
	if f.IsReturn(vaddr) || f.IsReturn(vaddr+this.Size()) {
		return true
	}
	isFirstOrSecond := func(start uint64) bool { return start == vaddr || start+f.markAt(start).Size() == vaddr }
	fn, err := f.FuncAt(vaddr)
	if err == nil {
		err = f.checkDebugInfo()
	}
	if err == nil {
		return fn != nil && slices.ContainsFunc(fn.Spans, func(s Span) bool { return isFirstOrSecond(s.Start) })
	}
	// Debug information that is missing or faulty is done without. After a
	// failed read, it is not known to be either.
	if lazy.IsTransient(err) {
		f.keepError(err)
		return false
	}
	for back := range min(uint64(f.binary.Arch.MaxInstSize), vaddr) + 1 {
		if isFirstOrSecond(vaddr-back) && f.IsEntry(vaddr-back) {
			return true
		}
	}
	return false
}
