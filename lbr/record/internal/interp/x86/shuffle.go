package x86

import (
	"math/bits"
	"slices"
)

// shuffleRows has what moves lanes to other places.
func shuffleRows() []row { return slices.Concat(fixedShuffleRows(), blockRows(), permutationRows()) }

// A place is a lane of a source.
type place struct {
	source source
	lane   int
}

type source uint8

const (
	inZeros source = iota
	inA
	inB
)

// A picker says where lane i of the result comes from.
type picker func(in *inst, i int) place

// perBlock returns the number of lanes in a block.
func (in *inst) perBlock() int { return blockSize >> bits.TrailingZeros8(in.lane) }

// blockStart returns the first lane of the block that has lane i.
func (in *inst) blockStart(i int) int { return i &^ (in.perBlock() - 1) }

// field returns field i of the immediate, whose fields have width bits and repeat after its 8 bits.
func (in *inst) field(i, width int) int {
	return int(uint8(in.Immediate)) >> (i * width % 8) & (1<<width - 1)
}

func sourceIf(isB bool) source {
	if isB {
		return inB
	}
	return inA
}

func shuffle(pick picker) handler {
	return func(m *Machine, in *inst) {
		// An instruction whose a is in memory has only one source, and never picks from it.
		sources := [...]*vector{
			inZeros: &m.vectors[zeroVector],
			inA:     &m.vectors[in.a.Register],
			inB:     m.readVector(in, in.b),
		}
		result := m.newResult()
		m.spendOnLanes(in)
		for i := range int(in.lanes) {
			from := pick(in, i)
			result.set(i, in.lane, sources[from.source].get(from.lane, in.lane))
		}
		m.writeResult(in, result)
	}
}

func fixedShuffleRows() []row {
	return []row{
		{name: "punpcklbw vpunpcklbw", run: interleave(0), lane: 1},
		{name: "punpcklwd vpunpcklwd", run: interleave(0), lane: 2},
		{name: "punpckldq vpunpckldq unpcklps vunpcklps", run: interleave(0), lane: 4},
		{name: "punpcklqdq vpunpcklqdq unpcklpd vunpcklpd", run: interleave(0)},
		{name: "punpckhbw vpunpckhbw", run: interleave(1), lane: 1},
		{name: "punpckhwd vpunpckhwd", run: interleave(1), lane: 2},
		{name: "punpckhdq vpunpckhdq unpckhps vunpckhps", run: interleave(1), lane: 4},
		{name: "punpckhqdq vpunpckhqdq unpckhpd vunpckhpd", run: interleave(1)},

		{name: "pshufd vpshufd", run: shuffle(amongFour), lane: 4},
		{name: "pshuflw vpshuflw", run: shuffleHalf(0), lane: 2},
		{name: "pshufhw vpshufhw", run: shuffleHalf(1), lane: 2},
		{name: "shufps vshufps", run: shuffle(amongFourOfBoth), lane: 4},
		{name: "shufpd vshufpd", run: shuffle(amongTwoOfBoth)},
		{name: "movsldup vmovsldup", run: duplicate(0), lane: 4},
		{name: "movshdup vmovshdup", run: duplicate(1), lane: 4},
		{name: "movddup vmovddup", run: duplicate(0)},

		{name: "pblendw vpblendw", run: shuffle(byImmediateBit), lane: 2},
		{name: "vpblendd blendps vblendps", run: shuffle(byImmediateBit), lane: 4},
		{name: "blendpd vblendpd", run: shuffle(byImmediateBit)},

		{name: "pslldq vpslldq", run: shiftBytes(-1), lane: 1},
		{name: "psrldq vpsrldq", run: shiftBytes(+1), lane: 1},
		{name: "palignr vpalignr", run: shuffle(alignInBlocks), lane: 1},
		{name: "valignd", run: shuffle(alignWhole), lane: 4},
		{name: "valignq", run: shuffle(alignWhole)},
	}
}

