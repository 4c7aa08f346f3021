package arch

// The registers of x86-64, in the order of their encoding.
const (
	rax Reg = iota + 1
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
)

const (
	x86Regs        RegSet = 1<<(r15+1) - 1<<rax
	x86CallerSaved RegSet = x86Regs &^ (1<<rbx | 1<<rsp | 1<<rbp | 1<<r12 | 1<<r13 | 1<<r14 | 1<<r15)
)

// These maps say with one letter what each opcode overwrites. A capital letter
// is for operands of one byte.
//
//	.  no general register            r  the register in the ModRM byte
//	m  the ModRM operand              x  both of those, and perhaps rax
//	o  the register in the opcode     a  rax
//	d  rdx                            s  the registers of string instructions
//	p  rsp                            g  it depends on the ModRM byte
//	*  perhaps any register
const (
	//                 0123456789abcdef
	oneByteWrites = "" +
		"MmRraa..MmRraa.." + // 0
		"MmRraa..MmRraa.." + // 1
		"MmRraa..MmRraa.." + // 2
		"MmRraa.........." + // 3
		"................" + // 4
		"ppppppppoooooooo" + // 5
		"...r....prprssss" + // 6
		"................" + // 7
		"Mm.m..XxMmRrmr.m" + // 8
		"ooooooooad..pp.a" + // 9
		"aa..ssss..ssssss" + // a
		"OOOOOOOOoooooooo" + // b
		"Mm....Mm**...*.." + // c
		"MmMm...a.......g" + // d
		"sss.aa......aa.." + // e
		"......gg......gg" //   f

	twoByteWrites = "" +
		"m*rr.*.........." + // 0
		"................" + // 1
		"mm..........rr.." + // 2
		".*.*............" + // 3
		"rrrrrrrrrrrrrrrr" + // 4
		"r..............." + // 5
		"................" + // 6
		"..............m." + // 7
		"................" + // 8
		"MMMMMMMMMMMMMMMM" + // 9
		"pp*.mm..pp.mmmmr" + // a
		"Xxrmrrrrr.mmrrrr" + // b
		"Xx...r.*oooooooo" + // c
		".......r........" + // d
		"................" + // e
		"................" //   f
)

func effectX86(code []byte, vaddr uint64) Effect {
	var f x86Fields
	if !f.read(code, vaddr) {
		return Effect{}
	}
	var e Effect
	switch {
	case f.vector:
	case f.opcodeMap == mapOneByte:
		e = f.oneByteEffect()
	case f.opcodeMap == map0F:
		e = f.twoByteEffect()
	}
	if e.Op == Other || f.oddAddress && e.Operand.InMemory {
		e = f.overwrites()
		e.KeepsFlags = f.keepsFlags()
	}
	return e
}

// The operations that the arithmetic opcodes select.
const (
	x86Add = 0
	x86And = 4
	x86Sub = 5
	x86Cmp = 7
)

func (f *x86Fields) oneByteEffect() Effect {
	size := f.sizeByOpcode()
	rm, next := f.rm(size)
	switch op := f.opcode; {
	case op == 0x90 && f.rex&rexB == 0:
		return Effect{Op: Nop, KeepsFlags: true}
	case op == 0xcc, op == 0xf4: // INT3, HLT
		return Effect{Op: Trap}
	case op&0xf0 == 0x70:
		return x86Condition(op)
	case op == 0x01 && !rm.InMemory: // ADD
		return withFlags(move(rm.Index, Operand{Base: rm.Index, Index: f.reg(size), Size: size}))
	case op == 0x03 && !rm.InMemory: // ADD
		return withFlags(move(f.reg(size), Operand{Base: f.reg(size), Index: rm.Index, Size: size}))
	case op&0xc6 == 0x04: // arithmetic on rax and an immediate
		return x86Arithmetic(op>>3, register(rax, size), f.immediate(0))
	case op == 0x80, op == 0x81, op == 0x83:
		return x86Arithmetic(f.selector(), rm, f.immediate(next))
	case op == 0xc1 && f.selector() == 4 && !rm.InMemory: // SHL
		rm.Shift = uint8(f.immediate(next) & 63)
		return withFlags(move(rm.Index, rm))
	case op == 0xff && (f.selector() == 2 || f.selector() == 4): // CALL, JMP
		rm.Size = 8
		return Effect{Op: Branch, Operand: rm}
	}
	return f.moveEffect(rm)
}

