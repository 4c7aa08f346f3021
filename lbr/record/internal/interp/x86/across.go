package x86

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// acrossRows has the integer operations in which a lane of the result is computed from several lanes.
func acrossRows() []row {
	return slices.Concat(
		sized("dq", row{name: "vpconflict*", run: permute(earlierEquals), cost: complexCost}),
		[]row{
			{name: "phminposuw vphminposuw", run: ofLastBlock(leastWithPlace)},
			{name: "mpsadbw vmpsadbw", run: permute(slidingDistances), lane: 2, cost: multiplyCost},
			{name: "vdbpsadbw", run: permute(shuffledDistances), lane: 2, cost: multiplyCost},
			{name: "vpmultishiftqb", run: permute(byteAtAnyBit), lane: 1},
			{name: "vpshufbitqmb", run: permute(selectedBit), lane: 1},
			{name: "vgf2p8affineqb", run: permute(affineByte), lane: 1, cost: multiplyCost},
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

// affineByte multiplies a byte by a matrix of bits. Compilers use it to shift bytes.
func affineByte(in *inst, i int, _, a, b *vector) value {
	x := a.get(i, 1)
	matrix := b.get(i/8, 8)
	result := in.Immediate
	for bit := range 8 {
		result ^= uint64(bits.OnesCount64(matrix.bits>>(8*(7-bit))&x.bits)%2) << bit
	}
	return derived(result, x.unknown|matrix.unknown)
}
