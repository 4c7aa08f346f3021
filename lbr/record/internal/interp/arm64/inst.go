package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"

// instSize is the size of every instruction.
const instSize = 4

// An inst is a decoded instruction. Each kind uses only some of the fields.
type inst struct {
	run  func(*CPU, *inst)
	row  *row
	imm  uint64
	mask uint64 // the bits of a general register that the result has
	traits
	cost uint8

	// The registers: the destination, two sources, and a third or an addend.
	// Loads and stores move d and a, and have their base in n.
	d, n, m, a uint8
	lane.Type
	modifier modifier // of m

	cond condition
	nzcv uint8 // the flags, if cond does not hold

	size     uint8 // how many bytes of memory a register takes
	indexing indexing

	lanes                  uint8 // how many
	dLanes, nLanes, mLanes layout
}

// setWidth makes the result a general register of 32 or 64 bits.
func (in *inst) setWidth(is64 bool) {
	in.Bits = 32
	if is64 {
		in.Bits = 64
	}
	in.SourceBits = in.Bits
	in.mask = lane.Ones(in.Bits)
}

// A word is an encoded instruction.
type word uint32

// field returns the bits from high down to low.
func (w word) field(high, low uint8) uint64 { return uint64(w) >> low & lane.Ones(high-low+1) }

// small returns a field of at most eight bits.
func (w word) small(high, low uint8) uint8 { return uint8(w.field(high, low)) }

// signedField returns a field that is extended with its sign.
func (w word) signedField(high, low uint8) uint64 {
	return lane.Extend(uint64(w)>>low, high-low+1, true)
}

func (w word) bit(at uint8) bool { return w>>at&1 != 0 }

// The lowest bits of the fields that name registers.
const (
	rd = 0
	rn = 5
	ra = 10
	rm = 16
)

// reg returns the number of a vector register, or of a general register where 31 is sp.
func (w word) reg(low uint8) uint8 { return w.small(low+4, low) }

// regOrZero returns the number of a general register where 31 is the zero register.
func (w word) regOrZero(low uint8) uint8 {
	if w.reg(low) == sp {
		return zr
	}
	return w.reg(low)
}

// A condition has bit i set if it holds when the flags are i.
type condition uint16

// conditions are the sixteen that an instruction can name.
var conditions = makeConditions()

func makeConditions() (all [16]condition) {
	const never = 15 // which despite its name always holds
	for nzcv := range 16 {
		n, z, c, v := nzcv&flagN != 0, nzcv&flagZ != 0, nzcv&flagC != 0, nzcv&flagV != 0
		// These are eq, cs, mi, vs, hi, ge, gt and al. The opposite of each follows it.
		for i, holds := range []bool{z, c, n, v, c && !z, n == v, n == v && !z, true} {
			if holds {
				all[2*i] |= 1 << nzcv
			} else {
				all[2*i+1] |= 1 << nzcv
			}
		}
	}
	all[never] = all[never-1]
	return all
}

// A modifier is what happens to a register on its way into an instruction. Every
// shift and extension but rotation is three shifts in a row: up, down, and left.
type modifier struct {
	kind           modifierKind
	up, down, left uint8
}

type modifierKind uint8

const (
	unmodified modifierKind = iota
	unsignedField
	signedField
	rotation // to the right, by down
)

// bitField returns the modifier that takes the bits from high down to low,
// extends them, and shifts them to the left.
func bitField(high, low, left uint8, signed bool) modifier {
	m := modifier{kind: unsignedField, up: 63 - high, down: 63 - high + low, left: left}
	if signed {
		m.kind = signedField
	}
	return m
}

// extension returns the modifier for an option field: uxtb, uxth, ..., sxtx.
func extension(option, left uint8) modifier {
	const signedOption = 4
	return bitField(8<<(option%signedOption)-1, 0, left, option >= signedOption)
}

// plainOperand is operand for an instruction without a modifier.
func (s *state) plainOperand(in *inst) uint64 { return s.x(in.m) + in.imm }

// operand returns the second operand: the modified register m, or else imm.
func (s *state) operand(in *inst) uint64 {
	value := s.x(in.m)
	m := &in.modifier
	switch m.kind {
	case unmodified:
		return value + in.imm
	case unsignedField:
		return value << (m.up % 64) >> (m.down % 64) << (m.left % 64)
	case signedField:
		return uint64(int64(value<<(m.up%64))>>(m.down%64)) << (m.left % 64)
	}
	return value&in.mask>>m.down | value<<(in.Bits-m.down)
}
