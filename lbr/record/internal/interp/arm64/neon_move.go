package arm64

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// neonMoveClasses are the NEON instructions that move bits and compute nothing.
var neonMoveClasses = []class{
	{
		forms:  []form{{pattern: "0 ? 0 ?1110000 ..... 0 ???? 1 ..... .....", decode: decodeFromLane}},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "dup", opcode: ". 0 0000", run: duplicateLane},
			{name: "dup", opcode: "1 1 0000", run: moveLaneToScalar},
		},
	},
	{
		forms: []form{{pattern: "0 . 0 01110000 ..... 0 0001 1 ..... .....", decode: decodeDuplicateGeneral}},
		rows:  []row{{name: "dup", run: duplicateGeneral, traits: usesVectors}},
	},
	{
		forms:  []form{{pattern: "0 . 0 01110000 ..... 0 01?1 1 ..... .....", decode: decodeToGeneral}},
		common: row{run: moveLaneToGeneral, traits: usesVectors},
		rows: []row{
			{name: "smov", opcode: "0", traits: signed},
			{name: "umov", opcode: "1"},
		},
	},
	{
		forms:  []form{{pattern: "0 1 ? 01110000 ..... 0 ???? 1 ..... .....", decode: decodeInsert}},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "ins", opcode: "0 0011", run: insertGeneral},
			{name: "ins", opcode: "1 ....", run: insertLane},
		},
	},
	{
		forms:  []form{{pattern: "0 ? ? 0111100000 ... ???? ? 1 ..... .....", decode: decodeVectorImmediate}},
		common: row{run: halfwise, traits: usesVectors},
		rows: []row{
			{name: "fmov", opcode: ". 0 1111 .", op: lane.Second},
			{name: "fmov", opcode: "1 1 1111 0", op: lane.Second},
			{name: "movi", opcode: ". . 1110 0", op: lane.Second},
			{name: "movi", opcode: ". 0 110. 0", op: lane.Second},
			{name: "movi", opcode: ". 0 10.0 0", op: lane.Second},
			{name: "movi", opcode: ". 0 0..0 0", op: lane.Second},
			{name: "mvni", opcode: ". 1 110. 0", op: lane.Swapped(lane.Not)},
			{name: "mvni", opcode: ". 1 10.0 0", op: lane.Swapped(lane.Not)},
			{name: "mvni", opcode: ". 1 0..0 0", op: lane.Swapped(lane.Not)},
			{name: "orr", opcode: ". 0 10.1 0", op: lane.Or, traits: accumulates},
			{name: "orr", opcode: ". 0 0..1 0", op: lane.Or, traits: accumulates},
			{name: "bic", opcode: ". 1 10.1 0", op: lane.AndNot, traits: accumulates},
			{name: "bic", opcode: ". 1 0..1 0", op: lane.AndNot, traits: accumulates},
		},
	},
	{
		forms:  []form{{pattern: "0 . ? 01110 ?? 10000 00??? 10 ..... .....", decode: decodeHalves}},
		common: row{run: halfwise, traits: usesVectors},
		rows: []row{
			{name: "rev64", opcode: "0 00 000", op: lane.Reverse(8, 64)},
			{name: "rev64", opcode: "0 01 000", op: lane.Reverse(16, 64)},
			{name: "rev64", opcode: "0 10 000", op: lane.Reverse(32, 64)},
			{name: "rev32", opcode: "1 00 000", op: lane.Reverse(8, 32)},
			{name: "rev32", opcode: "1 01 000", op: lane.Reverse(16, 32)},
			{name: "rev16", opcode: "0 00 001", op: lane.Reverse(8, 16)},
			{name: "not", opcode: "1 00 101", op: lane.Not},
			{name: "rbit", opcode: "1 01 101", op: lane.Reverse(1, 8)},
		},
	},
	{
		forms:  []form{{pattern: "0 . 0 01110 .. 0 ..... 0 ??? 10 ..... .....", decode: decodeTwoVectors}},
		common: row{traits: usesVectors, sizes: bhsd},
		rows: []row{
			{name: "uzp1", opcode: "001", run: permute(unzip, 0)},
			{name: "uzp2", opcode: "101", run: permute(unzip, 1)},
			{name: "trn1", opcode: "010", run: permute(transpose, 0)},
			{name: "trn2", opcode: "110", run: permute(transpose, 1)},
			{name: "zip1", opcode: "011", run: permute(zip, 0)},
			{name: "zip2", opcode: "111", run: permute(zip, 1)},
		},
	},
	{
		forms: []form{{pattern: "0 . 1 01110 00 0 ..... 0 .... 0 ..... .....", decode: decodeExtractVector}},
		rows:  []row{{name: "ext", run: ext, traits: usesVectors}},
	},
	{
		forms:  []form{{pattern: "0 . 0 01110 00 0 ..... 0 .. ? 00 ..... .....", decode: decodeLookUp}},
		common: row{run: lookUp, traits: usesVectors, sizes: onlyB, cost: 2},
		rows: []row{
			{name: "tbl", opcode: "0"},
			{name: "tbx", opcode: "1", traits: accumulates},
		},
	},
}

// decodeLane decodes the field whose lowest set bit is a lane's size, and whose
// higher bits are its index. The lane is the first of nLanes.
func decodeLane(w word, in *inst) bool {
	code := w.small(20, 16)
	if code%16 == 0 {
		return false
	}
	size := uint8(1) << bits.TrailingZeros8(code)
	in.setVectors(w)
	in.setLanes(w, 8*size)
	in.nLanes.first = (code - size) / 2 * 8
	return true
}

