package arch

// A Reg is a general register: one more than its number in the machine's
// encoding. AArch64's stack pointer is number 31, and its zero register is NoReg.
type Reg uint8

const (
	// NoReg stands where there is no register.
	NoReg Reg = 0
	// MaxReg is the highest Reg of any machine.
	MaxReg Reg = 32
)

// A RegSet has the bit 1<<r for each register r in it.
type RegSet uint64

// Set returns the set that holds only r. That of NoReg is empty.
func (r Reg) Set() RegSet { return 1 << r &^ 1 }

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s&r.Set() != 0 }

// An Effect is what an instruction does with the general registers, in the same
// terms for every machine. It is exact for the few instructions with which
// compilers compute where to jump. Of the others it tells what they overwrite.
type Effect struct {
	Op      Op
	Reg     Reg
	Operand Operand
	// Constant is what Compare and Mask take besides the operand.
	Constant uint64
	// Writes has every register that the instruction changes. For a call, it
	// lacks those that the callee changes.
	Writes RegSet
	// KeepsFlags says that the outcome of an earlier Compare still stands.
	KeepsFlags bool
}

// An Op is the operation of an [Effect].
type Op uint8

// The operations.
const (
	Other   Op = iota // none of those below
	Nop               // does nothing, and so may be padding
	Trap              // raises a signal in a process
	Move              // sets Reg to the operand
	Store             // sets the operand to Reg or, with NoReg, to something else
	Mask              // sets Reg to the operand's bits that Constant has
	Compare           // sets the flags by the operand less Constant
	Branch            // jumps to the operand, or calls it

	// The conditional jumps that follow a comparison of unsigned numbers.
	IfAbove
	IfAboveOrEqual
	IfBelow
	IfBelowOrEqual
)

// An Operand is the sum Base + Index<<Shift + Offset, or what memory holds there.
type Operand struct {
	Offset      uint64
	Base, Index Reg
	Shift       uint8
	// IsAddress says that Offset was computed from the instruction's own address.
	IsAddress bool
	InMemory  bool
	// Size is how many bytes are taken of memory, or else of Index. Signed says
	// how they are extended.
	Size   uint8
	Signed bool
}

// register returns the operand that is the low size bytes of r.
func register(r Reg, size uint8) Operand { return Operand{Index: r, Size: size} }

// move returns the effect of setting r to an operand, with no change to the flags.
func move(r Reg, from Operand) Effect {
	return Effect{Op: Move, Reg: r, Operand: from, Writes: r.Set(), KeepsFlags: true}
}

// lowBits returns the number whose n low bits are set.
func lowBits(n uint32) uint64 { return 1<<n - 1 }

// signExtend takes the low n bits of v as a signed number.
func signExtend(v uint64, n uint32) uint64 { return uint64(int64(v<<(64-n)) >> (64 - n)) }
