package x86

import (
	"math/bits"
	"slices"
	"strings"
)

// laneRows has the integer operations in which each lane of the result comes from the same lane of the sources.
func laneRows() []row {
	return slices.Concat(logicRows(), sumRows(), productRows(), comparisonRows(), laneShiftRows(), resizeRows())
}

// laneSizes has the sizes of lanes by the letters that mnemonics have for them.
var laneSizes = map[rune]uint8{'b': 1, 'w': 2, 'd': 4, 'q': 8}

// sized returns a copy of a row for each letter of a size, which replaces the "*" in its names.
func sized(letters string, r row) []row {
	var rows []row
	for _, letter := range letters {
		own := r
		own.name = strings.ReplaceAll(r.name, "*", string(letter))
		own.lane = laneSizes[letter]
		rows = append(rows, own)
	}
	return rows
}

func logicRows() []row {
	both := bytewise(func(a, b uint64) uint64 { return a & b })
	onlySecond := bytewise(func(a, b uint64) uint64 { return b &^ a })
	either := bytewise(func(a, b uint64) uint64 { return a | b })
	differing := bytewise(func(a, b uint64) uint64 { return a ^ b })
	return slices.Concat(
		[]row{
			{name: "pand vpand vpandd andps vandps", run: both, lane: 4},
			{name: "vpandq andpd vandpd", run: both},
			{name: "pandn vpandn vpandnd andnps vandnps", run: onlySecond, lane: 4, traits: cancels},
			{name: "vpandnq andnpd vandnpd", run: onlySecond, traits: cancels},
			{name: "por vpor vpord orps vorps", run: either, lane: 4},
			{name: "vporq orpd vorpd", run: either},
			{name: "pxor vpxor vpxord xorps vxorps", run: differing, lane: 4, traits: cancels},
			{name: "vpxorq xorpd vxorpd", run: differing, traits: cancels},
		},
		sized("dq", row{name: "vpternlog*", run: ternaryLogic}),
		sized("bwdq", row{name: "vpopcnt*", run: unary(func(l lane) uint64 { return uint64(bits.OnesCount64(l.b)) })}),
		sized("dq", row{name: "vplzcnt*", run: unary(leadingZeros)}),
	)
}

func leadingZeros(l lane) uint64 { return l.width() - uint64(bits.Len64(l.b)) }

func sumRows() []row {
	plus := binaryOf(func(l lane) uint64 { return l.a + l.b })
	minus := binaryOf(func(l lane) uint64 { return l.a - l.b })
	plusSigned := binaryOf(func(l lane) uint64 { return l.saturate(l.signedA() + l.signedB()) })
	minusSigned := binaryOf(func(l lane) uint64 { return l.saturate(l.signedA() - l.signedB()) })
	plusUnsigned := binaryOf(func(l lane) uint64 { return l.saturateUnsigned(int64(l.a + l.b)) })
	minusUnsigned := binaryOf(func(l lane) uint64 { return l.saturateUnsigned(int64(l.a - l.b)) })
	average := binaryOf(func(l lane) uint64 { return (l.a + l.b + 1) / 2 })
	absolute := unary(func(l lane) uint64 { return uint64(max(l.signedB(), -l.signedB())) })
	timesSign := binaryOf(func(l lane) uint64 { return l.a * uint64(min(max(l.signedB(), -1), 1)) })
	return slices.Concat(
		sized("bwdq", row{name: "padd* vpadd*", run: wordwise(addLanes, plus)}),
		sized("bwdq", row{name: "psub* vpsub*", run: wordwise(subtractLanes, minus), traits: cancels}),
		sized("bw", row{name: "padds* vpadds*", run: plusSigned}),
		sized("bw", row{name: "psubs* vpsubs*", run: minusSigned}),
		sized("bw", row{name: "paddus* vpaddus*", run: plusUnsigned}),
		sized("bw", row{name: "psubus* vpsubus*", run: minusUnsigned}),
		sized("wd", row{name: "phadd* vphadd*", run: plus, traits: horizontal}),
		sized("wd", row{name: "phsub* vphsub*", run: minus, traits: horizontal}),
		sized("w", row{name: "phadds* vphadds*", run: plusSigned, traits: horizontal}),
		sized("w", row{name: "phsubs* vphsubs*", run: minusSigned, traits: horizontal}),
		sized("bw", row{name: "pavg* vpavg*", run: average}),
		sized("bwd", row{name: "pabs* vpabs*", run: absolute}),
		sized("bwd", row{name: "psign* vpsign*", run: timesSign}),
		[]row{
			{name: "vpabsq", run: absolute},
			{name: "psadbw vpsadbw", run: binaryOf(sumOfDistances)},
		},
	)
}

