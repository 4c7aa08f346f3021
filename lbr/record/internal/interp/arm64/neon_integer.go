package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"

// The ops that several rows share.
var (
	mulAdd         = lane.Accumulate(lane.Add, lane.Mul)
	mulSub         = lane.Accumulate(lane.Sub, lane.Mul)
	addDistance    = lane.Accumulate(lane.Add, lane.Distance)
	addHalves      = lane.Accumulate(lane.Add, lane.AddHalves)
	doublingMulAdd = lane.Accumulate(lane.SaturatingAdd, lane.DoublingMul)
	doublingMulSub = lane.Accumulate(lane.SaturatingSub, lane.DoublingMul)
	roundingMulAdd = lane.RoundingDoublingMulAdd
)

// neonIntegerClasses are NEON's integer arithmetic, but for shifts.
var neonIntegerClasses = []class{
	{
		forms: []form{
			{pattern: "0 . ? 01110 .. 1 ..... ????? 1 ..... .....", decode: decodeTwoVectors},
			{pattern: "0 1 ? 11110 .. 1 ..... ????? 1 ..... .....", decode: decodeTwoVectors, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors, sizes: bhs},
		rows: []row{
			{name: "shadd", opcode: "0 00000", op: lane.HalvingAdd, traits: signed},
			{name: "uhadd", opcode: "1 00000", op: lane.HalvingAdd},
			{name: "sqadd", opcode: "0 00001", op: lane.SaturatingAdd, sizes: bhsd, scalar: bhsd, traits: signed},
			{name: "uqadd", opcode: "1 00001", op: lane.SaturatingAdd, sizes: bhsd, scalar: bhsd},
			{name: "srhadd", opcode: "0 00010", op: lane.RoundingHalvingAdd, traits: signed},
			{name: "urhadd", opcode: "1 00010", op: lane.RoundingHalvingAdd},
			{name: "shsub", opcode: "0 00100", op: lane.HalvingSub, traits: signed},
			{name: "uhsub", opcode: "1 00100", op: lane.HalvingSub},
			{name: "sqsub", opcode: "0 00101", op: lane.SaturatingSub, sizes: bhsd, scalar: bhsd, traits: signed},
			{name: "uqsub", opcode: "1 00101", op: lane.SaturatingSub, sizes: bhsd, scalar: bhsd},
			{name: "cmgt", opcode: "0 00110", op: lane.Greater, sizes: bhsd, scalar: onlyD, traits: signed},
			{name: "cmhi", opcode: "1 00110", op: lane.Greater, sizes: bhsd, scalar: onlyD},
			{name: "cmge", opcode: "0 00111", op: lane.GreaterOrEqual, sizes: bhsd, scalar: onlyD, traits: signed},
			{name: "cmhs", opcode: "1 00111", op: lane.GreaterOrEqual, sizes: bhsd, scalar: onlyD},
			{name: "smax", opcode: "0 01100", op: lane.Max, traits: signed},
			{name: "umax", opcode: "1 01100", op: lane.Max},
			{name: "smin", opcode: "0 01101", op: lane.Min, traits: signed},
			{name: "umin", opcode: "1 01101", op: lane.Min},
			{name: "sabd", opcode: "0 01110", op: lane.Distance, traits: signed},
			{name: "uabd", opcode: "1 01110", op: lane.Distance},
			{name: "saba", opcode: "0 01111", op: addDistance, traits: accumulates | signed},
			{name: "uaba", opcode: "1 01111", op: addDistance, traits: accumulates},
			{name: "add", opcode: "0 10000", op: lane.Add, sizes: bhsd, scalar: onlyD},
			{name: "sub", opcode: "1 10000", op: lane.Sub, sizes: bhsd, scalar: onlyD, traits: cancels},
			{name: "cmtst", opcode: "0 10001", op: lane.Test, sizes: bhsd, scalar: onlyD},
			{name: "cmeq", opcode: "1 10001", run: compareEqual, op: lane.Equal, sizes: bhsd, scalar: onlyD},
			{name: "mla", opcode: "0 10010", op: mulAdd, cost: multiplyCost, traits: accumulates},
			{name: "mls", opcode: "1 10010", op: mulSub, cost: multiplyCost, traits: accumulates},
			{name: "mul", opcode: "0 10011", op: lane.Mul, cost: multiplyCost},
			{name: "pmul", opcode: "1 10011", op: lane.PolynomialMul, sizes: onlyB},
			{name: "smaxp", opcode: "0 10100", run: pairwise, op: lane.Max, traits: signed},
			{name: "umaxp", opcode: "1 10100", run: pairwise, op: lane.Max},
			{name: "sminp", opcode: "0 10101", run: pairwise, op: lane.Min, traits: signed},
			{name: "uminp", opcode: "1 10101", run: pairwise, op: lane.Min},
			{name: "sqdmulh", opcode: "0 10110", op: lane.DoublingMulHigh, sizes: hs, scalar: hs, traits: signed},
			{name: "sqrdmulh", opcode: "1 10110", op: roundingMulAdd, sizes: hs, scalar: hs, traits: signed},
			{name: "addp", opcode: "0 10111", run: pairwise, op: lane.Add, sizes: bhsd},
		},
	},
	{
		forms:  []form{{pattern: "0 . ? 01110 ?? 1 ..... 00011 1 ..... .....", decode: decodeBitwise}},
		common: row{run: halfwise, traits: usesVectors},
		rows: []row{
			{name: "and", opcode: "0 00", op: lane.And},
			{name: "bic", opcode: "0 01", op: lane.AndNot, traits: cancels},
			{name: "orr", opcode: "0 10", op: lane.Or},
			{name: "orn", opcode: "0 11", op: lane.OrNot},
			{name: "eor", opcode: "1 00", op: lane.Xor, traits: cancels},
			{name: "bsl", opcode: "1 01", op: lane.Select, traits: accumulates},
			{name: "bit", opcode: "1 10", op: lane.InsertIfTrue, traits: accumulates},
			{name: "bif", opcode: "1 11", op: lane.InsertIfFalse, traits: accumulates},
		},
	},
	{
		forms:  []form{{pattern: "0 . ? 01110 .. 1 ..... ???? 00 ..... .....", decode: decodeTwoVectors}},
		common: row{run: lanewise, traits: usesVectors, sizes: bhs},
		rows: []row{
			{name: "saddl", opcode: "0 0000", op: lane.Add, traits: long | signed},
			{name: "uaddl", opcode: "1 0000", op: lane.Add, traits: long},
			{name: "saddw", opcode: "0 0001", op: lane.Add, traits: wide | signed},
			{name: "uaddw", opcode: "1 0001", op: lane.Add, traits: wide},
			{name: "ssubl", opcode: "0 0010", op: lane.Sub, traits: long | signed},
			{name: "usubl", opcode: "1 0010", op: lane.Sub, traits: long},
			{name: "ssubw", opcode: "0 0011", op: lane.Sub, traits: wide | signed},
			{name: "usubw", opcode: "1 0011", op: lane.Sub, traits: wide},
			{name: "addhn", opcode: "0 0100", op: lane.HighHalf(lane.Add), traits: narrow},
			{name: "raddhn", opcode: "1 0100", op: lane.RoundedHighHalf(lane.Add), traits: narrow},
			{name: "sabal", opcode: "0 0101", op: addDistance, traits: long | accumulates | signed},
			{name: "uabal", opcode: "1 0101", op: addDistance, traits: long | accumulates},
			{name: "subhn", opcode: "0 0110", op: lane.HighHalf(lane.Sub), traits: narrow},
			{name: "rsubhn", opcode: "1 0110", op: lane.RoundedHighHalf(lane.Sub), traits: narrow},
			{name: "sabdl", opcode: "0 0111", op: lane.Distance, traits: long | signed},
			{name: "uabdl", opcode: "1 0111", op: lane.Distance, traits: long},
			{name: "pmull", opcode: "0 1110", op: lane.PolynomialMul, sizes: onlyB, traits: long},
		},
	},
	{
		forms: []form{
			{pattern: "0 . ? 01110 .. 1 ..... 1??0 00 ..... .....", decode: decodeTwoVectors},
			{pattern: "0 . ? 01111 .. . ..... ??10 . 0 ..... .....", decode: decodeByElement},
		},
		common: row{run: lanewise, traits: usesVectors | long, sizes: bhs, cost: multiplyCost},
		rows: []row{
			{name: "smlal", opcode: "0 00", op: mulAdd, traits: accumulates | signed},
			{name: "umlal", opcode: "1 00", op: mulAdd, traits: accumulates},
			{name: "smlsl", opcode: "0 01", op: mulSub, traits: accumulates | signed},
			{name: "umlsl", opcode: "1 01", op: mulSub, traits: accumulates},
			{name: "smull", opcode: "0 10", op: lane.Mul, traits: signed},
			{name: "umull", opcode: "1 10", op: lane.Mul},
		},
	},
	{
		forms: []form{
			{pattern: "0 . 0 01110 .. 1 ..... 1??1 00 ..... .....", decode: decodeTwoVectors},
			{pattern: "0 1 0 11110 .. 1 ..... 1??1 00 ..... .....", decode: decodeTwoVectors, scalar: true},
			{pattern: "0 . 0 01111 .. . ..... ??11 . 0 ..... .....", decode: decodeByElement},
			{pattern: "0 1 0 11111 .. . ..... ??11 . 0 ..... .....", decode: decodeByElement, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors | long | signed, sizes: hs, cost: multiplyCost},
		rows: []row{
			{name: "sqdmlal", opcode: "00", op: doublingMulAdd, scalar: hs, traits: accumulates},
			{name: "sqdmlsl", opcode: "01", op: doublingMulSub, scalar: hs, traits: accumulates},
			{name: "sqdmull", opcode: "10", op: lane.DoublingMul, scalar: hs},
		},
	},
	{
		forms: []form{
			{pattern: "0 . ? 01111 .. . ..... ???? . 0 ..... .....", decode: decodeByElement},
			{pattern: "0 1 ? 11111 .. . ..... ???? . 0 ..... .....", decode: decodeByElement, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors | signed, sizes: hs, cost: multiplyCost},
		rows: []row{
			{name: "mla", opcode: "1 0000", op: mulAdd, traits: accumulates},
			{name: "mls", opcode: "1 0100", op: mulSub, traits: accumulates},
			{name: "mul", opcode: "0 1000", op: lane.Mul},
			{name: "sqdmulh", opcode: "0 1100", op: lane.DoublingMulHigh, scalar: hs},
			{name: "sqrdmulh", opcode: "0 1101", op: roundingMulAdd, scalar: hs},
			{name: "sqrdmlah", opcode: "1 1101", op: roundingMulAdd, scalar: hs, traits: accumulates},
			{name: "sqrdmlsh", opcode: "1 1111", op: lane.RoundingDoublingMulSub, scalar: hs, traits: accumulates},
			{name: "sdot", opcode: "0 1110", op: lane.Dot(true, true), sizes: onlyS, traits: accumulates},
			{name: "udot", opcode: "1 1110", op: lane.Dot(false, false), sizes: onlyS, traits: accumulates},
			{name: "usdot", opcode: "0 1111", op: lane.Dot(false, true), sizes: onlyS, traits: accumulates},
		},
	},
	{
		forms: []form{
			{pattern: "0 . ? 01110 .. 0 ..... 1 ???? 1 ..... .....", decode: decodeTwoVectors},
			{pattern: "0 1 ? 11110 .. 0 ..... 1 ???? 1 ..... .....", decode: decodeTwoVectors, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors | accumulates | signed, sizes: onlyS, cost: multiplyCost},
		rows: []row{
			{name: "sqrdmlah", opcode: "1 0000", op: roundingMulAdd, sizes: hs, scalar: hs},
			{name: "sqrdmlsh", opcode: "1 0001", op: lane.RoundingDoublingMulSub, sizes: hs, scalar: hs},
			{name: "sdot", opcode: "0 0010", op: lane.Dot(true, true)},
			{name: "udot", opcode: "1 0010", op: lane.Dot(false, false)},
			{name: "usdot", opcode: "0 0011", op: lane.Dot(false, true)},
		},
	},
	{
		forms:  []form{{pattern: "0 1 ? 01110 10 0 ..... 1 010? 1 ..... .....", decode: decodeBitwise}},
		common: row{run: clobberVector, traits: usesVectors | opaque, cost: multiplyCost},
		rows: []row{
			{name: "smmla", opcode: "0 0"},
			{name: "ummla", opcode: "1 0"},
			{name: "usmmla", opcode: "0 1"},
		},
	},
	{
		// M is zero in these.
		forms: []form{
			{pattern: "0 . ? 01110 .. 10000 ????? 10 ..... .....", decode: decodeOneVector},
			{pattern: "0 1 ? 11110 .. 10000 ????? 10 ..... .....", decode: decodeOneVector, scalar: true},
		},
		common: row{run: lanewise, traits: usesVectors, sizes: bhsd},
		rows: []row{
			{name: "suqadd", opcode: "0 00011", run: clobberVector, scalar: bhsd, traits: opaque},
			{name: "usqadd", opcode: "1 00011", run: clobberVector, scalar: bhsd, traits: opaque},
			{name: "cls", opcode: "0 00100", op: lane.LeadingSignBits, sizes: bhs, traits: signed},
			{name: "clz", opcode: "1 00100", op: lane.LeadingZeros, sizes: bhs},
			{name: "cnt", opcode: "0 00101", op: lane.OnesCount, sizes: onlyB},
			{name: "sqabs", opcode: "0 00111", op: lane.SaturatingAbs, scalar: bhsd, traits: signed},
			{name: "sqneg", opcode: "1 00111", op: lane.Swapped(lane.SaturatingSub), scalar: bhsd, traits: signed},
			{name: "cmgt", opcode: "0 01000", op: lane.Greater, scalar: onlyD, traits: signed},
			{name: "cmge", opcode: "1 01000", op: lane.GreaterOrEqual, scalar: onlyD, traits: signed},
			{name: "cmeq", opcode: "0 01001", run: compareEqual, op: lane.Equal, scalar: onlyD},
			{name: "cmle", opcode: "1 01001", op: lane.Swapped(lane.GreaterOrEqual), scalar: onlyD, traits: signed},
			{name: "cmlt", opcode: "0 01010", op: lane.Swapped(lane.Greater), scalar: onlyD, traits: signed},
			{name: "abs", opcode: "0 01011", op: lane.Distance, scalar: onlyD, traits: signed},
			{name: "neg", opcode: "1 01011", op: lane.Swapped(lane.Sub), scalar: onlyD},
			{name: "xtn", opcode: "0 10010", op: lane.Shift, sizes: bhs, traits: narrow},
			{name: "sqxtun", opcode: "1 10010", op: shiftToUnsigned, sizes: bhs, scalar: bhs, traits: narrow | signed},
			{name: "sqxtn", opcode: "0 10100", op: saturatingShift, sizes: bhs, scalar: bhs, traits: narrow | signed},
			{name: "uqxtn", opcode: "1 10100", op: saturatingShift, sizes: bhs, scalar: bhs, traits: narrow},
			{name: "shll", opcode: "1 10011", op: shiftByWidth, sizes: bhs, traits: long},
		},
	},
	{
		forms:  []form{{pattern: "0 . ? 01110 .. 10000 00?10 10 ..... .....", decode: decodeLongPairs}},
		common: row{run: lanewise, op: addHalves, traits: usesVectors},
		rows: []row{
			{name: "saddlp", opcode: "0 0", traits: signed},
			{name: "uaddlp", opcode: "1 0"},
			{name: "sadalp", opcode: "0 1", traits: accumulates | signed},
			{name: "uadalp", opcode: "1 1", traits: accumulates},
		},
	},
	{
		forms: []form{
			{pattern: "0 . ? 01110 .. 11000 ????? 10 ..... .....", decode: decodeAcrossLanes},
		},
		common: row{run: reduce, traits: usesVectors, cost: 2},
		rows: []row{
			{name: "saddlv", opcode: "0 00011", op: lane.Add, traits: long | signed},
			{name: "uaddlv", opcode: "1 00011", op: lane.Add, traits: long},
			{name: "smaxv", opcode: "0 01010", op: lane.Max, traits: signed},
			{name: "umaxv", opcode: "1 01010", op: lane.Max},
			{name: "sminv", opcode: "0 11010", op: lane.Min, traits: signed},
			{name: "uminv", opcode: "1 11010", op: lane.Min},
			{name: "addv", opcode: "0 11011", op: lane.Add},
		},
	},
	{
		forms: []form{{pattern: "0 1 0 11110 11 11000 11011 10 ..... .....", decode: decodeHalves}},
		rows:  []row{{name: "addp", run: reduce, op: lane.Add, traits: usesVectors}},
	},
}

// laneSize returns the size of lanes in bytes, from where most instructions have it.
func (w word) laneSize() uint8 { return 1 << w.field(23, 22) }

func decodeOneVector(w word, in *inst) bool { return in.arrange(w, w.laneSize()) }

func decodeTwoVectors(w word, in *inst) bool {
	in.m = w.reg(rm)
	ok := decodeOneVector(w, in)
	in.cancel()
	return ok
}

// decodeHalves decodes one source, whose lanes are its one or two halves.
func decodeHalves(w word, in *inst) bool {
	in.setVectors(w)
	in.setLanes(w, 64)
	return true
}

func decodeBitwise(w word, in *inst) bool {
	decodeHalves(w, in)
	in.m = w.reg(rm)
	in.cancel()
	return true
}

func decodeByElement(w word, in *inst) bool { return in.arrangeByElement(w, w.laneSize()) }

// arrangeByElement is arrange for an instruction that takes one lane of m for all of n's.
func (in *inst) arrangeByElement(w word, size uint8) bool {
	in.m = w.reg(rm)
	// The more lanes there are, the more bits choose one. The last is taken from the register's number.
	quarter := w.small(11, 11)<<1 | w.small(21, 21)
	first := 32 * quarter
	if size == 2 {
		in.m %= 16
		first += 16 * w.small(20, 20)
	}
	ok := in.arrange(w, size)
	in.mLanes = layout{first: first, bits: 8 * size}
	return ok && size > 1 && first%(8*size) == 0
}

// decodeLongPairs takes each two neighbours as one lane.
func decodeLongPairs(w word, in *inst) bool {
	in.setVectors(w)
	in.setLanes(w, 16*w.laneSize())
	return in.Bits <= 64
}

func decodeAcrossLanes(w word, in *inst) bool {
	in.setVectors(w)
	in.setLanes(w, 8*w.laneSize())
	if in.has(long) {
		in.Bits *= 2
	}
	return in.lanes > 2
}
