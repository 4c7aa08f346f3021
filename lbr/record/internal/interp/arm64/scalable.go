package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp"

// scalableClasses are the part of SVE with which glibc copies and sets memory on
// the processors that have it. All their lanes are bytes. The predicate that governs
// a load or a store is an inst's a.
var scalableClasses = []class{
	{
		forms:  []form{{pattern: "00000100 ?? 10 .... 111000 11111 .....", decode: decodeCount}},
		common: row{run: countLanes, traits: scalable},
		rows: []row{
			{name: "cntb", opcode: "00"},
			{name: "cnth", opcode: "01"},
			{name: "cntw", opcode: "10"},
			{name: "cntd", opcode: "11"},
		},
	},
	{
		forms: []form{{pattern: "00100101 00 011000 111000 11111 0 ....", decode: decodePredicate}},
		rows:  []row{{name: "ptrue", run: ptrue, traits: scalable}},
	},
	{
		forms: []form{{pattern: "00100101 00 1 ..... 000 . 11 ..... 0 ....", decode: decodeWhile}},
		rows:  []row{{name: "whilelo", run: whilelo, traits: scalable}},
	},
	{
		forms: []form{{pattern: "00000101 00 100000 001110 ..... .....", decode: decodeScalableDuplicate}},
		rows:  []row{{name: "dup (sve)", run: duplicateScalable, traits: scalable | usesVectors}},
	},
	{
		forms:  []form{{pattern: "1?10010 0000 0 .... 1?1 ... ..... .....", decode: decodeOffsetInVectors}},
		common: row{traits: scalable | usesVectors},
		rows: []row{
			{name: "ld1b", opcode: "0 0", run: loadScalable},
			{name: "st1b", opcode: "1 1", run: storeScalable},
		},
	},
	{
		forms:  []form{{pattern: "1?10010 0000 ..... 010 ... ..... .....", decode: decodeOffsetInBytes}},
		common: row{traits: scalable | usesVectors},
		rows: []row{
			{name: "ld1b", opcode: "0", run: loadScalable},
			{name: "st1b", opcode: "1", run: storeScalable},
		},
	},
}

// maxVectorLength is the most bytes that the interpreter holds of a scalable vector.
const maxVectorLength = interp.MaxAccess

// A scalableVector is a whole register of SVE, whose first bytes are NEON's.
type scalableVector struct {
	bytes   [maxVectorLength]byte
	unknown interp.ByteMask
}

// A predicate makes the first lanes of a vector active, which is all that the
// instructions here can say. The zero predicate is unknown.
type predicate struct {
	active  uint8
	isKnown bool
}

func decodeCount(w word, in *inst) bool {
	in.d = w.regOrZero(rd)
	in.size = w.laneSize()
	in.imm = w.field(19, 16) + 1
	return true
}

func decodePredicate(w word, in *inst) bool {
	in.d = w.small(3, 0)
	return true
}

func decodeWhile(w word, in *inst) bool {
	in.setWidth(w.bit(12))
	in.n = w.regOrZero(rn)
	in.m = w.regOrZero(rm)
	return decodePredicate(w, in)
}

func decodeScalableDuplicate(w word, in *inst) bool {
	in.setVectors(w)
	return true
}

func decodeOffsetInVectors(w word, in *inst) bool {
	in.setVectors(w)
	in.a = w.small(12, 10)
	in.imm = w.signedField(19, 16)
	return true
}

func decodeOffsetInBytes(w word, in *inst) bool {
	in.setVectors(w)
	in.a = w.small(12, 10)
	in.m = w.regOrZero(rm)
	return in.m != zr
}

// fetchVectorLength reports whether the thread has SVE, with vectors that are short enough.
func (c *CPU) fetchVectorLength() bool {
	length := c.vectorLength.get(c.thread.VectorLength)
	return length.state == known && vectorSize <= length.value && length.value <= maxVectorLength
}

func countLanes(c *CPU, in *inst) { c.setX(in.d, c.vectorLength.value/uint64(in.size)*in.imm) }

func ptrue(c *CPU, in *inst) { c.predicates[in.d] = predicate{uint8(c.vectorLength.value), true} }

func whilelo(c *CPU, in *inst) {
	first, limit := c.source(in, in.n), c.source(in, in.m)
	active := min(limit-min(first, limit), c.vectorLength.value)
	c.predicates[in.d] = predicate{uint8(active), c.taint == known}
	// N says that the first lane is active, Z that none is, and C that the last is not.
	switch active {
	case 0:
		c.setFlags(flagZ | flagC)
	case c.vectorLength.value:
		c.setFlags(flagN)
	default:
		c.setFlags(flagN | flagC)
	}
}

// z returns a whole register. Beyond NEON's part, it is known only while an
// instruction of SVE is the last that this burst has seen write it.
func (c *CPU) z(number uint8) *scalableVector {
	z := &c.scalableVectors[number]
	v := &c.vectors[number]
	if !v.isScalable {
		v.putBytes((*[vectorSize]byte)(z.bytes[:]))
		z.unknown = ^interp.ByteMask(allBytes) | interp.ByteMask(v.unknown)
	}
	return z
}

func (c *CPU) setZ(number uint8, z *scalableVector) {
	if c.taint != known {
		z.unknown = interp.AllBytes(maxVectorLength)
	}
	c.scalableVectors[number] = *z
	c.vectors[number] = vector{halvesOf((*[vectorSize]byte)(z.bytes[:])), uint16(z.unknown), true}
}

func duplicateScalable(c *CPU, in *inst) {
	var z scalableVector
	value := byte(c.x(in.n))
	for i := range z.bytes {
		z.bytes[i] = value
	}
	c.setZ(in.d, &z)
}

// activeBytes returns the memory that a load or a store touches.
func (c *CPU) activeBytes(in *inst) (addr uint64, size int) {
	governing := c.predicates[in.a]
	if !governing.isKnown {
		c.taint = unknown
	}
	return c.x(in.n) + c.x(in.m) + in.imm*c.vectorLength.value, int(governing.active)
}

func loadScalable(c *CPU, in *inst) {
	var z scalableVector
	addr, size := c.activeBytes(in)
	z.unknown = c.loadBytes(in, addr, z.bytes[:size])
	c.setZ(in.d, &z)
}

func storeScalable(c *CPU, in *inst) {
	z := c.z(in.d)
	addr, size := c.activeBytes(in)
	c.storeBytes(in, addr, z.bytes[:size], z.unknown&interp.AllBytes(size))
}
