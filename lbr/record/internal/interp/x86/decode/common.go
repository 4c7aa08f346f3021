package decode

import "encoding/binary"

// A few opcodes make up nine tenths of compiled code. This file decodes those several
// times faster than x86asm, which matters because a thread waits meanwhile. It gives
// exactly the same results, and leaves all else to x86asm, such as most prefixes.

// A commonForm is the mnemonic and the operands of an opcode.
type commonForm struct {
	name     string
	operands [3]operandForm
	// group has the forms by bits 3 to 5 of the ModRM byte, if those extend the opcode.
	group *[8]commonForm
}

// An operandForm says where an operand is encoded, and its size.
type operandForm struct {
	field field
	// size is in bytes. Zero stands for 8 with REX.W, and otherwise 4. For an immediate
	// it is the size in the code.
	size uint8
}

type field uint8

const (
	inRM field = 1 + iota
	inReg
	inOpcode
	asAddress // like inRM, but only memory, of no size
	asAccumulator
	asCL
	asOne
	inImmediate
	inUnsignedImmediate
)

const escape = 0x0f

// commonForms has the forms by opcode. Those after the byte 0f are in the second half.
var commonForms = func() (forms [2][256]commonForm) {
	var (
		rm, rm8, rm16, rm32 = operandForm{inRM, 0}, operandForm{inRM, 1}, operandForm{inRM, 2}, operandForm{inRM, 4}
		rm64                = operandForm{inRM, 8}
		reg, reg8           = operandForm{inReg, 0}, operandForm{inReg, 1}
		rax, al             = operandForm{asAccumulator, 0}, operandForm{asAccumulator, 1}
		imm8, imm32         = operandForm{inImmediate, 1}, operandForm{inImmediate, 4}
		count               = operandForm{inUnsignedImmediate, 1}
	)
	form := func(name string, operands ...operandForm) (f commonForm) {
		f.name = name
		copy(f.operands[:], operands)
		return f
	}
	group := func(names [8]string, operands ...operandForm) commonForm {
		members := new([8]commonForm)
		for i, name := range names {
			members[i] = form(name, operands...)
		}
		return commonForm{group: members}
	}
	one, two := &forms[0], &forms[1]

	arithmetic := [8]string{"add", "or", "adc", "sbb", "and", "sub", "xor", "cmp"}
	for i, name := range arithmetic {
		copy(one[8*i:], []commonForm{
			form(name, rm8, reg8), form(name, rm, reg), form(name, reg8, rm8), form(name, reg, rm),
			form(name, al, count), form(name, rax, imm32),
		})
	}
	one[0x80] = group(arithmetic, rm8, count)
	one[0x81] = group(arithmetic, rm, imm32)
	one[0x83] = group(arithmetic, rm, imm8)
	one[0x84] = form("test", rm8, reg8)
	one[0x85] = form("test", rm, reg)
	one[0xa8] = form("test", al, count)
	one[0xf6] = group([8]string{"test"}, rm8, count)
	one[0xf7] = group([8]string{2: "not", "neg", "mul", "imul", "div", "idiv"}, rm)
	one[0xf7].group[0] = form("test", rm, imm32)
	one[0x69] = form("imul", reg, rm, imm32)
	one[0x6b] = form("imul", reg, rm, imm8)
	two[0xaf] = form("imul", reg, rm)

	shifts := [8]string{"rol", "ror", 4: "shl", "shr", 7: "sar"}
	one[0xc1] = group(shifts, rm, count)
	one[0xd1] = group(shifts, rm, operandForm{field: asOne})
	one[0xd3] = group(shifts, rm, operandForm{field: asCL})

	one[0x88] = form("mov", rm8, reg8)
	one[0x89] = form("mov", rm, reg)
	one[0x8a] = form("mov", reg8, rm8)
	one[0x8b] = form("mov", reg, rm)
	one[0xc6] = group([8]string{"mov"}, rm8, count)
	one[0xc7] = group([8]string{"mov"}, rm, imm32)
	one[0x8d] = form("lea", reg, operandForm{field: asAddress})
	one[0x63] = form("movsxd", reg, rm32)
	two[0xb6] = form("movzx", reg, rm8)
	two[0xb7] = form("movzx", reg, rm16)
	two[0xbe] = form("movsx", reg, rm8)
	two[0xbf] = form("movsx", reg, rm16)
	two[0x1f] = group([8]string{"nop"}, rm32)
	for i := range 8 {
		one[0x50+i] = form("push", operandForm{inOpcode, 8})
		one[0x58+i] = form("pop", operandForm{inOpcode, 8})
		one[0xb8+i] = form("mov", operandForm{field: inOpcode}, operandForm{field: inImmediate})
	}

	one[0xc3] = form("ret")
	one[0xe8] = form("call", imm32)
	one[0xe9] = form("jmp", imm32)
	one[0xeb] = form("jmp", imm8)
	one[0xff] = group([8]string{"inc", "dec"}, rm)
	one[0xff].group[2] = form("call", rm64)
	one[0xff].group[4] = form("jmp", rm64)
	for i, suffix := range [16]string{
		"o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g",
	} {
		one[0x70+i] = form("j"+suffix, imm8)
		two[0x80+i] = form("j"+suffix, imm32)
		two[0x40+i] = form("cmov"+suffix, reg, rm)
		two[0x90+i] = form("set"+suffix, rm8)
	}
	return forms
}()

