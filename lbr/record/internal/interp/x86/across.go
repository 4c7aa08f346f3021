package x86

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// acrossRows has the integer operations in which a lane of the result is computed from several lanes.
func acrossRows() []row {
	return slices.Concat(
		sized("dq", row{name: "vpconflict*", run: withSlowLanes(permute(earlierEquals)), cost: complexCost}),
		[]row{
			{name: "phminposuw vphminposuw", run: ofLastBlock(leastWithPlace)},
			{name: "mpsadbw vmpsadbw", run: withSlowLanes(permute(slidingDistances)), lane: 2, cost: multiplyCost},
			{name: "vdbpsadbw", run: withSlowLanes(permute(shuffledDistances)), lane: 2, cost: multiplyCost},
			{name: "vpmultishiftqb", run: permute(byteAtAnyBit), lane: 1},
			{name: "vpshufbitqmb", run: permute(selectedBit), lane: 1},
			{name: "extrq", run: extractBitField},
			{name: "insertq", run: insertBitField},
		},
	)
}

// earlierEquals has a bit for each earlier lane that equals lane i.
func earlierEquals(in *inst, i int, _, _, b *vector) value {
	var equals uint64
	for earlier := range i {
		equals |= oneIf(b.lane(earlier, in.lane) == b.lane(i, in.lane)) << earlier
	}
	return derived(equals, uint64(b.unknown&interp.AllBytes((i+1)*int(in.lane))))
}

func leastWithPlace(_, b block, _ uint8) block {
	// With the place in the low half, the least is also the first of its value.
	least := ^uint32(0)
	for place := range uint32(8) {
		least = min(least, b[place/2]>>(place%2*16)<<16|place)
	}
	return block{bits.RotateLeft32(least, 16)}
}

// distanceOfFour sums the distances between four bytes of a from start on, and those of a lane.
func distanceOfFour(a *vector, start int, other value) value {
	var four value
	for i := range 4 {
		four = four.or(a.get(start+i, 1).shiftedLeft(8 * uint64(i)))
	}
	return derived(sumOfDistances(lane{a: four.bits, b: other.bits}), four.unknown|other.unknown)
}

func slidingDistances(in *inst, i int, _, a, b *vector) value {
	inBlock := i / 8
	control := int(in.Immediate >> (3 * inBlock) & 7)
	return distanceOfFour(a, inBlock*blockSize+control&4+i%8, b.get(4*inBlock+control&3, 4))
}

// shuffledDistances slides over pairs of lanes of b, which the immediate picks as for pshufd.
func shuffledDistances(in *inst, i int, _, a, b *vector) value {
	first := i / 4 * 2
	low := b.get(amongFour(in, first).lane, 4)
	high := b.get(amongFour(in, first+1).lane, 4)
	window := low.or(high.shiftedLeft(32)).shiftedRight(8 * uint64(i%4)).low(4)
	return distanceOfFour(a, i/2*4, window)
}

func byteAtAnyBit(_ *inst, i int, _, a, b *vector) value {
	start := a.get(i, 1)
	rotated, _ := rotateRight(b.get(i/8, 8), start.bits, 8)
	rotated.unknown |= allOnesIf(!start.isKnown())
	return rotated
}

// selectedBit returns the bit as the sign of a byte.
func selectedBit(_ *inst, i int, _, a, b *vector) value {
	index := b.get(i, 1)
	bit := a.get(i/8, 8).bit(index.bits % 64)
	return derived(-bit.bits, bit.unknown|index.unknown)
}

// bitField returns the field that a length and a start, one byte each, name in the first
// 8 bytes of a vector. Its mask is unknown where the manual does not define it.
func (m *Machine) bitField(in *inst, control value) (mask value, start uint64) {
	length := (control.bits-1)%64 + 1
	start = control.bits >> 8 % 64
	if start+length > 64 {
		m.burst.MadeUnknown(in.row.name)
		return unknown, start
	}
	return derived(lowBits(length), control.low(2).unknown), start
}

// writeBitField finishes the instructions of SSE4a, which leave the other 8 bytes undefined.
func (m *Machine) writeBitField(register decode.Operand, result, mask value) {
	dst := &m.vectors[register.Register]
	dst.set(0, 8, value{result.bits, result.unknown | mask.unknown})
	dst.set(1, 8, unknown)
}

func extractBitField(m *Machine, in *inst) {
	register, control := in.b, known(in.Immediate)
	if !in.hasImmediate {
		register, control = in.dst, m.readVector(in, in.b).get(0, 8)
	}
	mask, start := m.bitField(in, control)
	m.writeBitField(register, m.readVector(in, register).get(0, 8).shiftedRight(start).masked(mask.bits), mask)
}

func insertBitField(m *Machine, in *inst) {
	source := m.readVector(in, in.b)
	control := known(in.Immediate)
	if !in.hasImmediate {
		control = source.get(1, 8)
	}
	mask, start := m.bitField(in, control)
	rest := m.readVector(in, in.dst).get(0, 8).masked(^(mask.bits << start))
	m.writeBitField(in.dst, rest.or(source.get(0, 8).masked(mask.bits).shiftedLeft(start)), mask)
}
