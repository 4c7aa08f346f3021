// Package callsite finds the first argument of an AArch64 system call that has ended.
//
// The call's result has replaced that argument in x0. But the instructions just before
// the call often copy it there from a register or a stack slot that still has it, as
// in Go and in most wrappers of glibc 2.36.
package callsite

import (
	"encoding/binary"
	"io"
)

const (
	instSize = 4
	// maxDistance is how many instructions before the call are looked at.
	maxDistance = 12
	// register31 is the zero register or the stack pointer, depending on the instruction.
	register31 = 31
)

// Registers are those of a thread that stands just after a system call.
type Registers struct {
	X      [31]uint64
	SP, PC uint64
}

// FirstArgument returns what x0 held when the call began. It reports false unless
// nothing but moves and loads from the stack lies between the call and the
// instruction that set x0, and that instruction's source is intact.
//
// It cannot see a jump to one of the instructions between, so the caller should check
// that the value makes sense.
func FirstArgument(regs *Registers, memory io.ReaderAt) (argument uint64, ok bool) {
	// Bit n is set if xn has been written since the instruction that is looked at.
	overwritten := uint32(1)
	call := regs.PC - instSize
	for distance := uint64(1); distance <= maxDistance; distance++ {
		word, ok := read(memory, call-distance*instSize, instSize)
		m := decode(uint32(word))
		switch {
		case !ok || m.kind == other:
			return 0, false
		case m.destination != 0:
			overwritten |= 1 << m.destination
		case m.kind == fromStack:
			return read(memory, regs.SP+m.offset, 8)
		case m.kind == fromRegister && overwritten>>m.source&1 == 0:
			return regs.X[m.source], true
		default:
			return 0, false
		}
	}
	return 0, false
}

// A move is an instruction that writes one general register, and nothing else.
type move struct {
	kind        moveKind
	destination uint32
	source      uint32 // if the kind is fromRegister
	offset      uint64 // from the stack pointer, if the kind is fromStack
}

type moveKind uint8

const (
	other        moveKind = iota // it is no move
	fromRegister                 // all 64 bits of a general register
	fromStack                    // 8 bytes at the stack pointer
	unfollowed                   // a constant, or a part of a register
)

func decode(word uint32) move {
	m := move{destination: word & 31}
	source := word >> 16 & 31
	switch {
	case word&0xffe0ffe0 == 0xaa0003e0 && source != register31: // mov xd, xm
		m.kind = fromRegister
		m.source = source
	case word&0xffc003e0 == 0xf94003e0: // ldr xd, [sp, #offset]
		m.kind = fromStack
		m.offset = uint64(word>>10&0xfff) * 8
	case word&0x7fe0ffe0 == 0x2a0003e0, // mov wd, wm, and mov xd, xzr
		word&0x7f800000 == 0x52800000, // movz
		word&0xfffffc00 == 0x93407c00: // sxtw
		m.kind = unfollowed
	}
	return m
}

// read returns the integer of 4 or 8 bytes at addr.
func read(memory io.ReaderAt, addr uint64, size int) (value uint64, ok bool) {
	var bytes [8]byte
	n, _ := memory.ReadAt(bytes[:size], int64(addr))
	return binary.LittleEndian.Uint64(bytes[:]), n == size
}
