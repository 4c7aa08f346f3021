package x86

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// An opcode is the part of an encoding that decides the mnemonic. The tests find all
// that the decoder knows by trying them, and fill in the other bits at random.
type opcode struct {
	encoding decode.Encoding
	prefix   byte // none, 66, f3 or f2, as VEX numbers them
	space    byte // none, 0f, 0f38 or 0f3a
	w        byte
	length   byte
	code     byte
	// The ModRM byte has the bits of modRM where fixed has a bit set.
	modRM, fixed byte
}

// encode returns an instruction with random operands, followed by random bytes.
func (o opcode) encode(random *rand.Rand) []byte {
	anyByte := func() byte { return byte(random.Uint32()) }
	oneIn := func(n int) byte { return byte(oneIf(random.IntN(n) == 0)) }
	var code []byte
	if oneIn(12) == 1 {
		code = append(code, []byte{0x64, 0x65, 0x67, 0x3e, 0xf0}[random.IntN(5)])
	}
	// Many instructions have no use for the extra register, and want all its bits set.
	extra := anyByte() | -oneIn(2)
	switch o.encoding {
	case decode.Legacy:
		code = append(code, []string{"", "\x66", "\xf3", "\xf2"}[o.prefix]...)
		if o.w == 1 || oneIn(2) == 1 {
			code = append(code, 0x40|o.w<<3|anyByte()&7)
		}
		code = append(code, []string{"", "\x0f", "\x0f\x38", "\x0f\x3a"}[o.space]...)
	case decode.VEX:
		last := extra&0x78 | o.length<<2 | o.prefix
		if o.space == 1 && o.w == 0 && oneIn(2) == 1 {
			code = append(code, 0xc5, anyByte()&0x80|last)
		} else {
			code = append(code, 0xc4, anyByte()&0xe0|o.space, o.w<<7|last)
		}
	case decode.EVEX:
		mask := anyByte() & 7 & -oneIn(2)
		zeroing := oneIn(3) & min(mask, 1)
		code = append(code, 0x62, (anyByte()|-oneIn(3))&0xf0|o.space, o.w<<7|extra&0x78|4|o.prefix,
			zeroing<<7|o.length<<5|oneIn(5)<<4|extra>>7<<3|mask)
	}
	modRM := anyByte()
	switch random.IntN(6) {
	case 0:
		modRM = 0xc0 | modRM&7<<3 | modRM&7 // the same register twice
	case 1:
		modRM |= 0xc0
	case 2:
		modRM = modRM&^7 | 4 // with an index
	}
	code = append(code, o.code, modRM&^o.fixed|o.modRM)
	for range arch.MaxInstSize {
		code = append(code, anyByte()>>(oneIn(3)*4))
	}
	return code[:arch.MaxInstSize]
}

// someInstruction returns the bytes of an instruction of this name, or nil if it has no luck.
func someInstruction(name string, random *rand.Rand) ([]byte, decode.Inst) {
	choices := opcodes()[name]
	for i := 0; i < 100 && len(choices) > 0; i++ {
		code := choices[random.IntN(len(choices))].encode(random)
		decoded, ok := decode.Decode(code)
		if ok && decoded.Name == name && !hasKind(decoded.Operands[:], decode.Other) {
			return code[:decoded.Size], decoded
		}
	}
	return nil, decode.Inst{}
}

// opcodes has the opcodes of each mnemonic.
var opcodes = sync.OnceValue(func() map[string][]opcode {
	random := rand.New(rand.NewPCG(0, 0))
	byName := make(map[string][]opcode)
	for _, o := range opcodeFamilies() {
		for code := range 256 {
			o.code = byte(code)
			isPrefix := code&0xf0 == 0x40 || slices.Contains([]byte("\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\xc4\xc5\xf0\xf2\xf3"), o.code)
			if o.space == 0 && isPrefix {
				continue
			}
			for _, o := range o.withModRMs() {
				for range 3 {
					decoded, ok := decode.Decode(o.encode(random))
					if ok {
						byName[decoded.Name] = append(byName[decoded.Name], o)
					}
				}
			}
		}
	}
	return byName
})

func opcodeFamilies() []opcode {
	var all []opcode
	for i := range byte(32) {
		o := opcode{prefix: i & 3, space: i >> 2 & 3, w: i >> 4}
		all = append(all, o)
		for length := byte(0); length < 3 && o.space != 0; length++ {
			o.length = length
			o.encoding = decode.EVEX
			all = append(all, o)
			if length < 2 {
				o.encoding = decode.VEX
				all = append(all, o)
			}
		}
	}
	return all
}

// withModRMs returns the forms for registers and for memory, and more where ModRM may extend the opcode.
func (o opcode) withModRMs() []opcode {
	var all []opcode
	add := func(modRM, fixed byte) {
		o.modRM = modRM
		o.fixed = fixed
		all = append(all, o)
	}
	isLegacy := o.encoding == decode.Legacy
	isX87 := o.space == 0 && o.code&0xf8 == 0xd8
	if isX87 && o.prefix == 0 || isLegacy && o.space == 1 && slices.Contains([]byte{0x01, 0x1e, 0xae}, o.code) {
		for low := range byte(64) {
			add(0xc0|low, 0xff)
		}
	}
	if isLegacy && o.space < 2 || o.code&0xfc == 0x70 || o.code == 0xae || o.code == 0xf3 {
		for extension := range byte(8) {
			add(0xc0|extension<<3, 0xf8)
			add(extension<<3, 0x38|0x40<<(extension%2))
		}
		return all
	}
	add(0xc0, 0xc0)
	add(0, 0x80)
	add(0x04, 0x47)
	return all
}
