package elfload

import (
	"iter"

	"github.com/pgokit/pgokit/elfload/internal/inst"
	"github.com/pgokit/pgokit/internal/arch"
)

// An InstKind says how an instruction moves control. Values may be added.
type InstKind int

// The kinds of instruction. System calls and traps are Plain.
const (
	Plain        InstKind = iota // goes on to the next instruction
	Call                         // calls its Target
	IndirectCall                 // calls through a register or memory
	Return                       // returns from a call or an interrupt
	Jump                         // always goes to its Target
	IndirectJump                 // always jumps, through a register or memory
	CondJump                     // goes to its Target, or on
)

// String returns the kind in words, such as "indirect call".
func (k InstKind) String() string {
	return enumString(k, "InstKind",
		"plain", "call", "indirect call", "return", "jump", "indirect jump", "conditional jump")
}

// An Inst is a machine instruction. Insts are comparable.
//
// The boundaries are those of llvm-objdump: decoding starts afresh at each
// symbol, and x86's lock prefix is an instruction of its own. The stubs in .plt
// and its like count as outside the binary, and hold no instructions.
type Inst struct {
	_    struct{}
	Addr uint64
	Size int // in bytes
	Kind InstKind
	// Target is where a Call, Jump or CondJump goes, and otherwise 0.
	Target uint64
}

// readInstMarks returns the marks from vaddr, which is in s, to the end of their page.
func (f *File) readInstMarks(s *codeSection, vaddr uint64) ([]inst.Mark, error) {
	index, err := f.instIndex(s)
	if err != nil {
		return nil, err
	}
	return index.Marks(vaddr - s.Start)
}

// markAt returns the mark at vaddr, which is 0 if no instruction begins there.
func (f *File) markAt(vaddr uint64) inst.Mark {
	s := f.codeAt(vaddr)
	if s == nil {
		return 0
	}
	marks, err := f.readInstMarks(s, vaddr)
	if !f.ok(err) {
		return 0
	}
	return marks[0]
}

// indexOfMarked returns the index of a section in which a mark has been found.
func (f *File) indexOfMarked(s *codeSection) *inst.Index {
	index, _ := f.instIndex(s) // It was made to find the mark, and is kept.
	return index
}

func (f *File) kindAt(vaddr uint64) InstKind { return InstKind(f.markAt(vaddr).Kind()) }

// makeInst returns the instruction of a mark.
func (f *File) makeInst(s *codeSection, vaddr uint64, mark inst.Mark) (_ Inst, ok bool) {
	i := Inst{Addr: vaddr, Size: int(mark.Size()), Kind: InstKind(mark.Kind())}
	if mark.Kind().IsDirect() {
		target, err := f.indexOfMarked(s).Target(vaddr-s.Start, vaddr, mark)
		if !f.ok(err) {
			return Inst{}, false
		}
		i.Target = target
	}
	return i, true
}

// InstAt returns the instruction that begins at vaddr.
func (f *File) InstAt(vaddr uint64) (Inst, bool) {
	mark := f.markAt(vaddr)
	if mark == 0 {
		return Inst{}, false
	}
	return f.makeInst(f.codeAt(vaddr), vaddr, mark)
}

// Insts returns the instructions with start <= Addr < end, by address.
func (f *File) Insts(start, end uint64) iter.Seq[Inst] {
	return func(yield func(Inst) bool) {
		for _, s := range f.codeFrom(start) {
			if s.Start >= end {
				return
			}
			if !f.yieldInsts(s, max(start, s.Start), min(end, s.End), yield) {
				return
			}
		}
	}
}

func (f *File) yieldInsts(s *codeSection, vaddr, end uint64, yield func(Inst) bool) bool {
	for vaddr < end {
		marks, err := f.readInstMarks(s, vaddr)
		if !f.ok(err) {
			return false
		}
		for _, mark := range marks[:min(uint64(len(marks)), end-vaddr)] {
			if mark != 0 {
				if i, ok := f.makeInst(s, vaddr, mark); !ok || !yield(i) {
					return false
				}
			}
			vaddr++
		}
	}
	return true
}

// InstText returns the assembly text of the instruction at i.Addr in GNU
// syntax, or "" if none begins there. An instruction whose name is not known
// is spelled as data. The text is for people, and may change.
func (f *File) InstText(i Inst) string {
	mark := f.markAt(i.Addr)
	if mark == 0 {
		return ""
	}
	s := f.codeAt(i.Addr)
	text, err := f.indexOfMarked(s).Text(i.Addr-s.Start, i.Addr, mark)
	f.ok(err)
	return text
}

// IsInstruction reports whether an instruction begins at vaddr.
func (f *File) IsInstruction(vaddr uint64) bool { return f.markAt(vaddr) != 0 }

// IsBranch reports whether a call, a return or a jump of any kind begins at vaddr.
func (f *File) IsBranch(vaddr uint64) bool { return f.kindAt(vaddr) != Plain }

// IsCall reports whether a direct or indirect call begins at vaddr.
func (f *File) IsCall(vaddr uint64) bool { return isCall(f.markAt(vaddr)) }

func isCall(mark inst.Mark) bool { return mark.Kind() == arch.Call || mark.Kind() == arch.IndirectCall }

// IsReturn reports whether a return begins at vaddr.
func (f *File) IsReturn(vaddr uint64) bool { return f.kindAt(vaddr) == Return }

// CallBefore returns the address of the call that ends at returnAddr, if the
// instruction that ends there is one.
func (f *File) CallBefore(returnAddr uint64) (call uint64, ok bool) {
	call, mark := f.markBefore(returnAddr)
	if !isCall(mark) {
		return 0, false
	}
	return call, true
}

// markBefore returns the address and the mark of the instruction that ends at
// end. The mark is 0 if none does.
func (f *File) markBefore(end uint64) (uint64, inst.Mark) {
	for size := uint64(1); size <= min(uint64(f.binary.Arch.MaxInstSize), end); size++ {
		mark := f.markAt(end - size)
		if mark.Size() == size {
			return end - size, mark
		}
		if mark != 0 {
			break
		}
	}
	return 0, 0
}

// FallsThrough reports whether control can run from start to end with no
// branch taken: start <= end, both lie in one section of code, and no call,
// return or direct unconditional jump begins in [start, end). It decodes no
// further than the first that does. An indirect jump may lead to the next
// instruction, as a switch's often does, and single-stepping profilers see no
// branch then.
func (f *File) FallsThrough(start, end uint64) bool {
	s := f.codeAt(start)
	if s == nil || end < start || end >= s.End {
		return false
	}
	for start < end {
		marks, err := f.readInstMarks(s, start)
		if !f.ok(err) {
			return false
		}
		marks = marks[:min(uint64(len(marks)), end-start)]
		for _, mark := range marks {
			kind := mark.Kind()
			mayGoOn := kind == arch.Plain || kind == arch.CondJump || kind == arch.IndirectJump
			if !mayGoOn {
				return false
			}
		}
		start += uint64(len(marks))
	}
	return true
}
