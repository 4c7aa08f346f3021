package x86

import (
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// controlRows has the branches, and what does nothing or leaves the program.
func controlRows() []row {
	bySuffix := conditions()
	always := condition{truth: ^uint32(0)}
	// Processors differ in what a branch does with operands of 16 bits.
	rows := []row{
		{name: "jmp", run: jump, traits: no16Bit, shortcuts: jumpShortcuts},
		{name: "call", run: call, traits: no16Bit, shortcuts: callShortcuts},
		{name: "ret", run: ret, traits: no16Bit, shortcuts: returnShortcuts},
		{name: "jrcxz jecxz", run: jumpIfNoCount, traits: no16Bit},
		{name: "loop", run: loop(always), traits: no16Bit},
		{name: "loope", run: loop(bySuffix["e"]), traits: no16Bit},
		{name: "loopne", run: loop(bySuffix["ne"]), traits: no16Bit},

		{name: "nop endbr64 endbr32", run: nothing, shortcuts: nothingShortcuts},
		{name: "prefetchnta prefetcht0 prefetcht1 prefetcht2 prefetchw", run: nothing, shortcuts: nothingShortcuts},
		{name: "lfence sfence mfence clflush", run: nothing, cost: atomicCost},
		{name: "pause", run: nothing, cost: systemCost},

		{name: "syscall sysenter", run: systemCall},
		{name: "int", run: interrupt},
		{name: "ud0 ud1 ud2 hlt icebp", run: trap},
	}
	for suffix, c := range bySuffix {
		rows = append(rows, row{name: "j" + suffix, run: jumpIf(c), traits: no16Bit, shortcuts: jumpIfShortcuts(c)})
	}
	return rows
}

func nothing(*Machine, *inst) {}

func systemCall(m *Machine, in *inst) { m.end(in, interp.SystemCall) }

func trap(m *Machine, in *inst) { m.end(in, interp.Fault) }

func interrupt(m *Machine, in *inst) {
	const linuxSystemCall = 0x80
	if uint8(in.Immediate) == linuxSystemCall {
		systemCall(m, in)
		return
	}
	trap(m, in)
}

// addressLimit is the first address that is not canonical. A branch there traps before it
// is taken. Where addresses have 57 bits, programs keep their code below it all the same.
const addressLimit = 1 << 47

// branch goes to a target, unless the instruction has failed.
func (m *Machine) branch(in *inst, target value, kind arch.Kind) {
	switch {
	case !target.isKnown():
		m.end(in, interp.UnknownBranch)
	case target.bits >= addressLimit, m.memory.Failure() != interp.Complete:
		m.end(in, interp.Fault)
	case !m.stopped:
		next := &m.registers[decode.NextPC].bits
		m.burst.Taken(interp.Branch{From: m.pc, To: target.bits, Next: *next, Kind: kind})
		*next = target.bits
	}
}

func (m *Machine) directTarget(in *inst) value {
	return known(m.registers[decode.NextPC].bits + in.Immediate)
}

func jump(m *Machine, in *inst) {
	if in.hasImmediate {
		m.branch(in, m.directTarget(in), arch.Jump)
		return
	}
	m.branch(in, m.read(in, in.b), arch.IndirectJump)
}

func call(m *Machine, in *inst) {
	target := m.directTarget(in)
	kind := arch.Call
	if !in.hasImmediate {
		target = m.read(in, in.b)
		kind = arch.IndirectCall
	}
	m.push(in, m.registers[decode.NextPC])
	m.branch(in, target, kind)
}

func ret(m *Machine, in *inst) {
	target := m.pop()
	m.registers[decode.RSP].bits += uint64(uint16(in.Immediate))
	m.branch(in, target, arch.Return)
}

// branchIf takes a conditional branch if taken is 1.
func (m *Machine) branchIf(in *inst, taken value) {
	switch {
	case !taken.isKnown():
		m.end(in, interp.UnknownBranch)
	case taken.bits != 0:
		m.branch(in, m.directTarget(in), arch.CondJump)
	}
}

func jumpIf(c condition) handler {
	return func(m *Machine, in *inst) { m.branchIf(in, m.test(c)) }
}

// counter returns rcx or ecx, by the size of the instruction's addresses.
func counter(in *inst) decode.Operand {
	if in.Address.Is32Bit {
		return general(decode.RCX, 4)
	}
	return general(decode.RCX, 8)
}

func jumpIfNoCount(m *Machine, in *inst) { m.branchIf(in, m.read(in, counter(in)).isZero()) }

func loop(c condition) handler {
	return func(m *Machine, in *inst) {
		m.write(in, counter(in), m.read(in, counter(in)).minus(1))
		isOver := m.read(in, counter(in)).isZero()
		m.branchIf(in, isOver.not().and(m.test(c)))
	}
}
