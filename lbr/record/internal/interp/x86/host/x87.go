package host

// An X87 is the state of the x87 unit, as fnsave stores it.
type X87 struct {
	Control uint16
	_       uint16
	Status  uint16
	_       uint16
	// Tags has two bits for each register, which are both set if it is empty.
	Tags uint16
	_    uint16
	_    [16]byte // the addresses of the last instruction and its operand
	// Stack has the registers from the top on.
	Stack [8][LongDoubleSize]byte
}

const (
	// LongDoubleSize is the size of an x87 register.
	LongDoubleSize = 10
	// EnvironmentSize is the size of what fnstenv stores.
	EnvironmentSize = 28
)

// Operands are what an x87 instruction may read or write outside the unit.
type Operands struct {
	// Flags has the status flags as in rflags. Its other bits mean nothing.
	Flags uint64
	// AX is the destination of fnstsw.
	AX uint16
	// Memory is the memory operand. It has room for the largest.
	Memory [108]byte
}

// An Opcode is the two bytes of an x87 instruction that follow its prefixes.
type Opcode [2]byte

// Run runs an instruction, and reports whether it could. It cannot if an exception
// is unmasked or pending, or if the opcode is not that of an x87 instruction.
func (x *X87) Run(opcode Opcode, operands *Operands) bool {
	const allMasked, pending = 0x3f, 0x80
	if !hasX87 || x.Control&allMasked != allMasked || x.Status&pending != 0 || !opcode.isValid() {
		return false
	}
	// The operand is always at the address in rsi.
	const extension, atRSI = 0x38, 6
	modRM := opcode[1]
	if modRM < firstRegisterForm {
		modRM = modRM&extension | atRSI
	}
	runX87(x, uint64(opcode[0]-firstEscape)<<8|uint64(modRM), operands)
	return true
}

const (
	firstEscape       = 0xd8
	firstRegisterForm = 0xc0
)

// validForms has, for each first byte, the opcodes that all processors run. For memory
// there is a bit for each value of bits 3 to 5 of the second byte, and for registers
// one for each value of bits 0 to 5.
var validForms = [8]struct {
	memory    uint8
	registers uint64
}{
	{0xff, 0xffffffff_ffffffff},
	{0xfd, 0xffff7f33_0001ffff},
	{0xff, 0x00000200_ffffffff},
	{0xaf, 0x00ffff0c_ffffffff},
	{0xff, 0xffffffff_0000ffff},
	{0xdf, 0x0000ffff_ffff00ff},
	{0xff, 0xffffffff_0200ffff},
	{0xff, 0x00ffff01_000000ff},
}

func (o Opcode) isValid() bool {
	escape := int(o[0]) - firstEscape
	switch {
	case escape < 0 || escape >= len(validForms):
		return false
	case o[1] < firstRegisterForm:
		return validForms[escape].memory>>(o[1]>>3&7)&1 != 0
	}
	return validForms[escape].registers>>(o[1]-firstRegisterForm)&1 != 0
}
