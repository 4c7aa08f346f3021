package arm64

import (
	"hash/crc32"
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// integerClasses are the instructions that compute in general registers.
var integerClasses = []class{
	{
		forms: []form{{pattern: "? .. 10000 ................... .....", decode: decodeAddress}},
		rows: []row{
			{name: "adr", opcode: "0", run: adr},
			{name: "adrp", opcode: "1", run: adrp},
		},
	},
	{
		forms: []form{
			{pattern: ". ?? 100010 . ............ ..... .....", decode: decodeAddImmediate},
			{pattern: ". ?? 01011 .. 0 ..... ...... ..... .....", decode: decodeAddShifted},
			{pattern: ". ?? 01011 00 1 ..... ... ... ..... .....", decode: decodeAddExtended},
		},
		rows: []row{
			{name: "add", opcode: "00", run: add, plain: plainAdd},
			{name: "adds", opcode: "01", run: adds},
			{name: "sub", opcode: "10", run: sub, plain: plainSub, traits: cancels},
			{name: "subs", opcode: "11", run: subs, plain: plainSubs, traits: cancels},
		},
	},
	{
		// This is an orr, but it can move a signed pointer.
		forms: []form{{pattern: "1 01 01010 00 0 ..... 000000 11111 .....", decode: decodeRegisters}},
		rows:  []row{{name: "mov", run: move}},
	},
	{
		forms: []form{
			{pattern: ". ?? 100100 . ...... ...... ..... .....", decode: decodeLogicalImmediate},
			{pattern: ". ?? 01010 .. 0 ..... ...... ..... .....", decode: decodeShifted},
		},
		rows: []row{
			{name: "and", opcode: "00", run: and, plain: plainAnd},
			{name: "orr", opcode: "01", run: orr, plain: plainOrr},
			{name: "eor", opcode: "10", run: eor, traits: cancels},
			{name: "ands", opcode: "11", run: ands},
		},
	},
	{
		forms: []form{{pattern: ". ?? 01010 .. 1 ..... ...... ..... .....", decode: decodeShifted}},
		rows: []row{
			{name: "bic", opcode: "00", run: bic, traits: cancels},
			{name: "orn", opcode: "01", run: orn},
			{name: "eon", opcode: "10", run: eon},
			{name: "bics", opcode: "11", run: bics},
		},
	},
	{
		forms: []form{{pattern: ". ?? 100101 .. ................ .....", decode: decodeMoveWide}},
		rows: []row{
			{name: "movn", opcode: "00", run: orn},
			{name: "movz", opcode: "10", run: movz},
			{name: "movk", opcode: "11", run: movk},
		},
	},
	{
		forms: []form{{pattern: ". ?? 100110 . ...... ...... ..... .....", decode: decodeBitField}},
		rows: []row{
			{name: "sbfm", opcode: "00", run: orr, traits: signed},
			{name: "bfm", opcode: "01", run: bfm},
			{name: "ubfm", opcode: "10", run: orr},
		},
	},
	{
		forms: []form{{pattern: ". 00 100111 . 0 ..... ...... ..... .....", decode: decodeExtract}},
		rows:  []row{{name: "extr", run: extr}},
	},
	{
		forms: []form{{pattern: ". ?? 11010000 ..... 000000 ..... .....", decode: decodeRegisters}},
		rows: []row{
			{name: "adc", opcode: "00", run: adc},
			{name: "adcs", opcode: "01", run: adcs},
			{name: "sbc", opcode: "10", run: sbc},
			{name: "sbcs", opcode: "11", run: sbcs},
		},
	},
	{
		forms: []form{{pattern: ". ? 1 11010010 ..... .... . 0 ..... 0 ....", decode: decodeConditionalCompare}},
		rows: []row{
			{name: "ccmn", opcode: "0", run: ccmn},
			{name: "ccmp", opcode: "1", run: ccmp},
		},
	},
	{
		forms: []form{{pattern: ". ? 0 11010100 ..... .... 0 ? ..... .....", decode: decodeSelect}},
		rows: []row{
			{name: "csel", opcode: "0 0", run: csel},
			{name: "csinc", opcode: "0 1", run: csinc},
			{name: "csinv", opcode: "1 0", run: csinv},
			{name: "csneg", opcode: "1 1", run: csneg},
		},
	},
	{
		forms:  []form{{pattern: "? 00 11011 ??? ..... ? ????? ..... .....", decode: decodeMultiply}},
		common: row{cost: multiplyCost},
		rows: []row{
			{name: "madd", opcode: ". 000 0 .....", run: madd},
			{name: "msub", opcode: ". 000 1 .....", run: msub},
			{name: "smaddl", opcode: "1 001 0 .....", run: madd, traits: long | signed},
			{name: "smsubl", opcode: "1 001 1 .....", run: msub, traits: long | signed},
			{name: "umaddl", opcode: "1 101 0 .....", run: madd, traits: long},
			{name: "umsubl", opcode: "1 101 1 .....", run: msub, traits: long},
			{name: "smulh", opcode: "1 010 0 11111", run: compute, op: lane.MulHigh, traits: signed},
			{name: "umulh", opcode: "1 110 0 11111", run: compute, op: lane.MulHigh},
		},
	},
	{
		forms:  []form{{pattern: "? 00 11010110 ..... ?????? ..... .....", decode: decodeRegisters}},
		common: row{run: compute},
		rows: []row{
			{name: "udiv", opcode: ". 000010", op: lane.Div, cost: divideCost},
			{name: "sdiv", opcode: ". 000011", op: lane.Div, cost: divideCost, traits: signed},
			{name: "lslv", opcode: ". 001000", op: lane.ShiftLeft},
			{name: "lsrv", opcode: ". 001001", op: lane.ShiftRight},
			{name: "asrv", opcode: ". 001010", op: lane.ShiftRight, traits: signed},
			{name: "rorv", opcode: ". 001011", op: lane.RotateRight},
			{name: "crc32b", opcode: "0 010000", op: checksum(crc32.IEEE, 1), cost: multiplyCost},
			{name: "crc32h", opcode: "0 010001", op: checksum(crc32.IEEE, 2), cost: multiplyCost},
			{name: "crc32w", opcode: "0 010010", op: checksum(crc32.IEEE, 4), cost: multiplyCost},
			{name: "crc32x", opcode: "1 010011", op: checksum(crc32.IEEE, 8), cost: multiplyCost},
			{name: "crc32cb", opcode: "0 010100", op: checksum(crc32.Castagnoli, 1), cost: multiplyCost},
			{name: "crc32ch", opcode: "0 010101", op: checksum(crc32.Castagnoli, 2), cost: multiplyCost},
			{name: "crc32cw", opcode: "0 010110", op: checksum(crc32.Castagnoli, 4), cost: multiplyCost},
			{name: "crc32cx", opcode: "1 010111", op: checksum(crc32.Castagnoli, 8), cost: multiplyCost},
		},
	},
	{
		forms:  []form{{pattern: "? 10 11010110 00000 ?????? ..... .....", decode: decodeOneSource}},
		common: row{run: compute},
		rows: []row{
			{name: "rbit", opcode: "0 000000", op: lane.Reverse(1, 32)},
			{name: "rbit", opcode: "1 000000", op: lane.Reverse(1, 64)},
			{name: "rev16", opcode: ". 000001", op: lane.Reverse(8, 16)},
			{name: "rev", opcode: "0 000010", op: lane.Reverse(8, 32)},
			{name: "rev32", opcode: "1 000010", op: lane.Reverse(8, 32)},
			{name: "rev", opcode: "1 000011", op: lane.Reverse(8, 64)},
			{name: "clz", opcode: ". 000100", op: lane.LeadingZeros},
			{name: "cls", opcode: ". 000101", op: lane.LeadingSignBits, traits: signed},
		},
	},
	{
		forms: []form{{pattern: "1 01 11010000 ...... 00001 ..... 0 ....", decode: decodeFlagSource}},
		rows:  []row{{name: "rmif", run: rmif}},
	},
	{
		forms: []form{{pattern: "0 01 11010000 000000 ? 0010 ..... 0 1101", decode: decodeFlagSource}},
		rows: []row{
			{name: "setf8", opcode: "0", run: setFlagsOfWidth(8)},
			{name: "setf16", opcode: "1", run: setFlagsOfWidth(16)},
		},
	},
}

func decodeAddress(w word, in *inst) bool {
	in.d = w.regOrZero(rd)
	in.imm = w.signedField(23, 5)<<2 | w.field(30, 29)
	return true
}

func decodeOneSource(w word, in *inst) bool {
	in.setWidth(w.bit(31))
	in.d = w.regOrZero(rd)
	in.n = w.regOrZero(rn)
	return true
}

func decodeRegisters(w word, in *inst) bool {
	in.m = w.regOrZero(rm)
	return decodeOneSource(w, in)
}

// decodeAddImmediate serves the forms of add and sub that can name sp.
func decodeAddImmediate(w word, in *inst) bool {
	decodeOneSource(w, in)
	in.n = w.reg(rn)
	setsFlags := w.bit(29)
	if !setsFlags {
		in.d = w.reg(rd)
	}
	in.imm = w.field(21, 10) << (12 * w.field(22, 22))
	return true
}

func decodeAddExtended(w word, in *inst) bool {
	const maxShift = 4
	decodeAddImmediate(w, in)
	in.imm = 0
	in.m = w.regOrZero(rm)
	in.modifier = extension(w.small(15, 13), w.small(12, 10))
	return in.modifier.left <= maxShift
}

func decodeAddShifted(w word, in *inst) bool {
	return w.field(23, 22) != ror && decodeShifted(w, in)
}

// The kinds of shift, as they are encoded.
const (
	lsl = iota
	lsr
	asr
	ror
)

func decodeShifted(w word, in *inst) bool {
	decodeRegisters(w, in)
	kind := w.field(23, 22)
	count := w.small(15, 10)
	switch {
	case count == 0:
		in.cancel()
	case kind == lsl:
		in.modifier = bitField(63, 0, count, false)
	case kind == lsr, kind == asr:
		in.modifier = bitField(in.Bits-1, count, 0, kind == asr)
	default:
		in.modifier = modifier{kind: rotation, down: count}
	}
	return count < in.Bits
}

// cancel keeps an idiom for zero from depending on the register that it names.
func (in *inst) cancel() {
	if in.has(cancels) && in.n == in.m {
		in.n = zr
		in.m = zr
	}
}

// decodeLogicalImmediate expands a rotated run of ones, which repeats every 2 to 64 bits.
func decodeLogicalImmediate(w word, in *inst) bool {
	decodeOneSource(w, in)
	setsFlags := w.field(30, 29) == 0b11
	if !setsFlags {
		in.d = w.reg(rd)
	}
	// The highest set bit of this is the period.
	periodCode := w.small(22, 22)<<6 | ^w.small(15, 10)&0x3f
	if periodCode < 2 {
		return false
	}
	period := uint8(1) << (bits.Len8(periodCode) - 1)
	ones := w.small(15, 10)%period + 1
	if period > in.Bits || ones == period {
		return false
	}
	in.imm = bits.RotateLeft64(repeat(lane.Ones(ones), period), -int(w.field(21, 16)))
	return true
}

// repeat fills 64 bits with copies of a value of the given width.
func repeat(value uint64, width uint8) uint64 {
	for ; width < 64; width *= 2 {
		value |= value << width
	}
	return value
}

func decodeMoveWide(w word, in *inst) bool {
	in.setWidth(w.bit(31))
	in.d = w.regOrZero(rd)
	in.modifier.left = 16 * w.small(22, 21)
	in.imm = w.field(20, 5) << in.modifier.left
	return in.modifier.left < in.Bits
}

// decodeBitField makes the field the second operand, and puts in imm the bits that it fills.
func decodeBitField(w word, in *inst) bool {
	in.setWidth(w.bit(31))
	in.d = w.regOrZero(rd)
	in.m = w.regOrZero(rn)
	rotate, high := w.small(21, 16), w.small(15, 10)
	if high >= rotate {
		in.modifier = bitField(high, rotate, 0, in.Signed)
	} else {
		in.modifier = bitField(high, 0, in.Bits-rotate, in.Signed)
	}
	in.imm = ^uint64(0) >> in.modifier.down << in.modifier.left
	return w.bit(22) == w.bit(31) && rotate < in.Bits && high < in.Bits
}

func decodeExtract(w word, in *inst) bool {
	decodeRegisters(w, in)
	in.imm = w.field(15, 10)
	return w.bit(22) == w.bit(31) && in.imm < uint64(in.Bits)
}

func decodeSelect(w word, in *inst) bool {
	in.cond = conditions[w.field(15, 12)]
	return decodeRegisters(w, in)
}

func decodeConditionalCompare(w word, in *inst) bool {
	decodeSelect(w, in)
	in.d = zr
	in.nzcv = w.small(3, 0)
	isImmediate := w.bit(11)
	if isImmediate {
		in.m = zr
		in.imm = w.field(20, 16)
	}
	return true
}

func decodeMultiply(w word, in *inst) bool {
	decodeRegisters(w, in)
	in.a = w.regOrZero(ra)
	if in.has(long) {
		in.SourceBits = 32
	}
	return true
}

func decodeFlagSource(w word, in *inst) bool {
	in.n = w.regOrZero(rn)
	in.imm = w.field(20, 15)
	in.nzcv = w.small(3, 0)
	return true
}
