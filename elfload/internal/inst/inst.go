// Package inst tells the length and the effect on control flow of x86-64 and
// AArch64 instructions, and indexes those of a section as they are asked for.
package inst

// A Kind says how an instruction moves control.
type Kind uint8

// The kinds, in the order of elfload's.
const (
	Plain Kind = iota
	Call
	IndirectCall
	Return
	Jump
	IndirectJump
	CondJump
)

// IsDirect reports whether an instruction of this kind holds its target.
func (k Kind) IsDirect() bool { return k == Call || k == Jump || k == CondJump }

// An Inst is a decoded instruction. Size is 0 for bytes that are none.
type Inst struct {
	Size   uint8
	Kind   Kind
	Offset int32 // of a direct branch's target, from the instruction's end
}

// MaxSize is the length of the longest instruction.
const MaxSize = 15

// An Arch is an instruction set.
type Arch uint8

// The instruction sets.
const (
	X86 Arch = iota
	ARM64
)

// Decode decodes the instruction that code starts with.
func (a Arch) Decode(code []byte) Inst {
	if a == ARM64 {
		return decodeARM64(code)
	}
	return decodeX86(code)
}

// Text returns the assembly text of the one instruction that code holds.
func (a Arch) Text(code []byte, vaddr uint64) string {
	if a == ARM64 {
		return textARM64(code, vaddr)
	}
	return textX86(code, vaddr)
}

// Align returns what the address of every instruction is a multiple of.
func (a Arch) Align() uint64 {
	if a == ARM64 {
		return 4
	}
	return 1
}

// Target returns where the direct branch i goes, if it is at vaddr.
func (i Inst) Target(vaddr uint64) uint64 {
	return vaddr + uint64(i.Size) + uint64(int64(i.Offset))
}
