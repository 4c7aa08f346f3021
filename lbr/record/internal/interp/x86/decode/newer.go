package decode

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// A newerInst is an instruction that x86asm does not know, or takes for another.
type newerInst struct {
	name        string
	operandSize bool   // it has the prefix 66
	repeat      Repeat // it has the prefix f2 or f3
	opcode      string
	// If isGroup, bits 3 to 5 of the next byte are extension, and the others name a register.
	isGroup   bool
	extension byte
	// like is the opcode of an older instruction with the same operands.
	like string
	// hasSecondImmediate says that one more byte follows. It becomes the second byte of the immediate.
	hasSecondImmediate bool
}

const (
	likeAdd  = "\x03"     // add r, r/m
	likeNot  = "\xf7"     // a group of instructions on r/m
	likeDec  = "\xff"     // another
	likeNone = "\x90"     // nop
	likeSSE  = "\x0f\x58" // addps xmm, xmm/m128
	likeImm  = "\x0f\xc6" // shufps xmm, xmm/m128, imm8
)

var newerInsts = []newerInst{
	{name: "endbr64", repeat: WhileEqual, opcode: "\x0f\x1e\xfa", like: likeNone},
	{name: "endbr32", repeat: WhileEqual, opcode: "\x0f\x1e\xfb", like: likeNone},
	{name: "rdpkru", opcode: "\x0f\x01\xee", like: likeNone},
	{name: "rdssp", repeat: WhileEqual, opcode: "\x0f\x1e", isGroup: true, extension: 1, like: likeDec},
	{name: "rdpid", repeat: WhileEqual, opcode: "\x0f\xc7", isGroup: true, extension: 7, like: likeNot},
	{name: "rdrand", opcode: "\x0f\xc7", isGroup: true, extension: 6, like: likeNot},
	{name: "rdseed", opcode: "\x0f\xc7", isGroup: true, extension: 7, like: likeNot},
	{name: "adcx", operandSize: true, opcode: "\x0f\x38\xf6", like: likeAdd},
	{name: "adox", repeat: WhileEqual, opcode: "\x0f\x38\xf6", like: likeAdd},
	{name: "extrq", operandSize: true, opcode: "\x0f\x78", isGroup: true, like: likeImm, hasSecondImmediate: true},
	{name: "extrq", operandSize: true, opcode: "\x0f\x79", like: likeSSE},
	{name: "insertq", repeat: WhileUnequal, opcode: "\x0f\x78", like: likeImm, hasSecondImmediate: true},
	{name: "insertq", repeat: WhileUnequal, opcode: "\x0f\x79", like: likeSSE},
	{name: "gf2p8mulb", operandSize: true, opcode: "\x0f\x38\xcf", like: likeSSE},
	{name: "gf2p8affineqb", operandSize: true, opcode: "\x0f\x3a\xce", like: likeImm},
	{name: "gf2p8affineinvqb", operandSize: true, opcode: "\x0f\x3a\xcf", like: likeImm},
	{name: "sha1nexte", opcode: "\x0f\x38\xc8", like: likeSSE},
	{name: "sha1msg1", opcode: "\x0f\x38\xc9", like: likeSSE},
	{name: "sha1msg2", opcode: "\x0f\x38\xca", like: likeSSE},
	{name: "sha256rnds2", opcode: "\x0f\x38\xcb", like: likeSSE},
	{name: "sha256msg1", opcode: "\x0f\x38\xcc", like: likeSSE},
	{name: "sha256msg2", opcode: "\x0f\x38\xcd", like: likeSSE},
	{name: "sha1rnds4", opcode: "\x0f\x3a\xcc", like: likeImm},
}

// findNewer returns the entry for the code after the prefixes p, or nil.
func findNewer(p prefixes, code []byte) *newerInst {
	if code[0] != 0x0f || p.lock {
		return nil
	}
	for i := range newerInsts {
		newer := &newerInsts[i]
		if newer.operandSize != p.operandSize || newer.repeat != p.repeat {
			continue
		}
		rest, found := bytes.CutPrefix(code, []byte(newer.opcode))
		if found && (!newer.isGroup || rest[0]>>3 == 0xc0>>3|newer.extension) {
			return newer
		}
	}
	return nil
}

// decode has x86asm read the operands, by giving it the older opcode.
func (n *newerInst) decode(p prefixes, code []byte) (parsed x86asm.Inst, ok bool) {
	if n.like == likeNone {
		return x86asm.Inst{Len: len(n.opcode)}, true
	}
	older := append([]byte{0x40 | p.rex}, n.like...)
	older = append(older, code[len(n.opcode):]...)
	parsed, err := x86asm.Decode(older, 64)
	parsed.Len += len(code) - len(older)
	if err != nil || parsed.Op == 0 {
		return parsed, false
	}
	if n.hasSecondImmediate {
		parsed.Args[2] = x86asm.Imm(binary.LittleEndian.Uint16(code[parsed.Len-1:]))
		parsed.Len++
	}
	return parsed, true
}