// interleave takes turns between the sources, in the low (0) or high (1) half of each block.
func interleave(half int) handler {
	return shuffle(func(in *inst, i int) place {
		start := in.blockStart(i)
		return place{sourceIf(i%2 == 1), start + (half*in.perBlock()+i-start)/2}
	})
}

func amongFour(in *inst, i int) place { return place{inB, i&^3 + in.field(i, 2)} }

func amongTwo(in *inst, i int) place { return place{inB, i&^1 + in.field(i, 1)} }

func amongFourOfBoth(in *inst, i int) place { return place{sourceIf(i%4 >= 2), amongFour(in, i).lane} }

func amongTwoOfBoth(in *inst, i int) place { return place{sourceIf(i%2 == 1), amongTwo(in, i).lane} }

func shuffleHalf(half int) handler {
	return shuffle(func(in *inst, i int) place {
		if i/4%2 == half {
			return amongFour(in, i)
		}
		return place{inB, i}
	})
}

// duplicate copies the even (0) or odd (1) lane of each pair to both.
func duplicate(which int) handler {
	return shuffle(func(_ *inst, i int) place { return place{inB, i&^1 + which} })
}

func byImmediateBit(in *inst, i int) place { return place{sourceIf(in.field(i, 1) == 1), i} }

func shiftBytes(direction int) handler {
	return shuffle(func(in *inst, i int) place {
		from := i + direction*in.field(0, 8)
		if in.blockStart(from) != in.blockStart(i) {
			return place{}
		}
		return place{inB, from}
	})
}

func alignInBlocks(in *inst, i int) place {
	from := i%blockSize + in.field(0, 8)
	if from >= 2*blockSize {
		return place{}
	}
	return place{sourceIf(from < blockSize), in.blockStart(i) + from%blockSize}
}

func alignWhole(in *inst, i int) place {
	lanes := int(in.lanes)
	from := i + in.field(0, 8)%lanes
	return place{sourceIf(from < lanes), from % lanes}
}

func blockRows() []row {
	return []row{
		{name: "vbroadcastf32x2 vbroadcasti32x2", run: repeatBytes(8), lane: 4},
		{name: "vbroadcastf32x4 vbroadcasti32x4", run: repeatBytes(16), lane: 4},
		{name: "vbroadcastf128 vbroadcasti128 vbroadcastf64x2 vbroadcasti64x2", run: repeatBytes(16)},
		{name: "vbroadcastf32x8 vbroadcasti32x8", run: repeatBytes(32), lane: 4},
		{name: "vbroadcastf64x4 vbroadcasti64x4", run: repeatBytes(32)},

		{name: "vinsertf32x4 vinserti32x4 vinsertf32x8 vinserti32x8", run: shuffle(insertPart), lane: 4},
		{name: "vinsertf64x2 vinserti64x2 vinsertf64x4 vinserti64x4", run: shuffle(insertPart)},
		{name: "vinsertf128 vinserti128", run: shuffle(insertPart)},
		{name: "vextractf32x4 vextracti32x4 vextractf32x8 vextracti32x8", run: shuffle(extractPart), lane: 4},
		{name: "vextractf64x2 vextracti64x2 vextractf64x4 vextracti64x4", run: shuffle(extractPart)},
		{name: "vextractf128 vextracti128", run: shuffle(extractPart)},

		{name: "vperm2f128 vperm2i128", run: shuffle(anyOfFourBlocks)},
		{name: "vshuff32x4 vshufi32x4", run: shuffle(blocksOfBoth), lane: 4},
		{name: "vshuff64x2 vshufi64x2", run: shuffle(blocksOfBoth)},
	}
}

func repeatBytes(size int) handler {
	return shuffle(func(in *inst, i int) place { return place{inB, i % (size / int(in.lane))} })
}

// partStart returns the first lane of the part of size bytes that the immediate names.
func (in *inst) partStart(size uint8) int {
	return in.field(0, 2) * int(size) % int(in.Width) / int(in.lane)
}

func insertPart(in *inst, i int) place {
	from := i - in.partStart(in.b.Size)
	if from >= 0 && from < int(in.b.Size/in.lane) {
		return place{inB, from}
	}
	return place{inA, i}
}

