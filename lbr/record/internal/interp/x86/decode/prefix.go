package decode

import "golang.org/x/arch/x86/x86asm"

// The first bytes of the vector encodings.
const (
	twoByteVEX   = 0xc5
	threeByteVEX = 0xc4
	fourByteEVEX = 0x62
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// prefixes are what stands before an opcode or a vector prefix.
type prefixes struct {
	size        int
	rex         byte
	segment     Register
	repeat      Repeat
	lock        bool
	operandSize bool
	addressSize bool
	// ambiguous says that the prefixes contradict each other, or are out of order.
	ambiguous bool
}

func readPrefixes(code []byte) prefixes {
	p := prefixes{segment: Zero}
	for _, b := range code {
		followsREX := p.rex != 0
		switch {
		case b&0xf0 == 0x40:
			p.rex = b
		case b == 0x66:
			p.operandSize = true
		case b == 0x67:
			p.addressSize = true
		case b == 0xf0:
			p.lock = true
		case b == 0xf2:
			p.setRepeat(WhileUnequal)
		case b == 0xf3:
			p.setRepeat(WhileEqual)
		case b == 0x64:
			p.setSegment(FSBase)
		case b == 0x65:
			p.setSegment(GSBase)
		case b == 0x26, b == 0x2e, b == 0x36, b == 0x3e:
			p.setSegment(Zero)
		default:
			return p
		}
		p.ambiguous = p.ambiguous || followsREX
		p.size++
	}
	return p
}

func (p *prefixes) setRepeat(repeat Repeat) {
	p.ambiguous = p.ambiguous || p.repeat != Once && p.repeat != repeat
	p.repeat = repeat
}

func (p *prefixes) setSegment(segment Register) {
	p.ambiguous = p.ambiguous || p.segment != Zero && p.segment != segment
	p.segment = segment
}

// decodeVector decodes the instruction at code, which begins with a vector
// prefix. x86asm knows that prefix only as the first byte.
func (in *Inst) decodeVector(p prefixes, code []byte) (parsed x86asm.Inst, ok bool) {
	if p.rex != 0 || p.lock || p.operandSize || p.repeat != Once {
		return parsed, false
	}
	opcodeAt := 2
	switch code[0] {
	case threeByteVEX:
		opcodeAt = 3
	case fourByteEVEX:
		opcodeAt = 4
	}
	parsed, err := x86asm.Decode(code, 64)
	if err != nil || parsed.Op == 0 {
		return parsed, false
	}
	if parsed.Op == x86asm.VZEROUPPER || parsed.Op == x86asm.VZEROALL {
		// x86asm takes what follows for a ModRM operand.
		parsed.Len = opcodeAt + 1
	}
	in.IsWide = code[0] != twoByteVEX && code[2]>>7 != 0
	if code[0] == fourByteEVEX {
		return parsed, in.readEVEX(code, &parsed)
	}
	in.Encoding = VEX
	in.Width <<= code[opcodeAt-1] >> 2 & 1
	return parsed, true
}

// readEVEX reports whether the prefix is one of AVX-512. x86asm ignores the bits
// by which half-precision and APX instructions differ from those.
func (in *Inst) readEVEX(code []byte, parsed *x86asm.Inst) bool {
	const (
		newerMapsAndRegisters = 0x0c // in the first byte of the payload
		alwaysSet             = 0x04 // in the second
		broadcastOrRounding   = 0x10 // in the third
		longest               = 2
	)
	if code[1]&newerMapsAndRegisters != 0 || code[2]&alwaysSet == 0 || parsed.Len < 6 {
		return false
	}
	in.Encoding = EVEX
	length := code[3] >> 5 & 3
	if code[3]&broadcastOrRounding != 0 {
		isRegisterForm := code[5] >= 0xc0
		if isRegisterForm {
			in.DirectedRounding = length != 0
			length = longest
		} else if !parsed.Broadcast {
			return false
		}
		in.Broadcast = !isRegisterForm
	}
	in.Width <<= length
	in.Zeroing = parsed.Zeroing
	if mask := Register(code[3] & 7); mask != 0 {
		in.WriteMask = K0 + mask
	}
	return length <= longest
}

// isRelativeToPC reports whether the memory operand of a vector instruction is
// relative to the program counter. x86asm takes those for absolute addresses.
func isRelativeToPC(code []byte) bool {
	modRM := code[3]
	switch code[0] {
	case threeByteVEX:
		modRM = code[4]
	case fourByteEVEX:
		modRM = code[5]
	}
	return modRM&0xc7 == 0x05
}
