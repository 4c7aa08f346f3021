package arm64

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/fp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

var floatScalar = row{run: computeFloat, traits: usesVectors | floating, cost: floatCost}

// floatClasses are the scalar floating-point instructions.
var floatClasses = []class{
	{
		forms:  []form{{pattern: "00011110 .. 1 ?????? 10000 ..... .....", decode: decodeFloat}},
		common: floatScalar,
		rows: []row{
			{name: "fabs", opcode: "000001", op: fp.Abs, cost: 1},
			{name: "fneg", opcode: "000010", op: fp.Neg, cost: 1},
			{name: "fsqrt", opcode: "000011", op: fp.Sqrt, cost: divideCost},
			{name: "frintn", opcode: "001000", op: fp.Round(math.RoundToEven)},
			{name: "frintp", opcode: "001001", op: fp.Round(math.Ceil)},
			{name: "frintm", opcode: "001010", op: fp.Round(math.Floor)},
			{name: "frintz", opcode: "001011", op: fp.Round(math.Trunc)},
			{name: "frinta", opcode: "001100", op: fp.Round(math.Round)},
			{name: "frintx", opcode: "001110", op: fp.Round(math.RoundToEven)},
			{name: "frinti", opcode: "001111", op: fp.Round(math.RoundToEven)},
		},
	},
	{
		forms:  []form{{pattern: "00011110 0. 1 0100?? 10000 ..... .....", decode: decodeFloat}},
		common: floatScalar,
		rows: []row{
			{name: "frint32z", opcode: "00", op: fp.RoundWithin(32, math.Trunc)},
			{name: "frint32x", opcode: "01", op: fp.RoundWithin(32, math.RoundToEven)},
			{name: "frint64z", opcode: "10", op: fp.RoundWithin(64, math.Trunc)},
			{name: "frint64x", opcode: "11", op: fp.RoundWithin(64, math.RoundToEven)},
		},
	},
	{
		forms:  []form{{pattern: "00011110 .. 1 0001.. 10000 ..... .....", decode: decodeConvert}},
		common: floatScalar,
		rows:   []row{{name: "fcvt", op: fp.Convert}},
	},
	{
		forms:  []form{{pattern: "00011110 .. 1 ..... ???? 10 ..... .....", decode: decodeFloats}},
		common: floatScalar,
		rows: []row{
			{name: "fmul", opcode: "0000", op: fp.Mul},
			{name: "fdiv", opcode: "0001", op: fp.Div, cost: divideCost},
			{name: "fadd", opcode: "0010", op: fp.Add},
			{name: "fsub", opcode: "0011", op: fp.Sub},
			{name: "fmax", opcode: "0100", op: fp.Max},
			{name: "fmin", opcode: "0101", op: fp.Min},
			{name: "fmaxnm", opcode: "0110", op: fp.MaxNumber},
			{name: "fminnm", opcode: "0111", op: fp.MinNumber},
			{name: "fnmul", opcode: "1000", op: fp.NegatedMul},
		},
	},
	{
		forms:  []form{{pattern: "00011111 .. ? ..... ? ..... ..... .....", decode: decodeFused}},
		common: floatScalar,
		rows: []row{
			{name: "fmadd", opcode: "0 0", op: fp.MulAdd},
			{name: "fmsub", opcode: "0 1", op: fp.MulSub},
			{name: "fnmadd", opcode: "1 0", op: fp.NegatedAddend(fp.MulSub)},
			{name: "fnmsub", opcode: "1 1", op: fp.NegatedAddend(fp.MulAdd)},
		},
	},
	{
		forms: []form{
			{pattern: "00011110 .. 1 ..... 001000 ..... ? 0000", decode: decodeFloats},
			{pattern: "00011110 .. 1 00000 001000 ..... ? 1000", decode: decodeFloat},
		},
		common: floatScalar,
		rows: []row{
			{name: "fcmp", opcode: "0", run: fcmp},
			{name: "fcmpe", opcode: "1", run: fcmp},
		},
	},
	{
		forms: []form{{pattern: "00011110 .. 1 ..... .... ?? ..... ? ....", decode: decodeFloatCondition}},
		rows: []row{
			{name: "fccmp", opcode: "01 0", run: fccmp, traits: usesVectors | floating, cost: floatCost},
			{name: "fccmpe", opcode: "01 1", run: fccmp, traits: usesVectors | floating, cost: floatCost},
			{name: "fcsel", opcode: "11 .", run: fcsel, traits: usesVectors},
		},
	},
	{
		forms: []form{{pattern: "00011110 .. 1 000000 10000 ..... .....", decode: decodeFloat}},
		rows:  []row{{name: "fmov", run: moveLaneToScalar, traits: usesVectors}},
	},
	{
		forms: []form{{pattern: "00011110 .. 1 ........ 100 00000 .....", decode: decodeFloatImmediate}},
		rows:  []row{{name: "fmov", run: moveImmediateToScalar, traits: usesVectors}},
	},
	{
		forms:  []form{{pattern: ". 0011110 .. 1 0. 11? 000000 ..... .....", decode: decodeFloatMove}},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "fmov", opcode: "0", run: moveLaneToGeneral},
			{name: "fmov", opcode: "1", run: moveGeneralToFloat},
		},
	},
	{
		forms:  []form{{pattern: ". 0011110 .. ? ?? ??? ?????? ..... .....", decode: decodeToInteger}},
		common: row{run: toInteger, traits: usesVectors | floating, cost: floatCost},
		rows: []row{
			{name: "fcvtns", opcode: "1 00 000 000000", op: fp.ToInteger(math.RoundToEven), traits: signed},
			{name: "fcvtnu", opcode: "1 00 001 000000", op: fp.ToInteger(math.RoundToEven)},
			{name: "fcvtas", opcode: "1 00 100 000000", op: fp.ToInteger(math.Round), traits: signed},
			{name: "fcvtau", opcode: "1 00 101 000000", op: fp.ToInteger(math.Round)},
			{name: "fcvtps", opcode: "1 01 000 000000", op: fp.ToInteger(math.Ceil), traits: signed},
			{name: "fcvtpu", opcode: "1 01 001 000000", op: fp.ToInteger(math.Ceil)},
			{name: "fcvtms", opcode: "1 10 000 000000", op: fp.ToInteger(math.Floor), traits: signed},
			{name: "fcvtmu", opcode: "1 10 001 000000", op: fp.ToInteger(math.Floor)},
			{name: "fcvtzs", opcode: "1 11 000 000000", op: fp.ToInteger(math.Trunc), traits: signed},
			{name: "fcvtzu", opcode: "1 11 001 000000", op: fp.ToInteger(math.Trunc)},
			{name: "fcvtzs", opcode: "0 11 000 ......", op: fp.ToInteger(math.Trunc), traits: signed},
			{name: "fcvtzu", opcode: "0 11 001 ......", op: fp.ToInteger(math.Trunc)},
		},
	},
	{
		forms: []form{
			{pattern: ". 0011110 .. 1 00 01? 000000 ..... .....", decode: decodeFromInteger},
			{pattern: ". 0011110 .. 0 00 01? ...... ..... .....", decode: decodeFromInteger},
		},
		common: row{run: fromInteger, op: fp.FromInteger, traits: usesVectors | floating, cost: floatCost},
		rows: []row{
			{name: "scvtf", opcode: "0", traits: signed},
			{name: "ucvtf", opcode: "1"},
		},
	},
	{
		forms:  []form{{pattern: "0 0011110 01 1 11 110 000000 ..... .....", decode: decodeToInteger}},
		common: floatScalar,
		rows:   []row{{name: "fjcvtzs", run: fjcvtzs}},
	},
}