func extractPart(in *inst, i int) place { return place{inB, in.partStart(in.dst.Size) + i} }

func anyOfFourBlocks(in *inst, i int) place {
	const highBlock, secondSource, zeroed = 1, 2, 8
	control := in.field(i/2, 4)
	if control&zeroed != 0 {
		return place{}
	}
	return place{sourceIf(control&secondSource != 0), control&highBlock*2 + i%2}
}

func blocksOfBoth(in *inst, i int) place {
	// One bit chooses among two blocks, and two bits among four.
	block := in.field(i/in.perBlock(), int(in.Width)/32)
	return place{sourceIf(i >= int(in.lanes)/2), block*in.perBlock() + i%in.perBlock()}
}

func permutationRows() []row {
	across := permute(acrossVector)
	return slices.Concat(
		[]row{
			{name: "pshufb vpshufb", run: permute(bytesInBlock), lane: 1},
			{name: "vpermilps", run: eitherForm(shuffle(amongFour), permute(singlesInBlock)), lane: 4},
			{name: "vpermilpd", run: eitherForm(shuffle(amongTwo), permute(doublesInBlock))},
			{name: "vpermq vpermpd", run: eitherForm(shuffle(amongFour), across)},
			{name: "vpermps", run: across, lane: 4},
			{name: "vpermi2ps", run: permute(replacingIndexes), lane: 4},
			{name: "vpermi2pd", run: permute(replacingIndexes)},
			{name: "vpermt2ps", run: permute(replacingTable), lane: 4},
			{name: "vpermt2pd", run: permute(replacingTable)},
		},
		sized("bwd", row{name: "vperm*", run: across}),
		sized("bwdq", row{name: "vpermi2*", run: permute(replacingIndexes)}),
		sized("bwdq", row{name: "vpermt2*", run: permute(replacingTable)}),
	)
}

func eitherForm(withImmediate, without handler) handler {
	return func(m *Machine, in *inst) {
		if in.hasImmediate {
			withImmediate(m, in)
			return
		}
		without(m, in)
	}
}

// A lookup returns lane i of a result whose order one of the operands gives.
type lookup func(in *inst, i int, old, a, b *vector) value

func permute(look lookup) handler {
	return func(m *Machine, in *inst) {
		a := m.readVector(in, in.a)
		b := m.readVector(in, in.b)
		result := m.newResult()
		m.spendOnLanes(in)
		for i := range int(in.lanes) {
			result.set(i, in.lane, look(in, i, &m.vectors[in.dst.Register], a, b))
		}
		m.writeResult(in, result)
	}
}

// at returns one of count lanes from start on, by the low bits of an index.
func (v *vector) at(start, count int, index value, size uint8) value {
	if !index.isKnown() {
		return unknown
	}
	return v.get(start+int(index.bits&uint64(count-1)), size)
}

func bytesInBlock(_ *inst, i int, _, a, b *vector) value {
	index := b.get(i, 1)
	if index.bit(7) == known(1) {
		return known(0)
	}
	return a.at(i&^(blockSize-1), blockSize, index, 1)
}

func singlesInBlock(_ *inst, i int, _, a, b *vector) value { return a.at(i&^3, 4, b.get(i, 4), 4) }

func doublesInBlock(_ *inst, i int, _, a, b *vector) value {
	return a.at(i&^1, 2, b.get(i, 8).bit(1), 8)
}

func acrossVector(in *inst, i int, _, a, b *vector) value {
	return b.at(0, int(in.lanes), a.get(i, in.lane), in.lane)
}

func replacingIndexes(in *inst, i int, old, a, b *vector) value {
	return acrossPair(in, old.get(i, in.lane), a, b)
}

func replacingTable(in *inst, i int, old, a, b *vector) value {
	return acrossPair(in, a.get(i, in.lane), old, b)
}

func acrossPair(in *inst, index value, first, second *vector) value {
	if index.bits&uint64(in.lanes) != 0 {
		first = second
	}
	return first.at(0, int(in.lanes), index, in.lane)
}
