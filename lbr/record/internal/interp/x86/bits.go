package x86

import (
	"hash/crc32"
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// bitRows has what tests, counts and rearranges the bits of general registers.
func bitRows() []row {
	return []row{
		{name: "bt", run: testBit(nil)},
		{name: "bts", run: testBit(value.or)},
		{name: "btr", run: testBit(func(v, bit value) value { return v.and(bit.not()) })},
		{name: "btc", run: testBit(value.xor)},

		{name: "bsf", run: scanBits(trailingZeros), cost: multiplyCost},
		{name: "bsr", run: scanBits(highestBit), cost: multiplyCost},
		{name: "tzcnt", run: countTrailingZeros},
		{name: "lzcnt", run: countLeadingZeros},
		{name: "popcnt", run: countOnes},

		{name: "andn", run: andNot, traits: cancels},
		{name: "blsi", run: lowestBit(func(x uint64) uint64 { return x & -x }, false)},
		{name: "blsr", run: lowestBit(func(x uint64) uint64 { return x & (x - 1) }, true)},
		{name: "blsmsk", run: lowestBit(func(x uint64) uint64 { return x ^ (x - 1) }, true)},
		{name: "bzhi", run: zeroHighBits},
		{name: "bextr", run: extractField},
		{name: "pdep", run: combine(depositBits), cost: multiplyCost},
		{name: "pext", run: combine(extractBits), cost: multiplyCost},
		{name: "crc32", run: accumulateCRC, cost: multiplyCost},
	}
}

// testBit copies a bit to the carry flag, and then changes it, unless change is nil.
func testBit(change func(v, bit value) value) handler {
	return func(m *Machine, in *inst) {
		size := in.dst.Size
		index := m.read(in, in.b)
		address := m.address(in)
		var old value
		if in.dst.Kind == decode.Memory {
			if !in.hasImmediate && in.Address.Is32Bit {
				// The manuals do not say whether such an address wraps around.
				m.end(in, interp.UnknownInstruction)
				return
			}
			if !in.hasImmediate {
				// The index of a register may reach beyond the operand, in both directions.
				distance := signed(index.bits, size) >> 3 &^ int64(size-1)
				address = derived(address.bits+uint64(distance), address.unknown|index.unknown)
			}
			old = m.load(address, size)
		} else {
			old = m.read(in, in.dst)
		}
		index = index.masked(signBit(size))
		bit := derived(1<<index.bits, index.unknown)
		m.setFlag(carryFlag, old.and(bit).isZero().not())
		m.unknownFlags |= allFlags &^ (carryFlag | zeroFlag)
		switch {
		case change == nil:
		case in.dst.Kind == decode.Memory:
			m.store(in, address, size, change(old, bit))
		default:
			m.write(in, in.dst, change(old, bit))
		}
	}
}

// trailingZeros is known if no unknown bit lies below the lowest bit that is set.
func trailingZeros(v value) value {
	count := uint64(bits.TrailingZeros64(v.bits))
	return derived(count, v.unknown&lowBits(count+1))
}

// highestBit is -1 for zero.
func highestBit(v value) value {
	length := uint64(bits.Len64(v.bits))
	return derived(length-1, v.unknown>>(max(length, 1)-1))
}

func scanBits(scan func(value) value) handler {
	return func(m *Machine, in *inst) {
		v := m.read(in, in.b)
		isZero := v.isZero()
		m.unknownFlags = allFlags
		m.setFlag(zeroFlag, isZero)
		m.writeIf(in, isZero.xor(known(1)), in.dst, scan(v))
		if isZero == known(1) && in.dst.Size == 4 {
			// The destination stays as it is, but some processors clear its upper half.
			register := &m.registers[in.dst.Register]
			register.unknown |= register.bits &^ lowBytes(4)
		}
	}
}

// writeCount finishes tzcnt and lzcnt.
func (m *Machine) writeCount(in *inst, source, count value) {
	m.unknownFlags = allFlags
	m.setFlag(carryFlag, source.isZero())
	m.setFlag(zeroFlag, count.isZero())
	m.write(in, in.dst, count)
}

func countTrailingZeros(m *Machine, in *inst) {
	v := m.read(in, in.b)
	m.writeCount(in, v, trailingZeros(v.or(known(^lowBytes(in.dst.Size)))))
	if !m.processor.HasTZCNT {
		// It may run as bsf, which has the same result unless the source is zero.
		m.unknownFlags = allFlags
		if v.isZero() != known(0) {
			m.registers[in.dst.Register] = m.cannotCompute(in)
		}
	}
}

func countLeadingZeros(m *Machine, in *inst) {
	v := m.read(in, in.b)
	highest := highestBit(v)
	m.writeCount(in, v, derived(signBit(in.dst.Size)-highest.bits, highest.unknown))
	if !m.processor.HasLZCNT {
		m.unknownFlags = allFlags
		m.registers[in.dst.Register] = m.cannotCompute(in)
	}
}

func countOnes(m *Machine, in *inst) {
	v := m.read(in, in.b)
	m.setFlags(0, 0)
	m.setFlag(zeroFlag, v.isZero())
	m.write(in, in.dst, derived(uint64(bits.OnesCount64(v.bits)), v.unknown))
}

// writeBMI writes a result, and sets the flags as most instructions of BMI do.
func (m *Machine) writeBMI(in *inst, result, carry value) {
	m.writeWithFlags(in, result)
	m.setFlag(carryFlag, carry)
	m.unknownFlags |= parityFlag
}

func andNot(m *Machine, in *inst) {
	m.writeBMI(in, m.read(in, in.a).not().and(m.read(in, in.b)), known(0))
}

func lowestBit(compute func(uint64) uint64, carryIfZero bool) handler {
	return func(m *Machine, in *inst) {
		v := m.read(in, in.b)
		m.writeBMI(in, derived(compute(v.bits), v.unknown), v.isZero().xor(known(oneIf(!carryIfZero))))
	}
}

func zeroHighBits(m *Machine, in *inst) {
	count := m.read(in, in.b).low(1)
	result := m.read(in, in.a).and(derived(lowBits(count.bits), count.unknown))
	m.writeBMI(in, result, derived(oneIf(count.bits > signBit(in.dst.Size)), count.unknown))
}

func extractField(m *Machine, in *inst) {
	control := m.read(in, in.b).low(2)
	field := m.read(in, in.a).shiftedRight(control.bits & 0xff).masked(lowBits(control.bits >> 8))
	field.unknown |= allOnesIf(!control.isKnown())
	m.writeBMI(in, field, known(0))
	m.unknownFlags |= signFlag
}

// combine computes the destination from two sources, and leaves the flags alone.
func combine(compute func(a, b uint64) uint64) handler {
	return func(m *Machine, in *inst) {
		a := m.read(in, in.a)
		b := m.read(in, in.b)
		m.write(in, in.dst, derived(compute(a.bits, b.bits), a.unknown|b.unknown))
	}
}

func depositBits(source, mask uint64) uint64 {
	var result uint64
	for mask != 0 {
		result |= mask & -mask * (source & 1)
		source >>= 1
		mask &= mask - 1
	}
	return result
}

func extractBits(source, mask uint64) uint64 {
	var result uint64
	for i := 0; mask != 0; i++ {
		result |= oneIf(source&mask&-mask != 0) << i
		mask &= mask - 1
	}
	return result
}

func accumulateCRC(m *Machine, in *inst) {
	old := m.read(in, in.dst).low(4)
	data := m.read(in, in.b)
	m.loaded.set(0, 8, data)
	// The instruction does not invert the remainder before and after, as the library does.
	crc := ^crc32.Update(^uint32(old.bits), crc32.MakeTable(crc32.Castagnoli), m.loaded.bytes[:in.b.Size])
	m.write(in, in.dst, derived(uint64(crc), old.unknown|data.unknown).low(4))
}