// floatWidths are by the two bits that name a precision. One of the four names none.
var floatWidths = [4]uint8{32, 64, 0, 16}

func decodeFloat(w word, in *inst) bool {
	in.setVectors(w)
	in.Bits = floatWidths[w.field(23, 22)]
	in.SourceBits = in.Bits
	in.giveUpOnHalves()
	return in.Bits != 0
}

func decodeFloats(w word, in *inst) bool {
	in.m = w.reg(rm)
	return decodeFloat(w, in)
}

func decodeFused(w word, in *inst) bool {
	in.a = w.reg(ra)
	return decodeFloats(w, in)
}

func decodeConvert(w word, in *inst) bool {
	ok := decodeFloat(w, in)
	in.Bits = floatWidths[w.field(16, 15)]
	in.giveUpOnHalves()
	return ok && in.Bits != 0 && in.Bits != in.SourceBits
}

func decodeFloatCondition(w word, in *inst) bool {
	in.cond = conditions[w.field(15, 12)]
	in.nzcv = w.small(3, 0)
	return decodeFloats(w, in)
}

func decodeFloatImmediate(w word, in *inst) bool {
	if !decodeFloat(w, in) {
		return false
	}
	in.imm = expandFloat(w.small(20, 13), in.Bits)
	return true
}