func decodeFromLane(w word, in *inst) bool { return decodeLane(w, in) && in.lanes > 1 }

func decodeDuplicateGeneral(w word, in *inst) bool {
	ok := decodeFromLane(w, in)
	in.n = w.regOrZero(rn)
	return ok
}

func decodeToGeneral(w word, in *inst) bool {
	if !decodeLane(w, in) {
		return false
	}
	in.d = w.regOrZero(rd)
	in.Bits = 32 << w.field(30, 30)
	in.mask = lane.Ones(in.Bits)
	if in.Signed {
		return in.SourceBits < in.Bits
	}
	return (in.SourceBits == 64) == (in.Bits == 64)
}

func decodeInsert(w word, in *inst) bool {
	if !decodeLane(w, in) {
		return false
	}
	in.dLanes.first = in.nLanes.first
	in.nLanes.first = 8 * w.small(14, 11) &^ (in.Bits - 1)
	isFromLane := w.bit(29)
	if !isFromLane {
		in.n = w.regOrZero(rn)
	}
	return true
}

func decodeVectorImmediate(w word, in *inst) bool {
	decodeHalves(w, in)
	in.n = in.a
	in.imm = expandVectorImmediate(w)
	return true
}

// expandVectorImmediate returns the 64 bits that an immediate of eight stands for.
func expandVectorImmediate(w word) uint64 {
	imm := w.field(18, 16)<<5 | w.field(9, 5)
	mode := w.field(15, 12)
	isWide := w.bit(29)
	switch {
	case mode < 0b1000:
		return repeat(imm<<(8*w.field(14, 13)), 32)
	case mode < 0b1100:
		return repeat(imm<<(8*w.field(13, 13)), 16)
	case mode < 0b1110:
		// Ones are shifted in.
		return repeat((imm+1)<<(8<<w.field(12, 12))-1, 32)
	case mode == 0b1110 && !isWide:
		return repeat(imm, 8)
	case mode == 0b1110:
		var bytes uint64
		for i := range 8 {
			bytes |= imm >> i & 1 * 0xff << (8 * i)
		}
		return bytes
	}
	width := uint8(32)
	if isWide {
		width = 64
	} else if w.bit(11) {
		width = 16
	}
	return repeat(expandFloat(uint8(imm), width), width)
}

func decodeExtractVector(w word, in *inst) bool {
	decodeBitwise(w, in)
	in.imm = 8 * w.field(14, 11)
	return in.imm < uint64(w.vectorBits())
}

func decodeLookUp(w word, in *inst) bool {
	in.size = vectorSize * (w.small(14, 13) + 1)
	return decodeTwoVectors(w, in)
}

// sourceLane returns the one lane of n that an instruction reads.
func (s *state) sourceLane(in *inst) uint64 { return s.lane(in.n, in.nLanes.first, in.SourceBits) }

func duplicateLane(c *CPU, in *inst) { c.fill(in, in.d, c.sourceLane(in)) }

func duplicateGeneral(c *CPU, in *inst) { c.fill(in, in.d, c.x(in.n)) }

func moveLaneToScalar(c *CPU, in *inst) { c.setScalar(in, c.sourceLane(in)) }

func moveLaneToGeneral(c *CPU, in *inst) {
	c.write(in, lane.Extend(c.sourceLane(in), in.SourceBits, in.Signed))
}

func insertGeneral(c *CPU, in *inst) { c.setLane(in.d, in.dLanes.first, in.Bits, c.x(in.n)) }

func insertLane(c *CPU, in *inst) { c.setLane(in.d, in.dLanes.first, in.Bits, c.sourceLane(in)) }

// A permutation returns where lane i of the result comes from: an index in the
// lanes of n followed by those of m. part is 0 or 1, for the two instructions of each.
type permutation func(i, lanes, part uint8) uint8

func unzip(i, _, part uint8) uint8 { return 2*i + part }

func transpose(i, lanes, part uint8) uint8 { return i%2*lanes + i&^1 + part }

func zip(i, lanes, part uint8) uint8 { return i%2*lanes + i/2 + part*lanes/2 }

func permute(from permutation, part uint8) func(*CPU, *inst) {
	return func(c *CPU, in *inst) {
		var result halves
		for i := range in.lanes {
			source := in.n
			index := from(i, in.lanes, part)
			if index >= in.lanes {
				source = in.m
				index -= in.lanes
			}
			result.put(in.dLanes.at(i), in.Bits, c.lane(source, in.nLanes.at(index), in.Bits))
		}
		c.setV(in.d, result[0], result[1])
		c.spend(in.lanes)
	}
}

func ext(c *CPU, in *inst) {
	n, m := c.v(in.n), c.v(in.m)
	shift := in.imm % 64
	join := func(low, high uint64) uint64 { return low>>shift | high<<(64-shift) }
	switch {
	case !in.isFull():
		c.setV(in.d, join(n[0], m[0]), 0)
	case in.imm < 64:
		c.setV(in.d, join(n[0], n[1]), join(n[1], m[0]))
	default:
		c.setV(in.d, join(n[1], m[0]), join(m[0], m[1]))
	}
}

// lookUp replaces each byte of m by that byte of a table of size bytes, which is
// in the registers from n on.
func lookUp(c *CPU, in *inst) {
	var result halves
	for i := range in.lanes {
		index := uint8(c.lane(in.m, 8*i, 8))
		if index < in.size {
			result.put(8*i, 8, c.lane(listed(in.n, index/vectorSize), index%vectorSize*8, 8))
		} else {
			result.put(8*i, 8, c.lane(in.a, 8*i, 8))
		}
	}
	c.setV(in.d, result[0], result[1])
	c.spend(in.lanes)
}
