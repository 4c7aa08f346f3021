package x86

import "math/bits"

// These are the shortcuts of arithmetic and logic.
var (
	addShortcuts       = modifying(addQuickly)
	subtractShortcuts  = modifying(subtractQuickly)
	incrementShortcuts = modifying(incrementQuickly)
	decrementShortcuts = modifying(decrementQuickly)
	andShortcuts       = modifying(andQuickly)
	orShortcuts        = modifying(orQuickly)
	xorShortcuts       = modifying(xorQuickly)
	compareShortcuts   = comparing(compareQuickly)
	testShortcuts      = comparing(testQuickly)

	shiftLeftShortcuts        = &shortcuts{plain: shiftLeftQuickly}
	shiftRightShortcuts       = &shortcuts{plain: shiftRightQuickly}
	shiftRightSignedShortcuts = &shortcuts{plain: shiftRightSignedQuickly}
)

// operands returns the operands of arithmetic, shifted up so that their signs are in
// bit 63, where the host's own carry and sign come out right for every size.
func (m *Machine) operands(s *step) (a, b uint64, areKnown bool) {
	dst := m.register(s.dst)
	source := m.register(s.source)
	unused := unusedBits(s.size)
	return dst.bits << unused, (source.bits + uint64(s.immediate)) << unused, (dst.unknown|source.unknown)<<unused == 0
}

// setArithmeticFlags takes the exclusive or of the inputs, and the result, as
// [Machine.operands] gives them. The overflow is in bit 63.
func (m *Machine) setArithmeticFlags(s *step, inputs, result, carry, overflow uint64) {
	unused := unusedBits(s.size)
	carriedIntoBit4 := (inputs ^ result) >> unused >> 4 & 1
	m.flags = parityFlags[uint8(result>>unused)] | flagSet(carry+
		oneIf(result == 0)*uint64(zeroFlag)+
		result>>63*uint64(signFlag)+
		overflow>>63*uint64(overflowFlag)+
		carriedIntoBit4*uint64(adjustFlag))
	m.unknownFlags = 0
}

func addQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	sum, carry := bits.Add64(a, b, 0)
	m.setArithmeticFlags(s, a^b, sum, carry, (a^sum)&(b^sum))
	*m.register(s.dst) = known(sum >> unusedBits(s.size))
	return s.next
}

func subtractQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	difference, borrow := bits.Sub64(a, b, 0)
	m.setArithmeticFlags(s, a^b, difference, borrow, (a^b)&(a^difference))
	*m.register(s.dst) = known(difference >> unusedBits(s.size))
	return s.next
}

func compareQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	difference, borrow := bits.Sub64(a, b, 0)
	m.setArithmeticFlags(s, a^b, difference, borrow, (a^b)&(a^difference))
	return s.next
}

func incrementQuickly(m *Machine, s *step) *step { return m.countQuickly(s, +1) }

func decrementQuickly(m *Machine, s *step) *step { return m.countQuickly(s, -1) }

// countQuickly adds 1 or -1, and leaves the carry flag alone.
func (m *Machine) countQuickly(s *step, change int64) *step {
	a, _, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	unused := unusedBits(s.size)
	b := uint64(change) << unused
	sum := a + b
	unknownCarry := m.unknownFlags & carryFlag
	m.setArithmeticFlags(s, a, sum, uint64(m.flags&carryFlag), (a^sum)&(b^sum))
	m.unknownFlags = unknownCarry
	*m.register(s.dst) = known(sum >> unused)
	return s.next
}

// setLogicFlags takes a result as [Machine.operands] would give it, and returns it in its usual place.
func (m *Machine) setLogicFlags(s *step, result uint64) uint64 {
	low := result >> unusedBits(s.size)
	m.flags = flagSet(oneIf(result == 0)*uint64(zeroFlag)+result>>63*uint64(signFlag)) | parityFlags[uint8(low)]
	m.unknownFlags = adjustFlag
	return low
}

func andQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a&b))
	return s.next
}

func orQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a|b))
	return s.next
}

func xorQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a^b))
	return s.next
}

func testQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	m.setLogicFlags(s, a&b)
	return s.next
}

// shiftOperands gives the first as [Machine.operands] does. It is not ok for a count of zero.
func (m *Machine) shiftOperands(s *step) (a, count uint64, ok bool) {
	dst := m.register(s.dst)
	source := m.source(s)
	count = source.bits & signBit(s.size) % 64
	return dst.bits << unusedBits(s.size), count, dst.unknown|source.unknown == 0 && count != 0
}

// finishShiftQuickly takes the carry in bit 63, and the rest as [Machine.operands] gives it.
func (m *Machine) finishShiftQuickly(s *step, a, count, result, carry uint64) *step {
	unused := unusedBits(s.size)
	*m.register(s.dst) = known(m.setLogicFlags(s, result>>unused<<unused))
	m.flags |= flagSet(carry>>63 + (a^result)>>63*uint64(overflowFlag))
	m.unknownFlags |= overflowFlag.when(count != 1)
	return s.next
}

func shiftLeftQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, a<<count, a<<((count-1)%64))
}

// lastBitOut returns, in bit 63, the carry of a shift to the right.
func lastBitOut(s *step, a, count uint64) uint64 {
	return a << ((8*uint64(s.size) - count) % 64)
}

func shiftRightQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, a>>count, lastBitOut(s, a, count))
}

func shiftRightSignedQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, uint64(int64(a)>>count), lastBitOut(s, a, count))
}