// expandFloat returns the number of a width that has an immediate's sign, three
// bits of exponent and four of fraction.
func expandFloat(imm, width uint8) uint64 {
	exponentBits := 3*log2(width) - 7 // 5, 8 or 11
	fractionBits := width - 1 - exponentBits
	bias := lane.Ones(exponentBits - 1)
	exponent := bias + 1 + lane.Extend(uint64(imm>>4), 3, true)
	return uint64(imm>>7)<<(width-1) | exponent<<fractionBits | uint64(imm&0xf)<<(fractionBits-4)
}

// decodeFloatMove decodes a move between a general register and a lane.
func decodeFloatMove(w word, in *inst) bool {
	in.setWidth(w.bit(31))
	in.SourceBits = floatWidths[w.field(23, 22)]
	toFloat := w.bit(16)
	if toFloat {
		in.d = w.reg(rd)
		in.n = w.regOrZero(rn)
	} else {
		in.d = w.regOrZero(rd)
		in.n = w.reg(rn)
	}
	isUpperHalf := w.bit(19)
	if isUpperHalf {
		ok := in.SourceBits == 0 && in.Bits == 64
		in.SourceBits = 64
		in.nLanes.first = 64
		return ok
	}
	return in.SourceBits == in.Bits || in.SourceBits == 16
}

// decodeFraction puts in imm how many bits of an integer of a width are a fraction.
func decodeFraction(w word, in *inst, width uint8) bool {
	isFixedPoint := !w.bit(21)
	if isFixedPoint {
		in.imm = 64 - w.field(15, 10)
	}
	return in.imm <= uint64(width)
}

func decodeToInteger(w word, in *inst) bool {
	ok := decodeFloat(w, in)
	in.d = w.regOrZero(rd)
	in.Bits = 32 << w.field(31, 31)
	in.mask = lane.Ones(in.Bits)
	return ok && decodeFraction(w, in, in.Bits)
}

func decodeFromInteger(w word, in *inst) bool {
	ok := decodeFloat(w, in)
	in.n = w.regOrZero(rn)
	in.SourceBits = 32 << w.field(31, 31)
	return ok && decodeFraction(w, in, in.SourceBits)
}

// scalar returns the lowest lane of a vector register, as a source of the instruction.
func (s *state) scalar(in *inst, number uint8) uint64 { return s.lane(number, 0, in.SourceBits) }

func (s *state) setScalar(in *inst, value uint64) { s.setV(in.d, value&lane.Ones(in.Bits), 0) }

func computeFloat(c *CPU, in *inst) {
	operands := lane.Operands{N: c.scalar(in, in.n), M: c.scalar(in, in.m), D: c.scalar(in, in.a), Type: in.Type}
	c.setScalar(in, in.row.op(operands))
}

func fcmp(c *CPU, in *inst) {
	c.setFlags(uint8(fp.Flags(lane.Operands{N: c.scalar(in, in.n), M: c.scalar(in, in.m), Type: in.Type})))
}

func fccmp(c *CPU, in *inst) { c.compareIf(in, fcmp) }

func fcsel(c *CPU, in *inst) {
	if c.holds(in.cond) {
		c.setScalar(in, c.scalar(in, in.n))
	} else {
		c.setScalar(in, c.scalar(in, in.m))
	}
}

func moveImmediateToScalar(c *CPU, in *inst) { c.setScalar(in, in.imm) }

func moveGeneralToFloat(c *CPU, in *inst) {
	if in.nLanes.first != 0 {
		c.setLane(in.d, 64, 64, c.x(in.n))
	} else {
		c.setScalar(in, c.source(in, in.n))
	}
}

func toInteger(c *CPU, in *inst) {
	c.write(in, in.row.op(lane.Operands{N: c.scalar(in, in.n), M: in.imm, Type: in.Type}))
}

func fromInteger(c *CPU, in *inst) {
	c.setScalar(in, in.row.op(lane.Operands{N: c.source(in, in.n), M: in.imm, Type: in.Type}))
}

func fjcvtzs(c *CPU, in *inst) {
	integer, isExact := fp.ToJavaScript(c.scalar(in, in.n))
	c.write(in, uint64(integer))
	c.setFlags(flagZ & uint8(lane.Mask(isExact)))
}
