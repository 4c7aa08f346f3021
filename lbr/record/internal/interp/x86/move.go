package x86

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// moveRows has what moves integers and flags between registers, memory and the stack.
func moveRows() []row {
	rows := []row{
		{name: "mov movzx movnti", run: move, shortcuts: moveShortcuts},
		{name: "movsx movsxd", run: moveSigned, shortcuts: moveSignedShortcuts},
		{name: "movbe", run: moveSwapped},
		{name: "bswap", run: moveSwapped, traits: no16Bit},
		{name: "lea", run: loadAddress, shortcuts: addressShortcuts},
		{name: "cbw", run: extendAccumulator(2)},
		{name: "cwde", run: extendAccumulator(4)},
		{name: "cdqe", run: extendAccumulator(8)},
		{name: "cwd", run: spreadSign(2)},
		{name: "cdq", run: spreadSign(4)},
		{name: "cqo", run: spreadSign(8)},

		{name: "xchg", run: exchange},
		{name: "xadd", run: exchangeAndAdd},
		{name: "cmpxchg", run: compareAndExchange},
		{name: "cmpxchg8b", run: compareAndExchangePair(4)},
		{name: "cmpxchg16b", run: compareAndExchangePair(8)},

		{name: "push", run: push, traits: no16Bit, shortcuts: pushShortcuts},
		{name: "pop", run: pop, traits: no16Bit, shortcuts: popShortcuts},
		{name: "leave", run: leave, traits: no16Bit},

		{name: "pushfq", run: func(m *Machine, in *inst) { m.push(in, m.rflags()) }},
		{name: "popfq", run: popFlags, cost: complexCost},
		{name: "lahf", run: func(m *Machine, in *inst) { m.write(in, ah, m.rflags()) }},
		{name: "sahf", run: func(m *Machine, in *inst) { m.setFlagsFrom(m.read(in, ah), allFlags&^overflowFlag) }},
		{name: "clc", run: func(m *Machine, _ *inst) { m.setFlag(carryFlag, known(0)) }},
		{name: "stc", run: func(m *Machine, _ *inst) { m.setFlag(carryFlag, known(1)) }},
		{name: "cmc", run: func(m *Machine, _ *inst) { m.flags ^= carryFlag }},
		{name: "cld", run: func(m *Machine, _ *inst) { m.systemFlags &^= directionFlag }},
		{name: "std", run: func(m *Machine, _ *inst) { m.systemFlags |= directionFlag }},
	}
	for suffix, c := range conditions() {
		rows = append(rows,
			row{name: "cmov" + suffix, run: moveIf(c), shortcuts: moveIfShortcuts(c)},
			row{name: "set" + suffix, run: setIf(c), shortcuts: setIfShortcuts(c)},
		)
	}
	return rows
}

var ah = decode.Operand{Kind: decode.General, Register: decode.RAX, Size: 1, Shift: 8}

func move(m *Machine, in *inst) { m.write(in, in.dst, m.read(in, in.b)) }

func moveSigned(m *Machine, in *inst) { m.write(in, in.dst, m.read(in, in.b).signExtended(in.b.Size)) }

func moveSwapped(m *Machine, in *inst) {
	v := m.read(in, in.b)
	swapped := value{bits.ReverseBytes64(v.bits), bits.ReverseBytes64(v.unknown)}
	m.write(in, in.dst, swapped.shiftedRight(uint64(unusedBits(in.dst.Size))))
}

func loadAddress(m *Machine, in *inst) { m.write(in, in.dst, m.offset(in)) }

func extendAccumulator(size uint8) handler {
	return func(m *Machine, in *inst) {
		m.write(in, general(decode.RAX, size), m.registers[decode.RAX].signExtended(size/2))
	}
}

func spreadSign(size uint8) handler {
	return func(m *Machine, in *inst) {
		sign := m.registers[decode.RAX].bit(signBit(size))
		m.write(in, general(decode.RDX, size), value{-sign.bits, -sign.unknown})
	}
}

// choose returns yes if the condition is 1, and no if it is 0.
func choose(condition, yes, no value) value {
	if !condition.isKnown() {
		return unknown
	}
	pick := -condition.bits
	return value{yes.bits&pick | no.bits&^pick, yes.unknown&pick | no.unknown&^pick}
}

