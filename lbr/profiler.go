package lbr

import (
	"encoding/binary"
	"io"

	"github.com/pgokit/pgokit/internal/arch"
)

// Translate replaces the runtime addresses in s's slices with virtual
// addresses of the binary, in place, and returns s. An address for which vaddr
// is false becomes [External]. The method value translator.Vaddr of package
// mmap is such a function.
func Translate[Addr, Vaddr ~uint64](s Sample, vaddr func(Addr) (Vaddr, bool)) Sample {
	translate := func(addr uint64) uint64 {
		if v, ok := vaddr(Addr(addr)); ok {
			return uint64(v)
		}
		return External
	}
	for i, b := range s.Branches {
		s.Branches[i] = Branch{translate(b.From), translate(b.To)}
	}
	for i, addr := range s.Stack {
		s.Stack[i] = translate(addr)
	}
	return s
}

// Taken reports whether a [Sample] needs a branch between two instructions
// that ran one after the other. It lets a profiler that sees every instruction,
// by single steps or in an emulator, make branch stacks.
//
// A step into or out of the binary is a branch, and one within external code is
// none. Neither is an instruction that repeats itself, unless code is an
// [Outline] that knows it for a branch. A step to the next instruction is a
// branch only if [Code.FallsThrough] is false, as it is for a call.
func Taken(code Code, from, to uint64) bool {
	if fromIn, toIn := isInternal(code, from), isInternal(code, to); !fromIn || !toIn {
		return fromIn || toIn
	}
	outline, knows := code.(Outline)
	if from == to {
		return knows && outline.IsBranch(from)
	}
	if to-from > arch.MaxInstSize || !code.FallsThrough(from, to) {
		return true
	}
	for addr := from + 1; addr < to; addr++ {
		if code.IsInstruction(addr) {
			// Only a branch skips an instruction; x86's lock prefix seems to.
			return !knows || outline.IsBranch(from)
		}
	}
	return false
}

// AppendStack appends a stopped thread's call stack to dst, as [Sample.Stack]
// has it before [Translate]: pc, and then the return addresses along the chain
// of frame pointers that begins at fp, which is rbp on x86-64 and x29 on
// AArch64. The thread's memory, such as /proc/PID/mem, is read from mem.
//
// The stack ends after 1,024 callers, or at a frame that cannot be read, is not
// aligned, or is not above the one before: code without frame pointers has
// anything in fp. Return addresses are cut to 48 bits, which removes the
// signatures of pointer authentication.
func AppendStack(dst []uint64, mem io.ReaderAt, pc, fp uint64) []uint64 {
	const maxCallers = 1024
	layout := arch.CommonFrame()
	dst = append(dst, pc)
	record := make([]byte, layout.Size)
	for range maxCallers {
		if fp == 0 || arch.IsKernel(fp) || fp%uint64(layout.Align) != 0 {
			break
		}
		if n, _ := mem.ReadAt(record, int64(fp)); n < len(record) {
			break
		}
		returnAddr := binary.LittleEndian.Uint64(record[layout.ReturnOffset:])
		dst = append(dst, returnAddr&layout.ReturnMask)
		callerFP := binary.LittleEndian.Uint64(record[layout.CallerOffset:])
		if callerFP <= fp {
			break
		}
		fp = callerFP
	}
	return dst
}
