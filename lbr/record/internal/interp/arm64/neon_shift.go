package arm64

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/fp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// The ops that several rows share.
var (
	addShifted      = lane.Accumulate(lane.Add, lane.Shift)
	addRounded      = lane.Accumulate(lane.Add, lane.RoundingShift)
	saturatingShift = lane.Saturating(lane.Shift)
	saturatingRound = lane.Saturating(lane.RoundingShift)
	shiftToUnsigned = lane.SaturatingToUnsigned(lane.Shift)
	roundToUnsigned = lane.SaturatingToUnsigned(lane.RoundingShift)
)

func shiftByWidth(o lane.Operands) uint64 { return o.N << o.SourceBits }

// neonShiftClasses are NEON's shifts, and the conversions that are encoded like them.
var neonShiftClasses = []class{
	{
		forms: []form{
			{pattern: "0 . ? 01110 .. 1 ..... 010?? 1 ..... .....", decode: decodeTwoVectors},
			{pattern: "0 1 ? 11110 .. 1 ..... 010?? 1 ..... .....", decode: decodeTwoVectors, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors, sizes: bhsd},
		rows: []row{
			{name: "sshl", opcode: "0 00", op: lane.Shift, scalar: onlyD, traits: signed},
			{name: "ushl", opcode: "1 00", op: lane.Shift, scalar: onlyD},
			{name: "sqshl", opcode: "0 01", op: saturatingShift, scalar: bhsd, traits: signed},
			{name: "uqshl", opcode: "1 01", op: saturatingShift, scalar: bhsd},
			{name: "srshl", opcode: "0 10", op: lane.RoundingShift, scalar: onlyD, traits: signed},
			{name: "urshl", opcode: "1 10", op: lane.RoundingShift, scalar: onlyD},
			{name: "sqrshl", opcode: "0 11", op: saturatingRound, scalar: bhsd, traits: signed},
			{name: "uqrshl", opcode: "1 11", op: saturatingRound, scalar: bhsd},
		},
	},
	{
		forms:  shiftForms(decodeShiftRight),
		common: row{run: lanewise, traits: usesVectors, sizes: bhsd},
		rows: []row{
			{name: "sshr", opcode: "0 00000", op: lane.Shift, scalar: onlyD, traits: signed},
			{name: "ushr", opcode: "1 00000", op: lane.Shift, scalar: onlyD},
			{name: "ssra", opcode: "0 00010", op: addShifted, scalar: onlyD, traits: accumulates | signed},
			{name: "usra", opcode: "1 00010", op: addShifted, scalar: onlyD, traits: accumulates},
			{name: "srshr", opcode: "0 00100", op: lane.RoundingShift, scalar: onlyD, traits: signed},
			{name: "urshr", opcode: "1 00100", op: lane.RoundingShift, scalar: onlyD},
			{name: "srsra", opcode: "0 00110", op: addRounded, scalar: onlyD, traits: accumulates | signed},
			{name: "ursra", opcode: "1 00110", op: addRounded, scalar: onlyD, traits: accumulates},
			{name: "sri", opcode: "1 01000", op: lane.ShiftAndInsert, scalar: onlyD, traits: accumulates},
		},
	},
	{
		forms:  shiftForms(decodeShiftRight),
		common: row{run: lanewise, traits: usesVectors | narrow, sizes: bhs},
		rows: []row{
			{name: "shrn", opcode: "0 10000", op: lane.Shift},
			{name: "sqshrun", opcode: "1 10000", op: shiftToUnsigned, scalar: bhs, traits: signed},
			{name: "rshrn", opcode: "0 10001", op: lane.RoundingShift},
			{name: "sqrshrun", opcode: "1 10001", op: roundToUnsigned, scalar: bhs, traits: signed},
			{name: "sqshrn", opcode: "0 10010", op: saturatingShift, scalar: bhs, traits: signed},
			{name: "uqshrn", opcode: "1 10010", op: saturatingShift, scalar: bhs},
			{name: "sqrshrn", opcode: "0 10011", op: saturatingRound, scalar: bhs, traits: signed},
			{name: "uqrshrn", opcode: "1 10011", op: saturatingRound, scalar: bhs},
		},
	},
	{
		forms:  shiftForms(decodeShiftLeft),
		common: row{run: lanewise, traits: usesVectors, sizes: bhsd},
		rows: []row{
			{name: "shl", opcode: "0 01010", op: lane.Shift, scalar: onlyD},
			{name: "sli", opcode: "1 01010", op: lane.ShiftAndInsert, scalar: onlyD, traits: accumulates},
			{name: "sqshlu", opcode: "1 01100", op: shiftToUnsigned, scalar: bhsd, traits: signed},
			{name: "sqshl", opcode: "0 01110", op: saturatingShift, scalar: bhsd, traits: signed},
			{name: "uqshl", opcode: "1 01110", op: saturatingShift, scalar: bhsd},
			{name: "sshll", opcode: "0 10100", op: lane.Shift, sizes: bhs, traits: long | signed},
			{name: "ushll", opcode: "1 10100", op: lane.Shift, sizes: bhs, traits: long},
		},
	},
	{
		forms:  shiftForms(decodeFractionBits),
		common: row{run: lanewise, traits: usesVectors | floating, sizes: hsd, cost: floatCost},
		rows: []row{
			{name: "scvtf", opcode: "0 11100", op: fp.FromInteger, scalar: hsd, traits: signed},
			{name: "ucvtf", opcode: "1 11100", op: fp.FromInteger, scalar: hsd},
			{name: "fcvtzs", opcode: "0 11111", op: fp.ToInteger(math.Trunc), scalar: hsd, traits: signed},
			{name: "fcvtzu", opcode: "1 11111", op: fp.ToInteger(math.Trunc), scalar: hsd},
		},
	},
}

// shiftForms returns the forms of a shift by an immediate.
func shiftForms(decode func(word, *inst) bool) []form {
	return []form{
		{pattern: "0 . ? 011110 ....... ????? 1 ..... .....", decode: decode},
		{pattern: "0 1 ? 111110 ....... ????? 1 ..... .....", decode: decode, scalar: true},
	}
}

// shiftedBits returns the width of lanes, which is the highest set bit of the immediate.
func (w word) shiftedBits() uint8 { return 8 << log2(w.small(22, 19)) }

func decodeShiftLeft(w word, in *inst) bool {
	if w.field(22, 19) == 0 {
		return false
	}
	in.imm = w.field(22, 16) - uint64(w.shiftedBits())
	return in.arrange(w, w.shiftedBits()/8)
}

// decodeShiftRight gives a negative count.
func decodeShiftRight(w word, in *inst) bool {
	ok := decodeShiftLeft(w, in)
	in.imm -= uint64(w.shiftedBits())
	return ok
}

func decodeFractionBits(w word, in *inst) bool {
	ok := decodeShiftRight(w, in)
	in.imm = -in.imm
	return ok
}