func moveIf(c condition) handler {
	return func(m *Machine, in *inst) {
		m.write(in, in.dst, choose(m.test(c), m.read(in, in.b), m.read(in, in.dst)))
	}
}

func setIf(c condition) handler {
	return func(m *Machine, in *inst) { m.write(in, in.dst, m.test(c)) }
}

// writeBoth writes the two operands of an exchange. The address of a memory operand
// may depend on the other operand, so memory comes first. If both are the same
// register, the first operand wins.
func (m *Machine) writeBoth(in *inst, first, second value) {
	if in.dst.Kind == decode.Memory {
		m.write(in, in.dst, first)
		m.write(in, in.b, second)
		return
	}
	m.write(in, in.b, second)
	m.write(in, in.dst, first)
}

func exchange(m *Machine, in *inst) {
	m.writeBoth(in, m.read(in, in.b), m.read(in, in.dst))
	if in.dst.Kind == decode.Memory && !in.Lock {
		// It is atomic even without the prefix.
		m.burst.Repeat(atomicCost)
	}
}

func exchangeAndAdd(m *Machine, in *inst) {
	old := m.read(in, in.dst)
	m.writeBoth(in, m.sum(old, m.read(in, in.b), known(0), in.dst.Size), old)
}

func compareAndExchange(m *Machine, in *inst) {
	accumulator := general(decode.RAX, in.dst.Size)
	old := m.read(in, in.dst)
	m.difference(m.read(in, accumulator), old, known(0), in.dst.Size)
	equal := m.flag(zeroFlag)
	if in.dst.Kind == decode.Memory {
		m.write(in, in.dst, choose(equal, m.read(in, in.b), old))
	} else {
		m.writeIf(in, equal, in.dst, m.read(in, in.b))
	}
	m.writeIf(in, equal.xor(known(1)), accumulator, old)
}

// writeIf writes a register if the condition is 1, and otherwise leaves all of it alone.
func (m *Machine) writeIf(in *inst, condition value, register decode.Operand, v value) {
	switch {
	case !condition.isKnown():
		m.registers[register.Register] = unknown
	case condition.bits != 0:
		m.write(in, register, v)
	}
}

// compareAndExchangePair handles a pair of integers of size bytes each.
func compareAndExchangePair(size uint8) handler {
	return func(m *Machine, in *inst) {
		lowAt := m.address(in)
		highAt := lowAt.plus(uint64(size))
		if size == 8 && lowAt.isKnown() && lowAt.bits%16 != 0 {
			m.end(in, interp.Fault)
			return
		}
		low := m.load(lowAt, size)
		high := m.load(highAt, size)
		equal := low.xor(m.registers[decode.RAX]).or(high.xor(m.registers[decode.RDX])).low(size).isZero()
		m.setFlag(zeroFlag, equal)
		m.store(in, lowAt, size, choose(equal, m.registers[decode.RBX], low))
		m.store(in, highAt, size, choose(equal, m.registers[decode.RCX], high))
		m.writeIf(in, equal.xor(known(1)), general(decode.RAX, size), low)
		m.writeIf(in, equal.xor(known(1)), general(decode.RDX, size), high)
	}
}

func (m *Machine) push(in *inst, v value) {
	top := m.registers[decode.RSP].minus(8)
	m.registers[decode.RSP] = top
	m.store(in, top, 8, v)
}

func (m *Machine) pop() value {
	top := m.registers[decode.RSP]
	m.registers[decode.RSP] = top.plus(8)
	return m.load(top, 8)
}

func push(m *Machine, in *inst) { m.push(in, m.read(in, in.b)) }

func pop(m *Machine, in *inst) { m.write(in, in.dst, m.pop()) }

func leave(m *Machine, _ *inst) {
	m.registers[decode.RSP] = m.registers[decode.RBP]
	m.registers[decode.RBP] = m.pop()
}

func popFlags(m *Machine, in *inst) {
	rflags := m.pop()
	// The other bits can turn on single steps or checks of alignment.
	changed := rflags.xor(known(m.systemFlags)).masked(^allFlags.inRFLAGS())
	if !changed.isKnown() || changed.bits&^directionFlag != 0 {
		m.end(in, interp.UnknownInstruction)
		return
	}
	m.systemFlags ^= changed.bits
	m.setFlagsFrom(rflags, allFlags)
}
