package arch

import "encoding/binary"

// The opcode maps, as a VEX prefix numbers them.
const (
	mapOneByte = iota
	map0F
	map0F38
	map0F3A
	mapOther = 0xff
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota // extends the r/m field, the base, or the register in the opcode
	rexX             // extends the index
	rexR             // extends the reg field
	rexW             // makes operands 64 bits wide
)

// x86Fields is an instruction taken apart as far as its opcode.
type x86Fields struct {
	opcodeMap, opcode byte
	rex               byte // or the same bits of a VEX prefix
	vector            bool // it has a VEX or EVEX prefix
	vectorReg         Reg  // the further operand in that prefix
	size16            bool // a 66 prefix
	rep               bool // an F3 prefix
	// oddAddress is whether a prefix makes an address other than a plain sum.
	oddAddress bool

	rest [Window]byte // the bytes after the opcode, and then zeros
	left int          // how many of them are the instruction's
	end  uint64       // the address after the instruction
}

// read takes apart the one instruction in code. It reports whether there is an opcode.
func (f *x86Fields) read(code []byte, vaddr uint64) bool {
	f.end = vaddr + uint64(len(code))
	for ; len(code) > 0 && oneByte[code[0]] == 'p'; code = code[1:] {
		f.rex = 0 // It counts only as the last prefix.
		switch prefix := code[0]; {
		case prefix&0xf0 == 0x40:
			f.rex = prefix
		case prefix == 0x66:
			f.size16 = true
		case prefix == 0xf3:
			f.rep = true
		case prefix == 0x64, prefix == 0x65, prefix == 0x67: // fs, gs, a 32-bit address
			f.oddAddress = true
		}
	}
	var head [5]byte
	copy(head[:], code)
	at := f.readEscape(head)
	if at >= len(code) {
		return false
	}
	f.opcode = code[at]
	f.left = copy(f.rest[:], code[at+1:])
	return true
}

// readEscape reads the bytes that select an opcode map, and returns their number.
func (f *x86Fields) readEscape(head [5]byte) int {
	switch head[0] {
	case 0x0f:
		switch head[1] {
		case 0x38:
			f.opcodeMap = map0F38
			return 2
		case 0x3a:
			f.opcodeMap = map0F3A
			return 2
		}
		f.opcodeMap = map0F
		return 1
	case 0xc5: // two-byte VEX, which has no X or B bit
		f.setVector(map0F, head[1]|0x60, head[1])
		return 2
	case 0xc4: // three-byte VEX
		f.setVector(head[1]&0x1f, head[1], head[2])
		return 3
	case 0x62: // EVEX
		f.setVector(head[1]&7, head[1], head[2])
		return 4
	case 0xd5: // REX2
		f.opcodeMap = mapOther
		return 2
	}
	return 0
}

// setVector takes the fields of a VEX or EVEX prefix, which are stored inverted.
func (f *x86Fields) setVector(opcodeMap, withRXB, withReg byte) {
	f.vector = true
	f.opcodeMap = opcodeMap
	if opcodeMap == mapOneByte {
		f.opcodeMap = mapOther
	}
	f.rex = ^withRXB >> 5
	f.vectorReg = Reg(^withReg>>3&15) + 1
	f.rep = withReg&3 == 2
}

// size returns the number of bytes in an operand that is not a byte.
func (f *x86Fields) size() uint8 {
	switch {
	case f.rex&rexW != 0:
		return 8
	case f.size16:
		return 2
	}
	return 4
}

// sizeByOpcode is like size for the opcodes whose lowest bit is clear for bytes.
func (f *x86Fields) sizeByOpcode() uint8 {
	if f.opcode&1 == 0 {
		return 1
	}
	return f.size()
}

// extended returns the register in the low three bits of field and a bit of the REX prefix.
func (f *x86Fields) extended(field, rexBit byte) Reg {
	if f.rex&rexBit != 0 {
		return Reg(field&7) + 9
	}
	return Reg(field&7) + 1
}

// whole returns the register that an operand of that size is a part of. Without
// a REX prefix, the bytes 4 to 7 are ah, ch, dh and bh.
func (f *x86Fields) whole(r Reg, size uint8) Reg {
	if size == 1 && f.rex == 0 && r >= rsp {
		return r - 4
	}
	return r
}

// selector returns the ModRM byte's reg field, where it selects an operation.
func (f *x86Fields) selector() byte { return f.rest[0] >> 3 & 7 }

// reg returns the register in the ModRM byte's reg field.
func (f *x86Fields) reg(size uint8) Reg { return f.whole(f.extended(f.selector(), rexR), size) }

// rm returns the ModRM byte's other operand, and the offset in rest of what follows it.
func (f *x86Fields) rm(size uint8) (_ Operand, next int) {
	const hasSIB, noBase = 4, 5
	mod, base := f.rest[0]>>6, f.rest[0]&7
	if mod == 3 {
		return register(f.whole(f.extended(base, rexB), size), size), 1
	}
	o := Operand{InMemory: true, Size: size}
	next = 1
	if mod == 0 && base == noBase {
		o.IsAddress = true
		o.Offset = f.end
	}
	if base == hasSIB {
		sib := f.rest[next]
		next++
		base = sib & 7
		if index := f.extended(sib>>3, rexX); index != rsp {
			o.Index = index
			o.Shift = sib >> 6
		}
	}
	if mod != 0 || base != noBase {
		o.Base = f.extended(base, rexB)
	}
	switch {
	case mod == 1:
		o.Offset = signExtend(uint64(f.rest[next]), 8)
		next++
	case mod == 2, o.Base == NoReg:
		o.Offset += signExtend(uint64(binary.LittleEndian.Uint32(f.rest[next:])), 32)
		next += 4
	}
	return o, next
}

// immediate returns the signed number that fills the instruction from an offset in rest.
func (f *x86Fields) immediate(offset int) uint64 {
	size := min(f.left-offset, 8)
	if size <= 0 {
		return 0
	}
	return signExtend(binary.LittleEndian.Uint64(f.rest[offset:]), 8*uint32(size))
}