func sumOfDistances(l lane) uint64 {
	var sum uint64
	for shift := 0; shift < 64; shift += 8 {
		a := l.a >> shift & 0xff
		b := l.b >> shift & 0xff
		sum += max(a, b) - min(a, b)
	}
	return sum
}

func productRows() []row {
	low := binaryOf(func(l lane) uint64 { return l.a * l.b })
	high := binaryOf(func(l lane) uint64 { return l.a * l.b >> 16 })
	highSigned := binaryOf(func(l lane) uint64 { return uint64(l.signedA() * l.signedB() >> 16) })
	rounded := binaryOf(func(l lane) uint64 { return uint64((l.signedA()*l.signedB() + 1<<14) >> 15) })
	wide := binaryOf(func(l lane) uint64 { return uint64(uint32(l.a)) * uint64(uint32(l.b)) })
	wideSigned := binaryOf(func(l lane) uint64 { return uint64(signed(l.a, 4) * signed(l.b, 4)) })
	ofWords := binaryOf(func(l lane) uint64 { return uint64(dotOfWords(l)) })
	ofBytes := binaryOf(func(l lane) uint64 { return l.saturate(dotOfBytes(l)) })
	rows := []row{
		{name: "pmullw vpmullw", run: low, lane: 2},
		{name: "pmulld vpmulld", run: low, lane: 4},
		{name: "vpmullq", run: low},
		{name: "pmulhuw vpmulhuw", run: high, lane: 2},
		{name: "pmulhw vpmulhw", run: highSigned, lane: 2},
		{name: "pmulhrsw vpmulhrsw", run: rounded, lane: 2},
		{name: "pmuludq vpmuludq", run: wide},
		{name: "pmuldq vpmuldq", run: wideSigned},
		{name: "pmaddwd vpmaddwd", run: ofWords, lane: 4},
		{name: "pmaddubsw vpmaddubsw", run: ofBytes, lane: 2},
		{name: "vpmadd52luq", run: accumulate52(func(_, low uint64) uint64 { return low & lowBits(52) })},
		{name: "vpmadd52huq", run: accumulate52(func(high, low uint64) uint64 { return high<<12 | low>>52 })},
		{name: "vpdpwssd", run: accumulate(dotOfWords, false), lane: 4},
		{name: "vpdpwssds", run: accumulate(dotOfWords, true), lane: 4},
		{name: "vpdpbusd", run: accumulate(dotOfBytes, false), lane: 4},
		{name: "vpdpbusds", run: accumulate(dotOfBytes, true), lane: 4},
	}
	for i := range rows {
		rows[i].cost = multiplyCost
	}
	return rows
}

func dotOfWords(l lane) int64 {
	return signed(l.a, 2)*signed(l.b, 2) + signed(l.a>>16, 2)*signed(l.b>>16, 2)
}

// dotOfBytes takes the bytes of a as unsigned, and those of b as signed.
func dotOfBytes(l lane) int64 {
	var sum int64
	for shift := uint64(0); shift < l.width(); shift += 8 {
		sum += int64(uint8(l.a>>shift)) * signed(l.b>>shift, 1)
	}
	return sum
}

func accumulate(term func(lane) int64, saturates bool) handler {
	return lanewise(allThree, func(l lane) uint64 {
		sum := signed(l.old, l.in.lane) + term(l)
		if saturates {
			return l.saturate(sum)
		}
		return uint64(sum)
	})
}

// accumulate52 adds a half of the product of two integers of 52 bits.
func accumulate52(half func(high, low uint64) uint64) handler {
	return lanewise(allThree, func(l lane) uint64 {
		return l.old + half(bits.Mul64(l.a&lowBits(52), l.b&lowBits(52)))
	})
}

