package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"

// loadStoreClasses move one or two registers to or from memory. The name of a row
// also stands for its unscaled, unprivileged and non-temporal forms, such as ldur.
var loadStoreClasses = []class{
	{
		forms: []form{
			{pattern: "?? 111 0 01 ?? ............ ..... .....", decode: decodeScaledOffset},
			{pattern: "?? 111 0 00 ?? 0 ......... .. ..... .....", decode: decodeUnscaledOffset},
			{pattern: "?? 111 0 00 ?? 1 ..... .1. . 10 ..... .....", decode: decodeRegisterOffset},
			// These are ldapur and stlur, whose ordering makes no difference to one thread.
			{pattern: "?? 011 0 01 ?? 0 ......... 00 ..... .....", decode: decodeUnscaledOffset},
		},
		rows: []row{
			{name: "strb", opcode: "00 00", run: storeRegister, plain: plainStore},
			{name: "strh", opcode: "01 00", run: storeRegister, plain: plainStore},
			{name: "str", opcode: "1. 00", run: storeRegister, plain: plainStore},
			{name: "ldrb", opcode: "00 01", run: loadRegister, plain: plainLoad},
			{name: "ldrh", opcode: "01 01", run: loadRegister, plain: plainLoad},
			{name: "ldr", opcode: "1. 01", run: loadRegister, plain: plainLoad},
			{name: "ldrsb", opcode: "00 1.", run: loadSigned},
			{name: "ldrsh", opcode: "01 1.", run: loadSigned},
			{name: "ldrsw", opcode: "10 10", run: loadSigned},
		},
	},
	{
		forms: []form{
			{pattern: ".. 111 1 01 .? ............ ..... .....", decode: decodeScaledOffset},
			{pattern: ".. 111 1 00 .? 0 ......... .. ..... .....", decode: decodeUnscaledOffset},
			{pattern: ".. 111 1 00 .? 1 ..... .1. . 10 ..... .....", decode: decodeRegisterOffset},
		},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "str", opcode: "0", run: storeVectorRegister},
			{name: "ldr", opcode: "1", run: loadVectorRegister},
		},
	},
	{
		forms: []form{
			{pattern: "11 111 0 01 10 ............ ..... ....."},
			{pattern: "11 111 0 00 10 0 ......... 00 ..... ....."},
			{pattern: "11 111 0 00 10 1 ..... .1. . 10 ..... ....."},
			{pattern: "11 011 0 00 ................... ....."},
		},
		rows: []row{{name: "prfm", run: nop}},
	},
	{
		forms: []form{{pattern: "?? 011 ? 00 ................... .....", decode: decodeLiteral}},
		rows: []row{
			{name: "ldr", opcode: "0. 0", run: loadLiteral},
			{name: "ldrsw", opcode: "10 0", run: loadLiteral, traits: signed},
			{name: "ldr", opcode: ".. 1", run: loadVectorLiteral, traits: usesVectors},
		},
	},
	{
		forms: []form{{pattern: "?? 101 ? 0 .. ? ....... ..... ..... .....", decode: decodePair}},
		rows: []row{
			{name: "stp", opcode: ".0 0 0", run: storePair},
			{name: "ldp", opcode: ".0 0 1", run: loadPair},
			{name: "ldpsw", opcode: "01 0 1", run: loadSignedPair, traits: signed},
			{name: "stp", opcode: ".. 1 0", run: storeVectorPair, traits: usesVectors},
			{name: "ldp", opcode: ".. 1 1", run: loadVectorPair, traits: usesVectors},
		},
	},
}

// dataRegister returns the number of a register that is loaded or stored.
func (in *inst) dataRegister(w word, low uint8) uint8 {
	if in.has(usesVectors) {
		return w.reg(low)
	}
	return w.regOrZero(low)
}

// overwritesBase reports whether the base register both moves and holds data.
// The architecture leaves open what happens then.
func (in *inst) overwritesBase() bool {
	return in.indexing != offsetOnly && !in.has(usesVectors) && (in.n == in.d || in.n == in.a)
}

// decodeAccess decodes what the forms for one register share.
func decodeAccess(w word, in *inst) bool {
	in.d = in.dataRegister(w, rd)
	in.n = w.reg(rn)
	in.size = 1 << w.field(31, 30)
	in.setWidth(!w.bit(22)) // which only matters to loadSigned
	isWholeVector := in.has(usesVectors) && w.bit(23)
	if isWholeVector {
		in.size = vectorSize
		return w.field(31, 30) == 0
	}
	return true
}

