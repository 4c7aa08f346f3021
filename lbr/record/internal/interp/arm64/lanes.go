package arm64

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// A sizeSet is a set of the sizes of lanes. A size in bytes is its own bit.
type sizeSet uint8

// The sets are named by the assembler's letters for 1, 2, 4 and 8 bytes.
const (
	onlyB sizeSet = 1
	onlyH sizeSet = 2
	onlyS sizeSet = 4
	onlyD sizeSet = 8
	hs            = onlyH | onlyS
	sd            = onlyS | onlyD
	bhs           = onlyB | hs
	hsd           = hs | onlyD
	bhsd          = bhs | onlyD
)

func log2(size uint8) uint8 { return uint8(bits.Len8(size) - 1) }

// A layout says where an operand's lanes are in its register. All is in bits.
type layout struct{ first, step, bits uint8 }

func packed(width uint8) layout { return layout{step: width, bits: width} }

func (l layout) at(i uint8) uint8 { return l.first + i*l.step }

func (l layout) read(v *halves, i uint8, signed bool) uint64 {
	at := l.at(i)
	return lane.Extend(v[at/64%2]>>(at%64), l.bits, signed)
}

// vectorBits returns how much of its registers a NEON instruction uses.
func (w word) vectorBits() uint8 { return 64 << w.field(30, 30) }

// isScalar reports whether a NEON instruction is in its scalar form.
func (w word) isScalar() bool { return w.bit(28) }

// setLanes gives all operands lanes of one width.
func (in *inst) setLanes(w word, width uint8) {
	in.lanes = w.vectorBits() / width
	in.dLanes = packed(width)
	in.nLanes = packed(width)
	in.mLanes = packed(width)
	in.Bits = width
	in.SourceBits = width
}

// setVectors decodes the destination and the first source.
func (in *inst) setVectors(w word) {
	in.d = w.reg(rd)
	in.n = w.reg(rn)
	if in.has(accumulates) {
		in.a = in.d
	}
}

// arrange decodes the destination and the first source, and lays out lanes of
// size bytes as the row's traits say. It reports whether the row has such lanes.
func (in *inst) arrange(w word, size uint8) bool {
	in.setVectors(w)
	width := 8 * size
	in.setLanes(w, width)
	if in.has(long | wide | narrow) {
		in.lanes = 64 / width
		// Narrow lanes are in one half of their register.
		if !w.isScalar() {
			in.dLanes.first = w.vectorBits() - 64
			in.nLanes.first = in.dLanes.first
			in.mLanes.first = in.dLanes.first
		}
	}
	if in.has(long | wide) {
		in.dLanes = packed(2 * width)
	}
	if in.has(wide | narrow) {
		in.nLanes = packed(2 * width)
	}
	if in.has(narrow) {
		in.mLanes = packed(2 * width)
	}
	in.Bits = in.dLanes.bits
	in.SourceBits = in.nLanes.bits
	in.giveUpOnHalves()
	if w.isScalar() {
		in.lanes = 1
		return in.row.scalar&sizeSet(size) != 0
	}
	return in.row.sizes&sizeSet(size) != 0 && in.lanes > 1
}

// giveUpOnHalves makes the results of arithmetic in half precision unknown.
func (in *inst) giveUpOnHalves() {
	if in.has(floating) && (in.Bits == 16 || in.SourceBits == 16) {
		in.traits |= opaque
	}
}

// spend charges the burst for the interpreter's work on some lanes.
func (c *CPU) spend(lanes uint8) {
	const lanesPerInstruction = 2
	c.burst.Spend(int(lanes / lanesPerInstruction))
}

// clobberVector runs an opaque instruction that writes a vector register.
func clobberVector(c *CPU, in *inst) { c.setV(in.d, 0, 0) }

// lanewise applies the row's op to each lane. M is a lane of register m, or else imm.
func lanewise(c *CPU, in *inst) {
	n, m, addend := c.v(in.n), c.v(in.m), c.v(in.a)
	var result halves
	if in.dLanes.first != 0 {
		result[0] = c.lane(in.d, 0, 64)
	}
	op := in.row.op
	for i := range in.lanes {
		result.put(in.dLanes.at(i), in.Bits, op(lane.Operands{
			N:    in.nLanes.read(n, i, in.Signed),
			M:    in.mLanes.read(m, i, in.Signed) + in.imm,
			D:    in.dLanes.read(addend, i, in.Signed),
			Type: in.Type,
		}))
	}
	c.setV(in.d, result[0], result[1])
	c.spend(in.lanes)
}

// halfwise is lanewise for an op that can work on 64 bits at once.
func halfwise(c *CPU, in *inst) { c.applyToHalves(in, in.row.op) }

func (c *CPU) applyToHalves(in *inst, op lane.Op) {
	n, m, addend := c.v(in.n), c.v(in.m), c.v(in.a)
	low := op(lane.Operands{N: n[0], M: m[0] + in.imm, D: addend[0]})
	var high uint64
	if in.isFull() {
		high = op(lane.Operands{N: n[1], M: m[1] + in.imm, D: addend[1]})
	}
	c.setV(in.d, low, high)
}

// isFull reports whether the result fills both halves of its register.
func (in *inst) isFull() bool { return in.lanes*in.Bits > 64 }

// compareEqual is lanewise, but faster for bytes, in which string routines spend their time.
func compareEqual(c *CPU, in *inst) {
	if in.Bits == 8 {
		c.applyToHalves(in, lane.EqualBytes)
	} else {
		lanewise(c, in)
	}
}

// pairwise applies the row's op to each two neighbours in n, and then in m.
func pairwise(c *CPU, in *inst) {
	var result halves
	op := in.row.op
	pairs := in.lanes / 2
	for half, source := range [2]*halves{c.v(in.n), c.v(in.m)} {
		for i := range pairs {
			result.put(in.dLanes.at(uint8(half)*pairs+i), in.Bits, op(lane.Operands{
				N:    in.nLanes.read(source, 2*i, in.Signed),
				M:    in.nLanes.read(source, 2*i+1, in.Signed),
				Type: in.Type,
			}))
		}
	}
	c.setV(in.d, result[0], result[1])
	c.spend(in.lanes)
}

// reduce combines all lanes into one. It does so in a tree, as the choice among NaNs requires.
func reduce(c *CPU, in *inst) {
	var values [vectorSize]uint64
	source := c.v(in.n)
	for i := range in.lanes {
		values[i] = in.nLanes.read(source, i, in.Signed)
	}
	for count := in.lanes / 2; count > 0; count /= 2 {
		for i := range count {
			values[i] = in.row.op(lane.Operands{N: values[2*i], M: values[2*i+1], Type: in.Type})
		}
	}
	c.setV(in.d, values[0]&lane.Ones(in.Bits), 0)
	c.spend(in.lanes)
}

// fill puts one value in every lane of a register.
func (s *state) fill(in *inst, number uint8, value uint64) {
	half := repeat(value&lane.Ones(in.Bits), in.Bits)
	s.setV(number, half, half&lane.Mask(in.isFull()))
}
