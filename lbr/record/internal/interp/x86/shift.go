package x86

// shiftRows has the shifts and rotations of general registers.
func shiftRows() []row {
	return []row{
		{name: "shl", run: shiftWithFlags(shiftLeft), shortcuts: shiftLeftShortcuts},
		{name: "shr", run: shiftWithFlags(shiftRight), shortcuts: shiftRightShortcuts},
		{name: "sar", run: shiftWithFlags(shiftRightSigned), shortcuts: shiftRightSignedShortcuts},
		{name: "shlx", run: shiftWithoutFlags(shiftLeft)},
		{name: "shrx", run: shiftWithoutFlags(shiftRight)},
		{name: "sarx", run: shiftWithoutFlags(shiftRightSigned)},
		{name: "rorx", run: shiftWithoutFlags(rotateRight)},
		{name: "rol", run: rotate(rotateLeft)},
		{name: "ror", run: rotate(rotateRight)},
		{name: "rcl", run: rotateThroughCarry(true), cost: complexCost},
		{name: "rcr", run: rotateThroughCarry(false), cost: complexCost},
		{name: "shld", run: shiftPair(true), cost: multiplyCost},
		{name: "shrd", run: shiftPair(false), cost: multiplyCost},
	}
}

// A shifter returns an integer of size bytes after a shift, and the last bit that left it.
type shifter func(v value, count uint64, size uint8) (result, carry value)

func shiftLeft(v value, count uint64, size uint8) (result, carry value) {
	return v.shiftedLeft(count), v.bit(8*uint64(size) - count)
}

func shiftRight(v value, count uint64, _ uint8) (result, carry value) {
	return v.shiftedRight(count), v.bit(count - 1)
}

func shiftRightSigned(v value, count uint64, size uint8) (result, carry value) {
	result = value{uint64(signed(v.bits, size) >> count), uint64(signed(v.unknown, size) >> count)}
	return result, v.bit(count - 1)
}

func rotateLeft(v value, count uint64, size uint8) (result, carry value) {
	width := 8 * uint64(size)
	count &= width - 1
	result = v.shiftedLeft(count).or(v.shiftedRight(width - count))
	return result, result.bit(0)
}

func rotateRight(v value, count uint64, size uint8) (result, carry value) {
	result, _ = rotateLeft(v, -count, size)
	return result, result.bit(signBit(size))
}

// shiftCount returns the bits of the last operand that count.
func (m *Machine) shiftCount(in *inst) value {
	return m.read(in, in.b).masked(max(signBit(in.dst.Size), 31))
}

// startShift returns the count of a shift that sets flags, or 0 if it has dealt
// with a count that is zero or unknown.
func (m *Machine) startShift(in *inst) uint64 {
	count := m.shiftCount(in)
	switch {
	case !count.isKnown():
		m.write(in, in.dst, unknown)
		m.unknownFlags = allFlags
		return 0
	case count.bits == 0:
		m.write(in, in.dst, m.read(in, in.dst))
	}
	return count.bits
}

// finishShift writes the result, and sets the carry and overflow flags. The
// overflow flag says whether the sign changed, but only for a count of 1.
func (m *Machine) finishShift(in *inst, count uint64, old, result, carry value) {
	overflow := unknown
	if count == 1 {
		overflow = old.xor(result).bit(signBit(in.dst.Size))
	}
	m.setFlag(carryFlag, carry)
	m.setFlag(overflowFlag, overflow)
	m.write(in, in.dst, result)
}

func shiftWithFlags(shift shifter) handler {
	return func(m *Machine, in *inst) {
		count := m.startShift(in)
		if count == 0 {
			return
		}
		old := m.read(in, in.dst)
		result, carry := shift(old, count, in.dst.Size)
		if count > signBit(in.dst.Size) {
			carry = unknown
		}
		m.setResultFlags(result, in.dst.Size)
		m.finishShift(in, count, old, result, carry)
	}
}

func shiftWithoutFlags(shift shifter) handler {
	return func(m *Machine, in *inst) {
		count := m.shiftCount(in)
		result, _ := shift(m.read(in, in.a), count.bits, in.dst.Size)
		result.unknown |= allOnesIf(!count.isKnown())
		m.write(in, in.dst, result)
	}
}

func rotate(shift shifter) handler {
	return func(m *Machine, in *inst) {
		count := m.startShift(in)
		if count == 0 {
			return
		}
		old := m.read(in, in.dst)
		result, carry := shift(old, count, in.dst.Size)
		m.finishShift(in, count, old, result, carry)
	}
}

func rotateThroughCarry(left bool) handler {
	return func(m *Machine, in *inst) {
		count := m.startShift(in)
		if count == 0 {
			return
		}
		top := signBit(in.dst.Size)
		old := m.read(in, in.dst)
		result, carry := old, m.flag(carryFlag)
		for range count {
			if left {
				result, carry = result.shiftedLeft(1).or(carry), result.bit(top)
			} else {
				result, carry = result.shiftedRight(1).or(carry.shiftedLeft(top)), result.bit(0)
			}
		}
		m.finishShift(in, count, old, result, carry)
	}
}

// shiftPair shifts bits of the second operand into the first.
func shiftPair(left bool) handler {
	return func(m *Machine, in *inst) {
		count := m.startShift(in)
		if count == 0 {
			return
		}
		size := in.dst.Size
		width := 8 * uint64(size)
		old := m.read(in, in.dst)
		filler := m.read(in, in.a)
		var result, carry value
		switch {
		case count > width:
			result, carry = m.cannotCompute(in), unknown
		case left:
			result, carry = shiftLeft(old, count, size)
			result = result.or(filler.shiftedRight(width - count))
		default:
			result, carry = shiftRight(old, count, size)
			result = result.or(filler.shiftedLeft(width - count))
		}
		m.setResultFlags(result, size)
		m.finishShift(in, count, old, result, carry)
	}
}
