package decode

// An Inst is a decoded instruction. It does not depend on its own address.
type Inst struct {
	// Name is the lower-case mnemonic. Those of string instructions have no suffix
	// for their size.
	Name string
	// Operands are in Intel's order, destination first, without the write mask.
	// The first Count of them are in use.
	Operands [4]Operand
	Count    int
	Details
}

// Details are all of an instruction but its name and its list of operands.
type Details struct {
	// Immediate is the value of the operand of that kind, sign-extended where the
	// instruction does so. For a direct branch it is the distance from the
	// instruction's end.
	Immediate uint64
	// Address is where the operand of the kind Memory lies.
	Address Address
	// Size is the number of bytes in the instruction.
	Size     uint8
	Encoding Encoding
	// Is16Bit says that a prefix asks for operands of 16 bits.
	Is16Bit bool
	// IsWide says that the bit W of a prefix is set, which mostly asks for operands of 64 bits.
	IsWide bool
	Lock   bool
	Repeat Repeat
	// X87Opcode is the two bytes after the prefixes of an x87 instruction, and zero for all others.
	X87Opcode [2]byte

	// Width is the length of the instruction's vectors, in bytes.
	Width uint8
	// WriteMask is the mask register that selects the lanes to write, or 0 for all.
	WriteMask Register
	// Zeroing says that the other lanes become zero. Otherwise they stay as they are.
	Zeroing bool
	// Broadcast says that the memory operand is one lane, which stands for all.
	Broadcast bool
	// DirectedRounding says that the instruction has a rounding mode of its own,
	// other than to nearest.
	DirectedRounding bool
}

// An Encoding is a family of instruction formats.
type Encoding uint8

// The encodings.
const (
	Legacy Encoding = iota
	VEX             // of AVX and BMI
	EVEX            // of AVX-512
)

// A Repeat is the prefix that makes a string instruction loop.
type Repeat uint8

// The repeat prefixes.
const (
	Once         Repeat = iota
	WhileEqual          // rep and repe
	WhileUnequal        // repne
)

// An Operand is a register, the memory operand or the immediate.
type Operand struct {
	Kind     Kind
	Register Register
	// Size is in bytes. It is 0 for memory whose size the instruction does not state.
	Size uint8
	// Shift is 8 for ah, ch, dh and bh, and otherwise 0.
	Shift uint8
}

// A Kind says where an operand is.
type Kind uint8

// The kinds of operand.
const (
	None Kind = iota
	General
	Mask
	Immediate
	Memory
	Vector
	X87
	Other // an MMX, segment or system register
)

// A Register is the number of a vector register, or one of the numbers below.
type Register uint8

// The registers of up to 64 bits. The general ones have the processor's numbers.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8 // r9 to r15 follow
)

// The registers that only addresses use, and the mask registers.
const (
	Zero   Register = 16 + iota // stands for a part that an address lacks
	NextPC                      // the address after the instruction
	FSBase
	GSBase

	K0 Register = 24 // k1 to k7 follow

	// Registers is more than the number of any register.
	Registers = 32
)

// An Address is Segment + Base + Index<<Scale + Displacement.
type Address struct {
	Displacement         uint64
	Segment, Base, Index Register
	Scale                uint8
	// Is32Bit says that all but the segment is cut to 32 bits.
	Is32Bit bool
	// VectorIndex is the register that holds the indexes of a gather or a scatter,
	// whose Index is Zero.
	VectorIndex Register
}
