package arm64

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/fp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

var floatLanes = row{run: lanewise, traits: usesVectors | floating, sizes: hsd, cost: floatCost}

// neonFloatClasses are NEON's floating-point arithmetic.
var neonFloatClasses = []class{
	{
		forms: []form{
			{pattern: "0 . ? 01110 ? . 1 ..... 11??? 1 ..... .....", decode: decodeTwoFloats},
			{pattern: "0 1 ? 11110 ? . 1 ..... 11??? 1 ..... .....", decode: decodeTwoFloats, scalar: true},
			{pattern: "0 . ? 01110 ? 1 0 ..... 00??? 1 ..... .....", decode: decodeTwoHalfFloats},
			{pattern: "0 1 ? 11110 ? 1 0 ..... 00??? 1 ..... .....", decode: decodeTwoHalfFloats, scalar: true},
		},
		common: floatLanes,
		rows: []row{
			{name: "fmaxnm", opcode: "0 0 000", op: fp.MaxNumber},
			{name: "fminnm", opcode: "0 1 000", op: fp.MinNumber},
			{name: "fmaxnmp", opcode: "1 0 000", run: pairwise, op: fp.MaxNumber},
			{name: "fminnmp", opcode: "1 1 000", run: pairwise, op: fp.MinNumber},
			{name: "fmla", opcode: "0 0 001", op: fp.MulAdd, traits: accumulates},
			{name: "fmls", opcode: "0 1 001", op: fp.MulSub, traits: accumulates},
			{name: "fadd", opcode: "0 0 010", op: fp.Add},
			{name: "fsub", opcode: "0 1 010", op: fp.Sub},
			{name: "faddp", opcode: "1 0 010", run: pairwise, op: fp.Add},
			{name: "fabd", opcode: "1 1 010", op: fp.Distance, scalar: hsd},
			{name: "fmulx", opcode: "0 0 011", run: clobberVector, scalar: hsd, traits: opaque},
			{name: "fmul", opcode: "1 0 011", op: fp.Mul},
			{name: "fcmeq", opcode: "0 0 100", op: fp.Equal, scalar: hsd},
			{name: "fcmge", opcode: "1 0 100", op: fp.GreaterOrEqual, scalar: hsd},
			{name: "fcmgt", opcode: "1 1 100", op: fp.Greater, scalar: hsd},
			{name: "facge", opcode: "1 0 101", op: fp.OfMagnitudes(fp.GreaterOrEqual), scalar: hsd},
			{name: "facgt", opcode: "1 1 101", op: fp.OfMagnitudes(fp.Greater), scalar: hsd},
			{name: "fmax", opcode: "0 0 110", op: fp.Max},
			{name: "fmin", opcode: "0 1 110", op: fp.Min},
			{name: "fmaxp", opcode: "1 0 110", run: pairwise, op: fp.Max},
			{name: "fminp", opcode: "1 1 110", run: pairwise, op: fp.Min},
			{name: "frecps", opcode: "0 0 111", run: clobberVector, scalar: hsd, traits: opaque},
			{name: "frsqrts", opcode: "0 1 111", run: clobberVector, scalar: hsd, traits: opaque},
			{name: "fdiv", opcode: "1 0 111", op: fp.Div, cost: divideCost},
		},
	},
	{
		forms: []form{
			{pattern: "0 . ? 01111 .. . ..... ???? . 0 ..... .....", decode: decodeFloatByElement},
			{pattern: "0 1 ? 11111 .. . ..... ???? . 0 ..... .....", decode: decodeFloatByElement, scalar: true},
		},
		common: floatLanes,
		rows: []row{
			{name: "fmla", opcode: "0 0001", op: fp.MulAdd, scalar: hsd, traits: accumulates},
			{name: "fmls", opcode: "0 0101", op: fp.MulSub, scalar: hsd, traits: accumulates},
			{name: "fmul", opcode: "0 1001", op: fp.Mul, scalar: hsd},
			{name: "fmulx", opcode: "1 1001", run: clobberVector, scalar: hsd, traits: opaque},
		},
	},
	{
		// M is zero in these.
		forms: []form{
			{pattern: "0 . ? 01110 ? . 10000 ????? 10 ..... .....", decode: decodeOneFloat},
			{pattern: "0 1 ? 11110 ? . 10000 ????? 10 ..... .....", decode: decodeOneFloat, scalar: true},
			{pattern: "0 . ? 01110 ? 1 11100 ????? 10 ..... .....", decode: decodeOneHalfFloat},
			{pattern: "0 1 ? 11110 ? 1 11100 ????? 10 ..... .....", decode: decodeOneHalfFloat, scalar: true},
		},
		common: floatLanes,
		rows: []row{
			{name: "fcmgt", opcode: "0 1 01100", op: fp.Greater, scalar: hsd},
			{name: "fcmge", opcode: "1 1 01100", op: fp.GreaterOrEqual, scalar: hsd},
			{name: "fcmeq", opcode: "0 1 01101", op: fp.Equal, scalar: hsd},
			{name: "fcmle", opcode: "1 1 01101", op: lane.Swapped(fp.GreaterOrEqual), scalar: hsd},
			{name: "fcmlt", opcode: "0 1 01110", op: lane.Swapped(fp.Greater), scalar: hsd},
			{name: "fabs", opcode: "0 1 01111", op: fp.Abs, cost: 1},
			{name: "fneg", opcode: "1 1 01111", op: fp.Neg, cost: 1},
			{name: "frintn", opcode: "0 0 11000", op: fp.Round(math.RoundToEven)},
			{name: "frintp", opcode: "0 1 11000", op: fp.Round(math.Ceil)},
			{name: "frinta", opcode: "1 0 11000", op: fp.Round(math.Round)},
			{name: "frintm", opcode: "0 0 11001", op: fp.Round(math.Floor)},
			{name: "frintz", opcode: "0 1 11001", op: fp.Round(math.Trunc)},
			{name: "frintx", opcode: "1 0 11001", op: fp.Round(math.RoundToEven)},
			{name: "frinti", opcode: "1 1 11001", op: fp.Round(math.RoundToEven)},
			{name: "fcvtns", opcode: "0 0 11010", op: fp.ToInteger(math.RoundToEven), scalar: hsd, traits: signed},
			{name: "fcvtnu", opcode: "1 0 11010", op: fp.ToInteger(math.RoundToEven), scalar: hsd},
			{name: "fcvtps", opcode: "0 1 11010", op: fp.ToInteger(math.Ceil), scalar: hsd, traits: signed},
			{name: "fcvtpu", opcode: "1 1 11010", op: fp.ToInteger(math.Ceil), scalar: hsd},
			{name: "fcvtms", opcode: "0 0 11011", op: fp.ToInteger(math.Floor), scalar: hsd, traits: signed},
			{name: "fcvtmu", opcode: "1 0 11011", op: fp.ToInteger(math.Floor), scalar: hsd},
			{name: "fcvtzs", opcode: "0 1 11011", op: fp.ToInteger(math.Trunc), scalar: hsd, traits: signed},
			{name: "fcvtzu", opcode: "1 1 11011", op: fp.ToInteger(math.Trunc), scalar: hsd},
			{name: "fcvtas", opcode: "0 0 11100", op: fp.ToInteger(math.Round), scalar: hsd, traits: signed},
			{name: "fcvtau", opcode: "1 0 11100", op: fp.ToInteger(math.Round), scalar: hsd},
			{name: "scvtf", opcode: "0 0 11101", op: fp.FromInteger, scalar: hsd, traits: signed},
			{name: "ucvtf", opcode: "1 0 11101", op: fp.FromInteger, scalar: hsd},
			{name: "frecpe", opcode: "0 1 11101", run: clobberVector, scalar: hsd, traits: opaque},
			{name: "frsqrte", opcode: "1 1 11101", run: clobberVector, scalar: hsd, traits: opaque},
			{name: "fsqrt", opcode: "1 1 11111", op: fp.Sqrt, cost: divideCost},
		},
	},
	{
		forms:  []form{{pattern: "0 . ? 01110 ? . 10000 ????? 10 ..... .....", decode: decodeOneFloat}},
		common: floatLanes,
		rows: []row{
			{name: "frint32z", opcode: "0 0 11110", op: fp.RoundWithin(32, math.Trunc)},
			{name: "frint32x", opcode: "1 0 11110", op: fp.RoundWithin(32, math.RoundToEven)},
			{name: "frint64z", opcode: "0 0 11111", op: fp.RoundWithin(64, math.Trunc)},
			{name: "frint64x", opcode: "1 0 11111", op: fp.RoundWithin(64, math.RoundToEven)},
			{name: "urecpe", opcode: "0 1 11100", run: clobberVector, sizes: onlyS, traits: opaque},
			{name: "ursqrte", opcode: "1 1 11100", run: clobberVector, sizes: onlyS, traits: opaque},
		},
	},
	{
		forms:  []form{{pattern: "0 . 0 01110 0 . 10000 1011? 10 ..... .....", decode: decodeChangeOfPrecision}},
		common: floatLanes,
		rows: []row{
			{name: "fcvtn", opcode: "0", op: fp.Convert, traits: narrow},
			{name: "fcvtl", opcode: "1", op: fp.Convert, traits: long},
		},
	},
	{
		forms:  []form{{pattern: "0 . 1 01110 .. 0 ..... 11??? 1 ..... .....", decode: decodeTwoVectors}},
		common: floatLanes,
		rows: []row{
			{name: "fcmla", opcode: "0..", run: clobberVector, traits: opaque},
			{name: "fcadd", opcode: "1.0", run: clobberVector, traits: opaque},
		},
	},
	{
		forms:  []form{{pattern: "0 1 1 01110 ? 0 11000 ????? 10 ..... .....", decode: decodeOneFloat}},
		common: floatLanes,
		rows: []row{
			{name: "fmaxnmv", opcode: "0 01100", run: reduce, op: fp.MaxNumber},
			{name: "fminnmv", opcode: "1 01100", run: reduce, op: fp.MinNumber},
			{name: "fmaxv", opcode: "0 01111", run: reduce, op: fp.Max},
			{name: "fminv", opcode: "1 01111", run: reduce, op: fp.Min},
		},
	},
	{
		forms:  []form{{pattern: "0 1 1 11110 ? . 11000 ????? 10 ..... .....", decode: decodeFloatPair}},
		common: floatLanes,
		rows: []row{
			{name: "fmaxnmp", opcode: "0 01100", run: reduce, op: fp.MaxNumber},
			{name: "fminnmp", opcode: "1 01100", run: reduce, op: fp.MinNumber},
			{name: "faddp", opcode: "0 01101", run: reduce, op: fp.Add},
			{name: "fmaxp", opcode: "0 01111", run: reduce, op: fp.Max},
			{name: "fminp", opcode: "1 01111", run: reduce, op: fp.Min},
		},
	},
}

// floatSize returns the size in bytes of lanes of single or double precision.
func (w word) floatSize() uint8 { return 4 << w.field(22, 22) }

func decodeOneFloat(w word, in *inst) bool { return in.arrange(w, w.floatSize()) }

func decodeOneHalfFloat(w word, in *inst) bool { return in.arrange(w, 2) }

func decodeTwoFloats(w word, in *inst) bool {
	in.m = w.reg(rm)
	return decodeOneFloat(w, in)
}

func decodeTwoHalfFloats(w word, in *inst) bool {
	in.m = w.reg(rm)
	return decodeOneHalfFloat(w, in)
}

func decodeFloatByElement(w word, in *inst) bool {
	size := [4]uint8{2, 0, 4, 8}[w.field(23, 22)]
	return size != 0 && in.arrangeByElement(w, size)
}

func decodeChangeOfPrecision(w word, in *inst) bool { return in.arrange(w, w.floatSize()/2) }

func decodeFloatPair(w word, in *inst) bool {
	in.setVectors(w)
	in.setLanes(w, 8*w.floatSize())
	in.lanes = 2
	return true
}