// A commonReader reads the parts of an instruction in turn.
type commonReader struct {
	// code has room for the longest common instruction and for a read of 8 bytes at its
	// last byte, so only the final position needs a check.
	code [32]byte
	next uint8
	rex  byte
}

// signed reads an integer of size bytes, and extends its sign.
func (r *commonReader) signed(size uint8) uint64 {
	unused := 64 - 8*size
	bits := binary.LittleEndian.Uint64(r.code[r.next:])
	r.next += size
	return uint64(int64(bits<<unused) >> unused)
}

func (r *commonReader) byte() byte {
	r.next++
	return r.code[r.next-1]
}

// number returns the register that three bits and a bit of the REX prefix name.
func (r *commonReader) number(bits, rexBit byte) Register {
	if r.rex&rexBit != 0 {
		return R8 + Register(bits&7)
	}
	return Register(bits & 7)
}

func (r *commonReader) general(number Register, size uint8) Operand {
	if size == 1 && r.rex == 0 && number >= RSP {
		return Operand{Kind: General, Register: number - RSP, Size: 1, Shift: 8}
	}
	return Operand{Kind: General, Register: number, Size: size}
}

// address reads what follows a ModRM byte that names memory.
func (r *commonReader) address(modRM byte, address *Address) {
	const hasSIB, noBase = 4, 5
	base := modRM
	withoutBase := NextPC
	if modRM&7 == hasSIB {
		base = r.byte()
		withoutBase = Zero
		if index := r.number(base>>3, rexX); index != RSP {
			address.Index = index
			address.Scale = base >> 6
		}
	}
	address.Base = r.number(base, rexB)
	switch mod := modRM >> 6; {
	case mod == 1:
		address.Displacement = r.signed(1)
	case mod == 2:
		address.Displacement = r.signed(4)
	case base&7 == noBase:
		address.Base = withoutBase
		address.Displacement = r.signed(4)
	}
}

// decodeCommon fills in an empty Inst, and reports whether the code begins with a common instruction.
func (in *Inst) decodeCommon(code []byte) bool {
	var r commonReader
	copy(r.code[:], code)
	if r.code[0]&0xf0 == 0x40 {
		r.rex = r.byte()
	}
	opcode := r.byte()
	form := &commonForms[0][opcode]
	if opcode == escape {
		form = &commonForms[1][r.byte()]
	}
	modRM := r.code[r.next]
	if form.group != nil {
		form = &form.group[modRM>>3&7]
	}
	if form.name == "" {
		return false
	}
	in.Name = form.name
	in.Width = 16
	in.IsWide = r.rex&rexW != 0
	in.Address = Address{Segment: Zero, Base: Zero, Index: Zero}
	for _, operand := range form.operands {
		if operand.field == 0 {
			break
		}
		in.Operands[in.Count] = in.commonOperand(&r, operand, opcode, modRM)
		if in.Operands[in.Count].Kind == None {
			return false
		}
		in.Count++
	}
	in.Size = r.next
	return int(r.next) <= len(code)
}

// commonOperand returns the zero Operand for one that is invalid.
func (in *Inst) commonOperand(r *commonReader, form operandForm, opcode, modRM byte) Operand {
	size := form.size
	if size == 0 {
		size = 4 + r.rex&rexW/2
	}
	isRegister := modRM >= 0xc0
	switch form.field {
	case inRM, asAddress:
		r.next++
		if form.field == asAddress {
			size = 0
		}
		if !isRegister {
			r.address(modRM, &in.Address)
			return Operand{Kind: Memory, Size: size}
		}
		if form.field == asAddress {
			return Operand{}
		}
		return r.general(r.number(modRM, rexB), size)
	case inReg:
		return r.general(r.number(modRM>>3, rexR), size)
	case inOpcode:
		return r.general(r.number(opcode, rexB), size)
	case asAccumulator:
		return r.general(RAX, size)
	case asCL:
		return r.general(RCX, 1)
	case asOne:
		in.Immediate = 1
	case inImmediate:
		in.Immediate = r.signed(size)
	case inUnsignedImmediate:
		in.Immediate = uint64(r.byte())
	}
	return Operand{Kind: Immediate, Size: 8}
}