// moveEffect knows the opcodes of the one-byte map that copy a value.
func (f *x86Fields) moveEffect(rm Operand) Effect {
	size := rm.Size
	switch op := f.opcode; {
	case op&0xfe == 0x88 && rm.InMemory:
		return Effect{Op: Store, Reg: f.reg(size), Operand: rm, KeepsFlags: true}
	case op == 0x89:
		return move(rm.Index, register(f.reg(size), size))
	case op == 0x8b, op == 0x8a && rm.InMemory:
		return move(f.reg(size), rm)
	case op == 0x63: // MOVSXD
		rm.Size = 4
		rm.Signed = true
		return move(f.reg(size), rm)
	case op == 0x98: // CBW, CWDE, CDQE
		return move(rax, Operand{Index: rax, Size: f.size() / 2, Signed: true})
	case op == 0x8d && rm.InMemory: // LEA
		rm.InMemory = false
		return move(f.reg(size), rm)
	case op&0xf8 == 0xb8:
		return move(f.extended(op, rexB), Operand{Offset: f.immediate(0) & lowBits(8*uint32(f.size()))})
	case op == 0xc7 && f.selector() == 0 && !rm.InMemory:
		return move(rm.Index, Operand{Offset: f.immediate(1) & lowBits(8*uint32(size))})
	}
	return Effect{}
}

func (f *x86Fields) twoByteEffect() Effect {
	switch op := f.opcode; {
	case op == 0x0b, op == 0xb9, op == 0xff: // UD2, UD1, UD0
		return Effect{Op: Trap}
	case op == 0x1f:
		return Effect{Op: Nop, KeepsFlags: true}
	case op&0xf0 == 0x80:
		return x86Condition(op)
	case op&0xf6 == 0xb6: // MOVZX, MOVSX
		rm, _ := f.rm(1 + op&1)
		rm.Signed = op&8 != 0
		isHighByte := !rm.InMemory && rm.Index != f.extended(f.rest[0], rexB)
		if !isHighByte {
			return move(f.reg(f.size()), rm)
		}
	}
	return Effect{}
}

func withFlags(e Effect) Effect {
	e.KeepsFlags = false
	return e
}

var x86Conditions = [16]Op{2: IfBelow, 3: IfAboveOrEqual, 6: IfBelowOrEqual, 7: IfAbove}

func x86Condition(opcode byte) Effect { return Effect{Op: x86Conditions[opcode&15], KeepsFlags: true} }

// x86Arithmetic returns the effect of an operation on an operand and an immediate.
func x86Arithmetic(operation byte, o Operand, immediate uint64) Effect {
	unsigned := immediate & lowBits(8*uint32(o.Size))
	switch {
	case operation == x86Cmp:
		return Effect{Op: Compare, Operand: o, Constant: unsigned}
	case o.InMemory:
		return Effect{Op: Store, Operand: o}
	case operation == x86Sub:
		return Effect{Op: Compare, Operand: o, Constant: unsigned, Writes: o.Index.Set()}
	case operation == x86And:
		return Effect{Op: Mask, Reg: o.Index, Operand: o, Constant: unsigned, Writes: o.Index.Set()}
	case operation == x86Add:
		return withFlags(move(o.Index, Operand{Base: o.Index, Offset: immediate}))
	}
	return Effect{Writes: o.Index.Set()}
}

