package arm64

import (
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// branchClasses are the branches, but for those that authenticate their targets.
var branchClasses = []class{
	{
		forms: []form{{pattern: "? 00101 ..........................", decode: decodeFarBranch}},
		rows: []row{
			{name: "b", opcode: "0", run: jump},
			{name: "bl", opcode: "1", run: call},
		},
	},
	{
		forms:  []form{{pattern: "01010100 ................... ? ....", decode: decodeBranchOnFlags}},
		common: row{run: jumpOnFlags},
		rows: []row{
			{name: "b.cond", opcode: "0"},
			{name: "bc.cond", opcode: "1"},
		},
	},
	{
		forms: []form{{pattern: ". 011010 ? ................... .....", decode: decodeBranchOnRegister}},
		rows: []row{
			{name: "cbz", opcode: "0", run: jumpIfZero},
			{name: "cbnz", opcode: "1", run: jumpIfNotZero},
		},
	},
	{
		forms: []form{{pattern: ". 011011 ? ..... .............. .....", decode: decodeBranchOnBit}},
		rows: []row{
			{name: "tbz", opcode: "0", run: jumpIfZero},
			{name: "tbnz", opcode: "1", run: jumpIfNotZero},
		},
	},
	{
		forms: []form{{pattern: "1101011 00?? 11111 000000 ..... 00000", decode: decodeTarget}},
		rows: []row{
			{name: "br", opcode: "00", run: branchToRegister(arch.IndirectJump)},
			{name: "blr", opcode: "01", run: branchToRegister(arch.IndirectCall)},
			{name: "ret", opcode: "10", run: branchToRegister(arch.Return)},
		},
	},
}

func decodeFarBranch(w word, in *inst) bool {
	in.imm = w.signedField(25, 0) * instSize
	return true
}

func decodeBranchOnFlags(w word, in *inst) bool {
	in.imm = w.signedField(23, 5) * instSize
	in.cond = conditions[w.field(3, 0)]
	return true
}

func decodeBranchOnRegister(w word, in *inst) bool {
	in.imm = w.signedField(23, 5) * instSize
	in.n = w.regOrZero(rd)
	in.setWidth(w.bit(31))
	return true
}

func decodeBranchOnBit(w word, in *inst) bool {
	in.imm = w.signedField(18, 5) * instSize
	in.n = w.regOrZero(rd)
	in.mask = 1 << (w.field(31, 31)<<5 | w.field(23, 19))
	return true
}

func decodeTarget(w word, in *inst) bool {
	in.n = w.regOrZero(rn)
	return true
}

func (c *CPU) take(target uint64, kind arch.Kind) {
	c.burst.Taken(interp.Branch{From: c.pc, To: target, Next: c.pc + instSize, Kind: kind})
	// The program counter moves on after every instruction.
	c.pc = target - instSize
}

func jump(c *CPU, in *inst) { c.take(c.pc+in.imm, arch.Jump) }

func call(c *CPU, in *inst) {
	c.setX(lr, c.pc+instSize)
	c.take(c.pc+in.imm, arch.Call)
}

func jumpOnFlags(c *CPU, in *inst) { c.jumpIf(in, c.holds(in.cond)) }

func jumpIfZero(c *CPU, in *inst) { c.jumpIf(in, c.x(in.n)&in.mask == 0) }

func jumpIfNotZero(c *CPU, in *inst) { c.jumpIf(in, c.x(in.n)&in.mask != 0) }

func (c *CPU) jumpIf(in *inst, isTaken bool) {
	switch {
	case c.taint != known:
		c.end(interp.UnknownBranch, in)
	case isTaken:
		c.take(c.pc+in.imm, arch.CondJump)
	}
}

func branchToRegister(kind arch.Kind) func(*CPU, *inst) {
	return func(c *CPU, in *inst) { c.branchTo(in, c.regs[in.n], kind) }
}

func (c *CPU) branchTo(in *inst, pointer register, kind arch.Kind) {
	target := untagged(pointer.value)
	switch {
	case pointer.state != known:
		c.end(interp.UnknownBranch, in)
		return
	case target%instSize != 0 || target&kernelBit != 0:
		c.end(interp.Fault, in)
		return
	case kind == arch.IndirectCall:
		c.regs[lr] = register{value: c.pc + instSize}
	}
	c.take(target, kind)
}
