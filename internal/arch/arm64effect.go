package arch

import (
	"encoding/binary"
	"math/bits"
)

const (
	arm64SP Reg = 32
	// arm64CallerSaved has x0 to x18, and x30.
	arm64CallerSaved RegSet = (1<<19 - 1 | 1<<30) << 1
)

// An a64 is an AArch64 instruction.
type a64 uint32

func (w a64) field(low, width uint32) uint32 { return uint32(w) >> low & (1<<width - 1) }

func (w a64) bit(n uint32) bool { return w>>n&1 != 0 }

// regOrSP returns the register in a field where 31 means the stack pointer.
func (w a64) regOrSP(low uint32) Reg { return Reg(w.field(low, 5)) + 1 }

// reg returns the register in a field where 31 means zero.
func (w a64) reg(low uint32) Reg { return w.regOrSP(low) % arm64SP }

// size returns the number of bytes in the operands of an arithmetic instruction.
func (w a64) size() uint8 { return 4 << w.field(31, 1) }

// The low bits of the fields that name registers.
const (
	fieldRd  = 0 // also Rt, which is loaded or stored
	fieldRn  = 5
	fieldRt2 = 10
	fieldRm  = 16 // also Rs
)

func effectARM64(code []byte, vaddr uint64) Effect {
	if len(code) < arm64Size {
		return Effect{}
	}
	switch w := a64(binary.LittleEndian.Uint32(code)); {
	case w&0xffff0000 == 0: // UDF
		return Effect{Op: Trap}
	case w&0x1c000000 == 0x10000000:
		return w.immediateEffect(vaddr)
	case w&0x1c000000 == 0x14000000:
		return w.branchEffect()
	case w&0x0a000000 == 0x08000000:
		return w.memoryEffect()
	case w&0x0e000000 == 0x0a000000:
		return w.registerEffect()
	case w&0x0e000000 == 0x0e000000:
		return w.floatEffect()
	}
	return Effect{} // SVE and SME, whose few results in general registers are left out
}

// overwrite returns the effect of setting r to something that is not followed.
func overwrite(r Reg, keepsFlags bool) Effect { return Effect{Writes: r.Set(), KeepsFlags: keepsFlags} }

// immediateEffect is for the group "data processing, immediate".
func (w a64) immediateEffect(vaddr uint64) Effect {
	rd := w.reg(fieldRd)
	switch {
	case w&0x1f000000 == 0x10000000: // ADR, ADRP
		offset := signExtend(uint64(w.field(5, 19)<<2|w.field(29, 2)), 21)
		if w.bit(31) {
			const pageBits = 12
			vaddr &^= lowBits(pageBits)
			offset <<= pageBits
		}
		return move(rd, Operand{Offset: vaddr + offset, IsAddress: true})
	case w&0x1f800000 == 0x11000000: // ADD, ADDS, SUB, SUBS
		constant := uint64(w.field(10, 12)) << (12 * w.field(22, 1))
		subtracts, setsFlags := w.bit(30), w.bit(29)
		switch {
		case subtracts && setsFlags:
			source := register(w.regOrSP(fieldRn), w.size())
			return Effect{Op: Compare, Operand: source, Constant: constant, Writes: rd.Set()}
		case setsFlags:
			return overwrite(rd, false)
		case subtracts:
			constant = -constant
		}
		return move(w.regOrSP(fieldRd), Operand{Base: w.regOrSP(fieldRn), Offset: constant})
	case w&0x7f800000 == 0x12000000: // AND
		return w.andEffect()
	case w&0x7f800000 == 0x72000000: // ANDS
		return overwrite(rd, false)
	case w&0x3f800000 == 0x13000000: // SBFM, UBFM
		return w.bitfieldEffect()
	}
	return overwrite(rd, true)
}

// andEffect knows the masks that are one run of ones.
func (w a64) andEffect() Effect {
	rd := w.regOrSP(fieldRd)
	rotation, ones := w.field(16, 6), w.field(10, 6)+1
	var mask uint64
	switch {
	case w.bit(22):
		mask = bits.RotateLeft64(lowBits(ones), -int(rotation))
	case !w.bit(31) && ones < 32:
		mask = uint64(bits.RotateLeft32(uint32(lowBits(ones)), -int(rotation)))
	default:
		return overwrite(rd, true)
	}
	source := register(w.reg(fieldRn), w.size())
	return Effect{Op: Mask, Reg: rd, Operand: source, Constant: mask, Writes: rd.Set(), KeepsFlags: true}
}

func (w a64) bitfieldEffect() Effect {
	rd := w.reg(fieldRd)
	rotation, top := w.field(16, 6), w.field(10, 6)
	source := register(w.reg(fieldRn), w.size())
	source.Signed = !w.bit(30)
	switch {
	case top < rotation: // LSL, SBFIZ, UBFIZ
		source.Shift = (8*w.size() - uint8(rotation)) & 63
		return move(rd, source)
	case rotation == 0 && (top == 7 || top == 15 || top == 31): // SXTB, UXTB and their like
		source.Size = uint8(top+1) / 8
		return move(rd, source)
	case !source.Signed: // LSR, UBFX: a mask of something that is not followed
		return Effect{Op: Mask, Reg: rd, Constant: lowBits(top - rotation + 1), Writes: rd.Set(), KeepsFlags: true}
	}
	return overwrite(rd, true)
}

var arm64Conditions = [16]Op{2: IfAboveOrEqual, 3: IfBelow, 8: IfAbove, 9: IfBelowOrEqual}

