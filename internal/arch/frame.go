package arch

import "encoding/binary"

// setsFramePointerX86 knows the instructions that compute rbp from rsp: MOV,
// LEA without an index, and the rare ADD, CMOV and XCHG.
func setsFramePointerX86(code []byte) bool {
	const (
		rexW = 0x48 // 64-bit operands, none of which is r8 or above

		// The ModRM bytes that name both registers.
		regRSPAndRBP = 0xe5 // for an opcode that writes its r/m operand
		regRBPAndRSP = 0xec // for an opcode that writes its reg operand

		regRBPAndSIB = 0x2c // a ModRM byte without its mod field
		onlyRSP      = 0x24 // a SIB byte without its scale
	)
	if len(code) < 3 || code[0] != rexW {
		return false
	}
	switch opcode, modRM := code[1], code[2]; opcode {
	case 0x89, 0x01: // MOV, ADD
		return modRM == regRSPAndRBP
	case 0x8b, 0x03: // MOV, ADD
		return modRM == regRBPAndRSP
	case 0x87: // XCHG
		return modRM == regRSPAndRBP || modRM == regRBPAndRSP
	case 0x8d: // LEA
		return len(code) > 3 && modRM&0x3f == regRBPAndSIB && code[3]&0x3f == onlyRSP
	case 0x0f:
		isCMOV := code[2]&0xf0 == 0x40
		return isCMOV && len(code) > 3 && code[3] == regRBPAndRSP
	}
	return false
}

// The numbers of x29 and sp in an instruction.
const arm64FramePointer, arm64StackPointer = 29, 31

// setsFramePointerARM64 knows ADD and SUB from sp into x29. "mov x29, sp" is
// an ADD of zero.
func setsFramePointerARM64(code []byte) bool {
	if len(code) < arm64Size {
		return false
	}
	w := binary.LittleEndian.Uint32(code)
	destination, source := w&31, w>>5&31
	// In the other forms of ADD and SUB, register 31 is zero rather than sp.
	withImmediate := w&0x9f800000 == 0x91000000
	withExtendedRegister := w&0x9fe00000 == 0x8b200000
	return (withImmediate || withExtendedRegister) && destination == arm64FramePointer && source == arm64StackPointer
}

// restoresFramePointerX86 knows "pop %rbp" and LEAVE.
func restoresFramePointerX86(code []byte) bool {
	const popRBP, leave = 0x5d, 0xc9
	return len(code) == 1 && (code[0] == popRBP || code[0] == leave)
}

// restoresFramePointerARM64 knows LDP and LDR of x29 from an offset to sp, with or
// without writing back.
func restoresFramePointerARM64(code []byte) bool {
	if len(code) < arm64Size {
		return false
	}
	w := binary.LittleEndian.Uint32(code)
	first, base := w&31, w>>5&31
	isPair := w&0xfe400000 == 0xa8400000
	isSingle := w&0xffc00000 == 0xf9400000 || w&0xffe00000 == 0xf8400000
	return (isPair || isSingle) && first == arm64FramePointer && base == arm64StackPointer
}
