package arch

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
	Size uint8
	Kind Kind
	// MayTrap is set for each instruction whose effect is [Trap], and for few others.
	MayTrap bool
	Offset  int32 // of a direct branch's target, from the instruction's end
}

// Window is more bytes than a decoder reads before it checks the length.
const Window = 32

// Target returns where the direct branch i goes, if it is at vaddr.
func (i Inst) Target(vaddr uint64) uint64 {
	return vaddr + uint64(i.Size) + uint64(int64(i.Offset))
}
