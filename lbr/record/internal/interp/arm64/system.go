package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp"

// systemClasses are traps, hints, barriers and system registers. A hint that is
// not listed is unsupported, since a later extension may give it an effect.
var systemClasses = []class{
	{
		forms: []form{{pattern: "11010100 ??? ................ ?????"}},
		rows: []row{
			{name: "svc", opcode: "000 00001", run: systemCall},
			{name: "brk", opcode: "001 00000", run: trap},
			{name: "hlt", opcode: "010 00000", run: trap},
		},
	},
	{
		forms: []form{{pattern: "0000000000000000 ................"}},
		rows:  []row{{name: "udf", run: trap}},
	},
	{
		forms:  []form{{pattern: "11010101 00000 ??? ???? ???? ??? 11111"}},
		common: row{run: nop},
		rows: []row{
			{name: "nop", opcode: "011 0010 0000 000"},
			{name: "yield", opcode: "011 0010 0000 001"},
			{name: "sev", opcode: "011 0010 0000 100"},
			{name: "sevl", opcode: "011 0010 0000 101"},
			{name: "dgh", opcode: "011 0010 0000 110"},
			{name: "csdb", opcode: "011 0010 0010 100"},
			{name: "bti", opcode: "011 0010 0100 ..0"},
			{name: "pacm", opcode: "011 0010 0100 111"},
			{name: "chkfeat", opcode: "011 0010 0101 000", run: checkFeatures, traits: opaque},
			{name: "clrex", opcode: "011 0011 .... 010", run: clearExclusive},
			{name: "dsb", opcode: "011 0011 .... 100", cost: atomicCost},
			{name: "dmb", opcode: "011 0011 .... 101", cost: atomicCost},
			{name: "isb", opcode: "011 0011 .... 110", cost: atomicCost},
			{name: "sb", opcode: "011 0011 0000 111", cost: atomicCost},
			{name: "msr dit", opcode: "011 0100 000. 010"},
			{name: "cfinv", opcode: "000 0100 0000 000", run: cfinv},
			{name: "xaflag", opcode: "000 0100 0000 001", run: xaflag},
			{name: "axflag", opcode: "000 0100 0000 010", run: axflag},
		},
	},
	{
		forms: []form{{pattern: "1101010100 ? ?? ??? ???? ???? ??? .....", decode: decodeSystemRegister}},
		rows: []row{
			{name: "dc zva", opcode: "0 01 011 0111 0100 001", run: zeroBlock, cost: 4},
			{name: "dc cvau", opcode: "0 01 011 0111 1011 001", run: nop, cost: atomicCost},
			{name: "ic ivau", opcode: "0 01 011 0111 0101 001", run: nop, cost: atomicCost},
			{name: "msr nzcv", opcode: "0 11 011 0100 0010 000", run: writeNZCV},
			{name: "msr fpcr", opcode: "0 11 011 0100 0100 000", run: writeFPCR, traits: usesVectors},
			{name: "msr fpsr", opcode: "0 11 011 0100 0100 001", run: nop},
			{name: "msr dit", opcode: "0 11 011 0100 0010 101", run: nop},
			{name: "mrs nzcv", opcode: "1 11 011 0100 0010 000", run: readNZCV},
			{name: "mrs fpcr", opcode: "1 11 011 0100 0100 000", run: readFPCR, traits: usesVectors},
			{name: "mrs tpidr_el0", opcode: "1 11 011 1101 0000 010", run: readThreadPointer},
			{name: "mrs dczid_el0", opcode: "1 11 011 0000 0000 111", run: readDCZID},
			{name: "mrs fpsr", opcode: "1 11 011 0100 0100 001", run: clobber, traits: opaque},
			{name: "mrs dit", opcode: "1 11 011 0100 0010 101", run: clobber, traits: opaque},
			{name: "mrs ctr_el0", opcode: "1 11 011 0000 0000 001", run: clobber, traits: opaque},
			{name: "mrs midr_el1", opcode: "1 11 000 0000 0000 000", run: clobber, traits: opaque},
			{name: "mrs cntfrq_el0", opcode: "1 11 011 1110 0000 000", run: clobber, traits: opaque},
			{name: "mrs cntvct_el0", opcode: "1 11 011 1110 0000 010", run: clobber, traits: opaque},
			{name: "mrs cntvctss_el0", opcode: "1 11 011 1110 0000 110", run: clobber, traits: opaque},
			{name: "mrs rndr", opcode: "1 11 011 0010 0100 000", run: readRandom, traits: opaque},
		},
	},
}

func decodeSystemRegister(w word, in *inst) bool {
	in.d = w.regOrZero(rd)
	return true
}

func nop(*CPU, *inst) {}

func systemCall(c *CPU, in *inst) {
	c.atSystemCall = true
	c.end(interp.SystemCall, in)
}

func trap(c *CPU, in *inst) { c.end(interp.Fault, in) }

// clobber runs an opaque instruction that writes a general register.
func clobber(c *CPU, in *inst) { c.setX(in.d, 0) }

func checkFeatures(c *CPU, _ *inst) { c.setX(16, 0) }

func readRandom(c *CPU, in *inst) {
	clobber(c, in)
	c.setFlags(0)
}

func cfinv(c *CPU, _ *inst) { c.setFlags(c.flags() ^ flagC) }

// xaflag converts the flags of a floating-point comparison from x86's format to Arm's.
func xaflag(c *CPU, _ *inst) {
	byZeroAndCarry := [4]uint8{flagN, flagC, flagC | flagV, flagZ | flagC}
	c.setFlags(byZeroAndCarry[c.flags()&(flagZ|flagC)/flagC])
}

// axflag is the opposite of xaflag.
func axflag(c *CPU, _ *inst) {
	if c.flags()&flagV != 0 {
		c.setFlags(flagZ)
	} else {
		c.setFlags(c.flags() & (flagZ | flagC))
	}
}

func readNZCV(c *CPU, in *inst) { c.setX(in.d, uint64(c.flags())<<flagsShift) }

func writeNZCV(c *CPU, in *inst) { c.setFlags(uint8(c.x(in.d) >> flagsShift & 0xf)) }

func readFPCR(c *CPU, in *inst) { c.regs[in.d] = c.fpcr }

func writeFPCR(c *CPU, in *inst) {
	// Every machine has RMode, FZ, DN and AHP. It may ignore the other bits.
	const alwaysWritable = 0x1f << 22
	value := c.x(in.d)
	if value&^alwaysWritable != 0 {
		c.makeUnknown(in)
	}
	c.fpcr = c.result(value)
}

func readThreadPointer(c *CPU, in *inst) { c.regs[in.d] = c.threadPointer.get(c.thread.ThreadPointer) }

func readDCZID(c *CPU, in *inst) { c.setX(in.d, c.dczid) }

func zeroBlock(c *CPU, in *inst) {
	const prohibited = 1 << 4
	if c.dczid&prohibited != 0 {
		trap(c, in)
		return
	}
	size := 4 << (c.dczid % prohibited)
	start := c.x(in.d) &^ uint64(size-1)
	var zeros [interp.MaxAccess]byte
	for done := 0; done < size; done += len(zeros) {
		c.storeBytes(in, start+uint64(done), zeros[:min(size, len(zeros))], 0)
	}
}