// branchEffect is for the group "branches, exception generating and system".
func (w a64) branchEffect() Effect {
	const debugTrap = 0xd43e0000 // BRK #0xf000, after which a debugger goes on
	switch {
	case w == 0xd503201f:
		return Effect{Op: Nop, KeepsFlags: true}
	case w&0xffe0001f == 0xd4200000 && w != debugTrap: // BRK
		return Effect{Op: Trap}
	case w&0xffe0001f == 0xd4000001: // SVC
		return overwrite(1, false)
	case w&0xff000000 == 0x54000000: // B.cond, BC.cond
		return Effect{Op: arm64Conditions[w.field(0, 4)], KeepsFlags: true}
	case w&0xfedf0000 == 0xd61f0000: // BR, BLR, with or without authentication
		return Effect{Op: Branch, Operand: register(w.reg(fieldRn), 8)}
	case w&0xffe00000 == 0xd5200000: // MRS, SYSL
		return overwrite(w.reg(fieldRd), true)
	}
	isSystem := w&0xff000000 == 0xd5000000
	return Effect{KeepsFlags: !isSystem}
}

// registerEffect is for the group "data processing, register".
func (w a64) registerEffect() Effect {
	rd := w.reg(fieldRd)
	source := register(w.reg(fieldRm), w.size())
	switch {
	case w&0x7fe0ffe0 == 0x2a0003e0: // MOV
		return move(rd, source)
	case w&0x7fe00000 == 0x0b000000: // ADD with LSL
		source.Base = w.reg(fieldRn)
		source.Shift = uint8(w.field(10, 6))
		return move(rd, source)
	case w&0x7fe00000 == 0x0b200000: // ADD with an extension
		source.Base = w.regOrSP(fieldRn)
		source.Shift = uint8(w.field(10, 3))
		source.Size = 1 << w.field(13, 2)
		source.Signed = w.bit(15)
		return move(w.regOrSP(fieldRd), source)
	case w&0x7fe00000 == 0x4b200000: // SUB with an extension
		return overwrite(w.regOrSP(fieldRd), true)
	case w&0x1fe00000 == 0x1a400000: // CCMN, CCMP
		return Effect{}
	case w&0x1f000000 == 0x0a000000: // the logical operations, of which ANDS and BICS set flags
		return overwrite(rd, w.field(29, 2) != 3)
	}
	return overwrite(rd, !w.bit(29))
}

// memoryEffect is for the group "loads and stores".
func (w a64) memoryEffect() Effect {
	isVector := w.bit(26)
	var loaded, base RegSet
	switch {
	case w&0x3b000000 == 0x39000000: // with an unsigned offset
		return w.transfer(Operand{Offset: uint64(w.field(10, 12)) << w.field(30, 2)})
	case w&0x3b200c00 == 0x38000000: // with an unscaled offset
		return w.transfer(Operand{Offset: signExtend(uint64(w.field(12, 9)), 9)})
	case w&0x3b200c00 == 0x38200800: // with an index
		return w.transfer(Operand{Index: w.reg(fieldRm), Shift: uint8(w.field(12, 1) * w.field(30, 2))})
	case w&0x3b200400 == 0x38000400: // before or after a change of the base
		base = w.regOrSP(fieldRn).Set()
		if w.field(22, 2) != 0 {
			loaded = w.reg(fieldRd).Set()
		}
	case w&0x3a000000 == 0x28000000: // a pair
		if w.bit(23) {
			base = w.regOrSP(fieldRn).Set()
		}
		if w.bit(22) {
			loaded = w.reg(fieldRd).Set() | w.reg(fieldRt2).Set()
		}
	case w&0xbe800000 == 0x0c800000: // vector structures, before a change of the base
		base = w.regOrSP(fieldRn).Set()
	case w&0x3f000000 == 0x08000000: // exclusive, ordered, or compare and swap
		loaded = w.reg(fieldRm).Set()
		if w.bit(22) {
			loaded |= w.reg(fieldRd).Set() | w.reg(fieldRt2).Set()
		}
	default:
		loaded = w.reg(fieldRd).Set()
	}
	if isVector {
		loaded = 0
	}
	return Effect{Writes: loaded | base, KeepsFlags: true}
}

// transfer returns the effect of a load or a store of one register. The operand lacks its base.
func (w a64) transfer(o Operand) Effect {
	o.Base = w.regOrSP(fieldRn)
	o.InMemory = true
	o.Size = 1 << w.field(30, 2)
	o.Signed = w.bit(23)
	isVector := w.bit(26)
	isPrefetch := o.Size == 8 && o.Signed
	switch {
	case isVector, isPrefetch:
		return Effect{KeepsFlags: true}
	case w.field(22, 2) == 0:
		return Effect{Op: Store, Reg: w.reg(fieldRd), Operand: o, KeepsFlags: true}
	}
	return move(w.reg(fieldRd), o)
}

// floatEffect is for the group "scalar floating-point and advanced SIMD".
func (w a64) floatEffect() Effect {
	switch {
	case w&0x5f20fc00 == 0x1e200000, w&0x5f200000 == 0x1e000000: // conversions and FMOV
		opcode := w.field(16, 3)
		fromGeneral := opcode == 2 || opcode == 3 || opcode == 7
		if !fromGeneral {
			return overwrite(w.reg(fieldRd), true)
		}
	case w&0xbfe0ec00 == 0x0e002c00: // SMOV, UMOV
		return overwrite(w.reg(fieldRd), true)
	case w&0x5f203c00 == 0x1e202000, w&0x5f200c00 == 0x1e200400: // FCMP, FCCMP
		return Effect{}
	}
	return Effect{KeepsFlags: true}
}