func decodeScaledOffset(w word, in *inst) bool {
	ok := decodeAccess(w, in)
	in.imm = w.field(21, 10) * uint64(in.size)
	return ok
}

// indexings are by the two bits that choose one. Of the two kinds of plain offset,
// the second is unprivileged for one register, and the first non-temporal for a pair.
var indexings = [4]indexing{offsetOnly, postIndex, offsetOnly, preIndex}

func decodeUnscaledOffset(w word, in *inst) bool {
	in.imm = w.signedField(20, 12)
	in.indexing = indexings[w.field(11, 10)]
	isUnprivileged := w.field(11, 10) == 0b10
	if isUnprivileged && in.has(usesVectors) {
		return false
	}
	return decodeAccess(w, in) && !in.overwritesBase()
}

func decodeRegisterOffset(w word, in *inst) bool {
	ok := decodeAccess(w, in)
	in.m = w.regOrZero(rm)
	var shift uint8
	isScaled := w.bit(12)
	if isScaled {
		shift = log2(in.size)
	}
	in.modifier = extension(w.small(15, 13), shift)
	return ok
}

func decodeLiteral(w word, in *inst) bool {
	in.d = in.dataRegister(w, rd)
	in.imm = w.signedField(23, 5) * instSize
	in.size = 4 << w.field(31, 30)
	if in.Signed {
		in.size = 4
	}
	return in.size <= vectorSize
}

func decodePair(w word, in *inst) bool {
	in.d = in.dataRegister(w, rd)
	in.a = in.dataRegister(w, ra)
	in.n = w.reg(rn)
	in.size = 4 << w.field(31, 31)
	if in.has(usesVectors) {
		in.size = 4 << w.field(31, 30)
	}
	in.imm = w.signedField(21, 15) * uint64(in.size)
	in.indexing = indexings[w.field(24, 23)]
	isLoad := w.bit(22)
	isNonTemporal := w.field(24, 23) == 0
	if isLoad && in.d == in.a || in.Signed && isNonTemporal {
		return false
	}
	return in.size <= vectorSize && !in.overwritesBase()
}

// signExtended returns loaded data of size bytes with its sign in the rest.
func signExtended(data register, size uint8) register {
	data.value = lane.Extend(data.value, 8*size, true)
	return data
}

func loadRegister(c *CPU, in *inst) { c.regs[in.d] = c.load(in, c.address(in), in.size) }

func plainLoad(c *CPU, in *inst) { c.regs[in.d] = c.load(in, c.x(in.n)+in.imm, in.size) }

func loadSigned(c *CPU, in *inst) {
	data := signExtended(c.load(in, c.address(in), in.size), in.size)
	data.value &= in.mask
	c.regs[in.d] = data
}

func storeRegister(c *CPU, in *inst) { c.store(in, c.address(in), in.size, c.regs[in.d]) }

func plainStore(c *CPU, in *inst) { c.store(in, c.x(in.n)+in.imm, in.size, c.regs[in.d]) }

func loadVectorRegister(c *CPU, in *inst) { c.loadVector(in, in.d, c.address(in), in.size) }

func storeVectorRegister(c *CPU, in *inst) { c.storeVector(in, in.d, c.address(in), in.size) }

func loadLiteral(c *CPU, in *inst) {
	data := c.load(in, c.pc+in.imm, in.size)
	if in.Signed {
		data = signExtended(data, in.size)
	}
	c.regs[in.d] = data
}

func loadVectorLiteral(c *CPU, in *inst) { c.loadVector(in, in.d, c.pc+in.imm, in.size) }

func loadPair(c *CPU, in *inst) {
	addr := c.address(in)
	c.regs[in.d] = c.load(in, addr, in.size)
	c.regs[in.a] = c.load(in, addr+uint64(in.size), in.size)
}

func loadSignedPair(c *CPU, in *inst) {
	loadPair(c, in)
	c.regs[in.d] = signExtended(c.regs[in.d], in.size)
	c.regs[in.a] = signExtended(c.regs[in.a], in.size)
}

func storePair(c *CPU, in *inst) {
	addr := c.address(in)
	c.store(in, addr, in.size, c.regs[in.d])
	c.store(in, addr+uint64(in.size), in.size, c.regs[in.a])
}

func loadVectorPair(c *CPU, in *inst) {
	addr := c.address(in)
	c.loadVector(in, in.d, addr, in.size)
	c.loadVector(in, in.a, addr+uint64(in.size), in.size)
}

func storeVectorPair(c *CPU, in *inst) {
	addr := c.address(in)
	c.storeVector(in, in.d, addr, in.size)
	c.storeVector(in, in.a, addr+uint64(in.size), in.size)
}