func laneShiftRows() []row {
	left := func(l lane) uint64 { return l.a << l.b }
	right := func(l lane) uint64 { return l.a >> l.b }
	rightSigned := func(l lane) uint64 { return uint64(l.signedA() >> l.b) }
	rotatedLeft := func(l lane) uint64 { return l.funnel(l.a, l.a, l.b) }
	rotatedRight := func(l lane) uint64 { return l.funnel(l.a, l.a, -l.b) }
	pairLeft := binaryOf(func(l lane) uint64 { return l.funnel(l.a, l.b, l.in.Immediate) })
	pairRight := binaryOf(func(l lane) uint64 { return l.funnelRight(l.b, l.a, l.in.Immediate) })
	pairLeftBy := lanewise(allThree, func(l lane) uint64 { return l.funnel(l.old, l.a, l.b) })
	pairRightBy := lanewise(allThree, func(l lane) uint64 { return l.funnelRight(l.a, l.old, l.b) })
	return slices.Concat(
		sized("wdq", row{name: "psll* vpsll*", run: byCount(left)}),
		sized("wdq", row{name: "psrl* vpsrl*", run: byCount(right)}),
		sized("wd", row{name: "psra* vpsra*", run: byCount(rightSigned)}),
		sized("q", row{name: "vpsra*", run: byCount(rightSigned)}),
		sized("wdq", row{name: "vpsllv*", run: binaryOf(left)}),
		sized("wdq", row{name: "vpsrlv*", run: binaryOf(right)}),
		sized("wdq", row{name: "vpsrav*", run: binaryOf(rightSigned)}),
		sized("dq", row{name: "vprol*", run: byCount(rotatedLeft)}),
		sized("dq", row{name: "vpror*", run: byCount(rotatedRight)}),
		sized("dq", row{name: "vprolv*", run: binaryOf(rotatedLeft)}),
		sized("dq", row{name: "vprorv*", run: binaryOf(rotatedRight)}),
		sized("wdq", row{name: "vpshld*", run: pairLeft}),
		sized("wdq", row{name: "vpshrd*", run: pairRight}),
		sized("wdq", row{name: "vpshldv*", run: pairLeftBy}),
		sized("wdq", row{name: "vpshrdv*", run: pairRightBy}),
	)
}

// funnel shifts a pair of lanes left, and returns the high one.
func (l lane) funnel(high, low, count uint64) uint64 {
	count &= l.width() - 1
	return high<<count | low>>(l.width()-count)
}

// funnelRight shifts a pair of lanes right, and returns the low one.
func (l lane) funnelRight(high, low, count uint64) uint64 {
	count &= l.width() - 1
	return low>>count | high<<(l.width()-count)
}

func resizeRows() []row {
	same := unary(func(l lane) uint64 { return l.b })
	extended := unary(func(l lane) uint64 { return uint64(l.signedB()) })
	saturated := unary(func(l lane) uint64 { return l.saturate(l.signedB()) })
	capped := unary(func(l lane) uint64 { return min(l.b, lowBytes(l.in.lane)) })
	packSigned := pack(func(l lane) uint64 { return l.saturate(int64(l.b)) })
	packUnsigned := pack(func(l lane) uint64 { return l.saturateUnsigned(int64(l.b)) })
	rows := []row{
		{name: "packsswb vpacksswb", run: packSigned, lane: 1},
		{name: "packssdw vpackssdw", run: packSigned, lane: 2},
		{name: "packuswb vpackuswb", run: packUnsigned, lane: 1},
		{name: "packusdw vpackusdw", run: packUnsigned, lane: 2},
	}
	for _, pair := range []string{"bw", "bd", "bq", "wd", "wq", "dq"} {
		small := laneSizes[rune(pair[0])]
		large := laneSizes[rune(pair[1])]
		reversed := pair[1:] + pair[:1]
		rows = append(rows,
			row{name: "pmovzx" + pair + " vpmovzx" + pair, run: same, lane: large, from: small},
			row{name: "pmovsx" + pair + " vpmovsx" + pair, run: extended, lane: large, from: small},
			row{name: "vpmov" + reversed, run: same, lane: small, from: large},
			row{name: "vpmovs" + reversed, run: saturated, lane: small, from: large},
			row{name: "vpmovus" + reversed, run: capped, lane: small, from: large},
		)
	}
	return rows
}