// overwrites returns the effect of an instruction whose result is not followed.
func (f *x86Fields) overwrites() Effect {
	letter := f.writeLetter()
	size := f.size()
	if 'A' <= letter && letter <= 'Z' {
		letter += 'a' - 'A'
		size = 1
	}
	var e Effect
	switch letter {
	case 'r':
		e.Writes = f.reg(size).Set()
	case 'v':
		e.Writes = f.vectorReg.Set()
	case 'w':
		e.Writes = f.reg(size).Set() | f.vectorReg.Set()
	case 'x':
		e.Writes = f.reg(size).Set() | rax.Set()
		fallthrough
	case 'm':
		rm, _ := f.rm(size)
		if rm.InMemory {
			return Effect{Op: Store, Operand: rm, Writes: e.Writes}
		}
		e.Writes |= rm.Index.Set()
	case 'o':
		e.Writes = f.whole(f.extended(f.opcode, rexB), size).Set()
		switch f.opcode & 0xf8 {
		case 0x58: // POP
			e.Writes |= rsp.Set()
		case 0x90: // XCHG
			e.Writes |= rax.Set()
		}
	case 'a':
		e.Writes = rax.Set()
	case 'd':
		e.Writes = rdx.Set()
	case 'q':
		e.Writes = rax.Set() | rdx.Set()
	case 's':
		e.Writes = rax.Set() | rcx.Set() | rsi.Set() | rdi.Set()
	case 'p':
		e.Writes = rsp.Set()
	case '*':
		e.Writes = x86Regs
	}
	return e
}

// writeLetter returns the instruction's letter, as in oneByteWrites. Three more
// stand for rax and rdx (q), the register in a VEX prefix (v), and that with the
// register in the ModRM byte (w).
func (f *x86Fields) writeLetter() byte {
	op := f.opcode
	switch f.opcodeMap {
	case mapOneByte:
		if oneByteWrites[op] == 'g' {
			return f.groupLetter()
		}
		return oneByteWrites[op]
	case map0F:
		return f.twoByteLetter()
	case map0F38:
		switch {
		case f.vector && op == 0xf3: // BLSR, BLSMSK, BLSI
			return 'v'
		case f.vector && op == 0xf6: // MULX
			return 'w'
		case op >= 0xf0: // MOVBE, CRC32 and the rest of BMI
			return 'r'
		}
		return '.'
	case map0F3A:
		switch {
		case op&0xfc == 0x14: // PEXTRB and its like
			return 'm'
		case op&0xfd == 0x61: // PCMPESTRI, PCMPISTRI
			return 's'
		case op == 0xf0: // RORX
			return 'r'
		}
		return '.'
	}
	return '*'
}

func (f *x86Fields) twoByteLetter() byte {
	switch op := f.opcode; {
	case op == 0x7e && f.rep: // MOVQ between vector registers
		return '.'
	case f.vector && op == 0x93: // KMOV to a general register
		return 'r'
	case f.vector && (op&0xf0 == 0x40 || op&0xf0 == 0x90): // the other instructions on masks
		return '.'
	case op == 0xae && !f.rep, op == 0xba && f.selector() == 4: // the fences and their like; BT
		return '.'
	}
	return twoByteWrites[f.opcode]
}

func (f *x86Fields) groupLetter() byte {
	switch f.opcode {
	case 0xf6: // TEST, TEST, NOT, NEG, MUL, IMUL, DIV, IDIV
		return "..MMaaaa"[f.selector()]
	case 0xf7:
		return "..mmqqqq"[f.selector()]
	case 0xfe: // INC, DEC
		return 'M'
	case 0xff: // INC, DEC, CALL, CALL, JMP, JMP, PUSH
		return "mm....p."[f.selector()]
	}
	if f.rest[0] == 0xe0 { // FNSTSW
		return 'a'
	}
	return '.'
}

// keepsFlags knows the instructions that compilers put between a comparison and its jump.
func (f *x86Fields) keepsFlags() bool {
	op := f.opcode
	switch f.opcodeMap {
	case mapOneByte:
		isPushOrPop := op&0xf0 == 0x50
		isMove := 0x86 <= op && op <= 0x8d || op&0xf0 == 0xb0 || op&0xfe == 0xc6
		isJump := op&0xf0 == 0x70 || op == 0xe9 || op == 0xeb
		return isPushOrPop || isMove || isJump
	case map0F:
		comparesFloats := op&0xfe == 0x2e
		testsMask := f.vector && op&0xfe == 0x98
		isArithmetic := 0xa0 <= op && op <= 0xc1 || op == 0xc7
		return op >= 0x10 && !comparesFloats && !testsMask && !isArithmetic
	}
	return false
}
