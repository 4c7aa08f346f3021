package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
)

// SetsFramePointer reports whether an instruction that points the frame pointer
// into the stack begins at vaddr, such as "mov %rsp,%rbp" or "add x29, sp, #16".
// A function that keeps a frame pointer has one in its prologue.
func (f *File) SetsFramePointer(vaddr uint64) bool {
	mark := f.markAt(vaddr)
	if mark == 0 {
		return false
	}
	s := f.codeAt(vaddr)
	sets, err := f.indexOfMarked(s).SetsFramePointer(vaddr-s.Start, mark)
	return f.ok(err) && sets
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
