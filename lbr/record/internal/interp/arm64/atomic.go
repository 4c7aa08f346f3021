package arm64

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// atomicClasses are the ordered, exclusive and atomic accesses. The name of a row
// stands for all its sizes and orderings. The register that the manual calls Rs is
// an inst's m.
var atomicClasses = []class{
	{
		forms: []form{{pattern: ".. 001000 1 ? 0 11111 . 11111 ..... .....", decode: decodeAccess}},
		rows: []row{
			{name: "stlr", opcode: "0", run: storeRegister, cost: 2},
			{name: "ldar", opcode: "1", run: loadRegister, cost: 2},
		},
	},
	{
		forms: []form{{pattern: ".. 111000 101 11111 1100 00 ..... .....", decode: decodeAccess}},
		rows:  []row{{name: "ldapr", run: loadRegister}},
	},
	{
		forms:  []form{{pattern: "?? 001000 0 ?? ????? . ????? ..... .....", decode: decodeExclusive}},
		common: row{cost: atomicCost / 2},
		rows: []row{
			{name: "stxr", opcode: ".. 00 ..... 11111", run: storeExclusive, count: 1},
			{name: "stxp", opcode: "1. 01 ..... .....", run: storeExclusive, count: 2},
			{name: "ldxr", opcode: ".. 10 11111 11111", run: loadExclusive, count: 1},
			{name: "ldxp", opcode: "1. 11 11111 .....", run: loadExclusive, count: 2},
		},
	},
	{
		forms:  []form{{pattern: "?. 001000 ? . 1 ????? . 11111 ..... ?????", decode: decodeCompareAndSwap}},
		common: row{run: compareAndSwap, cost: atomicCost},
		rows: []row{
			{name: "cas", opcode: ". 1 ..... .....", count: 1},
			{name: "casp", opcode: "0 0 ....0 ....0", count: 2},
		},
	},
	{
		forms:  []form{{pattern: ".. 111000 .. 1 ..... ???? 00 ..... .....", decode: decodeAtomic}},
		common: row{run: loadAndUpdate, cost: atomicCost},
		rows: []row{
			{name: "ldadd", opcode: "0000", op: lane.Add},
			{name: "ldclr", opcode: "0001", op: lane.AndNot},
			{name: "ldeor", opcode: "0010", op: lane.Xor},
			{name: "ldset", opcode: "0011", op: lane.Or},
			{name: "ldsmax", opcode: "0100", op: lane.Max, traits: signed},
			{name: "ldsmin", opcode: "0101", op: lane.Min, traits: signed},
			{name: "ldumax", opcode: "0110", op: lane.Max},
			{name: "ldumin", opcode: "0111", op: lane.Min},
			{name: "swp", opcode: "1000", run: swap},
		},
	},
}

func decodeAtomic(w word, in *inst) bool {
	decodeAccess(w, in)
	in.m = w.regOrZero(rm)
	in.Bits = 8 * in.size
	in.SourceBits = in.Bits
	return true
}

func decodeCompareAndSwap(w word, in *inst) bool {
	decodeAtomic(w, in)
	if in.row.count == 2 {
		in.size *= 4
	}
	return true
}

func decodeExclusive(w word, in *inst) bool {
	decodeAtomic(w, in)
	isPair := in.row.count == 2
	if isPair {
		in.a = w.regOrZero(ra)
	}
	isLoad := w.bit(22)
	if isLoad {
		return !isPair || in.d != in.a
	}
	// The architecture leaves open what happens if the status replaces an operand.
	return in.m != in.d && in.m != in.n && (!isPair || in.m != in.a)
}

// alignedAddress returns the address of an access of size bytes that must be
// aligned. It reports false if that has ended the burst.
func (c *CPU) alignedAddress(in *inst, size uint8) (addr uint64, ok bool) {
	addr = untagged(c.x(in.n))
	switch {
	case c.taint != known:
		c.end(interp.UnknownAddress, in)
	case addr%uint64(size) != 0:
		c.end(interp.Fault, in)
	default:
		return addr, true
	}
	return 0, false
}

// A monitor is what the last load-exclusive has marked.
type monitor struct {
	addr     uint64
	size     uint8 // 0 if nothing is marked
	sawStore bool  // since then
}

func clearExclusive(c *CPU, _ *inst) { c.monitor = monitor{} }

func loadExclusive(c *CPU, in *inst) {
	size := in.size * in.row.count
	addr, ok := c.alignedAddress(in, size)
	if !ok {
		return
	}
	c.monitor = monitor{addr: addr, size: size}
	c.regs[in.d] = c.load(in, addr, in.size)
	if in.row.count == 2 {
		c.regs[in.a] = c.load(in, addr+uint64(in.size), in.size)
	}
}

func storeExclusive(c *CPU, in *inst) {
	const succeeded, failed = 0, 1
	size := in.size * in.row.count
	addr, ok := c.alignedAddress(in, size)
	if !ok {
		return
	}
	if c.monitor.size == 0 {
		c.setX(in.m, failed)
		return
	}
	isCertain := c.monitor == monitor{addr: addr, size: size}
	data := [2]register{c.regs[in.d], c.regs[in.a]}
	for i := range in.row.count {
		if !isCertain {
			data[i].state = unknown
		}
		c.store(in, addr+uint64(i*in.size), in.size, data[i])
	}
	if !isCertain {
		c.makeUnknown(in)
	}
	c.setX(in.m, succeeded)
	c.monitor = monitor{}
}

// pairedWith returns the i-th register of the one or two that begin with first.
func pairedWith(first, i uint8) uint8 {
	if first+i == sp {
		return zr
	}
	return first + i
}

func compareAndSwap(c *CPU, in *inst) {
	addr, ok := c.alignedAddress(in, in.size*in.row.count)
	if !ok {
		return
	}
	var old [2]register
	isEqual := true
	outcome := known
	for i := range in.row.count {
		old[i] = c.load(in, addr+uint64(i*in.size), in.size)
		expected := c.regs[pairedWith(in.m, i)]
		isEqual = isEqual && old[i].value == expected.value&lane.Ones(8*in.size)
		outcome |= old[i].state | expected.state
	}
	for i := range in.row.count {
		at := addr + uint64(i*in.size)
		if outcome != known {
			c.store(in, at, in.size, register{state: unknown})
		} else if isEqual {
			c.store(in, at, in.size, c.regs[pairedWith(in.d, i)])
		}
	}
	for i := range in.row.count {
		c.regs[pairedWith(in.m, i)] = old[i]
	}
}

func loadAndUpdate(c *CPU, in *inst) {
	addr, ok := c.alignedAddress(in, in.size)
	if !ok {
		return
	}
	old := c.load(in, addr, in.size)
	operand := c.regs[in.m]
	updated := in.row.op(lane.Operands{
		N:    lane.Extend(old.value, in.Bits, in.Signed),
		M:    lane.Extend(operand.value, in.Bits, in.Signed),
		Type: in.Type,
	})
	c.store(in, addr, in.size, register{updated, (old.state | operand.state) & unknown})
	c.regs[in.d] = old
}

func swap(c *CPU, in *inst) {
	addr, ok := c.alignedAddress(in, in.size)
	if !ok {
		return
	}
	old := c.load(in, addr, in.size)
	c.store(in, addr, in.size, c.regs[in.m])
	c.regs[in.d] = old
}
