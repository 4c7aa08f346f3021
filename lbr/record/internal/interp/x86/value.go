package x86

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// A value is an integer of which some bits may be unknown.
type value struct {
	bits    uint64 // means nothing where unknown has a bit set
	unknown uint64
}

const allOnes = ^uint64(0)

// unknown is the value of which no bit is known.
var unknown = value{unknown: allOnes}

func known(bits uint64) value { return value{bits: bits} }

// derived returns a result that is wholly unknown if any bit of its inputs is.
func derived(bits, unknownInputs uint64) value {
	return value{bits, allOnesIf(unknownInputs != 0)}
}

func (v value) isKnown() bool { return v.unknown == 0 }

// low returns the first size bytes of v.
func (v value) low(size uint8) value { return v.masked(lowBytes(size)) }

func (v value) masked(mask uint64) value { return value{v.bits & mask, v.unknown & mask} }

func (v value) shiftedLeft(count uint64) value { return value{v.bits << count, v.unknown << count} }

func (v value) shiftedRight(count uint64) value { return value{v.bits >> count, v.unknown >> count} }

// bit returns bit i of v, as 0 or 1.
func (v value) bit(i uint64) value { return v.shiftedRight(i).masked(1) }

func (v value) signExtended(size uint8) value {
	return value{uint64(signed(v.bits, size)), uint64(signed(v.unknown, size))}
}

func (v value) not() value { return value{^v.bits, v.unknown} }

func (v value) xor(w value) value { return value{v.bits ^ w.bits, v.unknown | w.unknown} }

// and knows a bit of the result also where either input has a known 0.
func (v value) and(w value) value {
	mayBeSet := (v.bits | v.unknown) & (w.bits | w.unknown)
	return value{v.bits & w.bits, (v.unknown | w.unknown) & mayBeSet}
}

// or knows a bit of the result also where either input has a known 1.
func (v value) or(w value) value {
	surelySet := v.bits&^v.unknown | w.bits&^w.unknown
	return value{v.bits | w.bits, (v.unknown | w.unknown) &^ surelySet}
}

func (v value) plus(n uint64) value { return derived(v.bits+n, v.unknown) }

func (v value) minus(n uint64) value { return v.plus(-n) }

// isZero returns 1 if v is zero, and otherwise 0.
func (v value) isZero() value {
	if v.bits&^v.unknown != 0 {
		return known(0)
	}
	return value{1, oneIf(v.unknown != 0)}
}

// unusedBits returns how many of 64 bits lie above an integer of size bytes.
func unusedBits(size uint8) uint8 { return (64 - 8*size) % 64 }

func lowBytes(size uint8) uint64 { return allOnes >> unusedBits(size) }

func lowBits(count uint64) uint64 { return 1<<count - 1 }

// signed returns the first size bytes of bits as a signed integer.
func signed(bits uint64, size uint8) int64 { return int64(bits<<unusedBits(size)) >> unusedBits(size) }

func oneIf(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

func allOnesIf(condition bool) uint64 { return -oneIf(condition) }

// general returns the operand for the first size bytes of a register.
func general(register decode.Register, size uint8) decode.Operand {
	return decode.Operand{Kind: decode.General, Register: register, Size: size}
}

// offset returns the address of the memory operand, without its segment.
func (m *Machine) offset(in *inst) value {
	base := m.registers[in.Address.Base%decode.Registers]
	index := m.registers[in.Address.Index%decode.Registers]
	sum := derived(base.bits+index.bits<<(in.Address.Scale%4)+in.Address.Displacement, base.unknown|index.unknown)
	if in.Address.Is32Bit {
		return sum.low(4)
	}
	return sum
}

// address returns the address of the memory operand.
func (m *Machine) address(in *inst) value {
	address := m.offset(in)
	address.bits += m.registers[in.Address.Segment%decode.Registers].bits
	return address
}

// read returns an operand of up to 8 bytes, extended with zeros.
func (m *Machine) read(in *inst, operand decode.Operand) value {
	switch operand.Kind {
	case decode.Immediate:
		return known(in.Immediate & lowBytes(operand.Size))
	case decode.Memory:
		return m.load(m.address(in), operand.Size)
	}
	return m.registers[operand.Register%decode.Registers].shiftedRight(uint64(operand.Shift % 64)).low(operand.Size)
}

// write sets an operand of up to 8 bytes to the first bytes of v.
func (m *Machine) write(in *inst, operand decode.Operand, v value) {
	if operand.Kind == decode.Memory {
		m.store(in, m.address(in), operand.Size, v)
		return
	}
	register := &m.registers[operand.Register%decode.Registers]
	v = v.low(operand.Size)
	if operand.Size >= 4 {
		*register = v
		return
	}
	// A write of one or two bytes leaves the rest of the register as it is.
	rest := register.masked(^(lowBytes(operand.Size) << operand.Shift))
	*register = value{rest.bits | v.bits<<operand.Shift, rest.unknown | v.unknown<<operand.Shift}
}

func (m *Machine) load(address value, size uint8) value {
	if !address.isKnown() {
		return unknown.low(size)
	}
	bits, isKnown := m.memory.Load(address.bits, int(size))
	if isKnown {
		return known(bits)
	}
	var bytes [8]byte
	return value{bits, bitsOfBytes(m.memory.LoadBytes(address.bits, bytes[:size]))}
}

func (m *Machine) store(in *inst, address value, size uint8, v value) {
	switch {
	case !address.isKnown():
		m.end(in, interp.UnknownAddress)
	case v.isKnown():
		m.memory.Store(address.bits, int(size), v.bits, true)
	default:
		var bytes [8]byte
		binary.LittleEndian.PutUint64(bytes[:], v.bits)
		m.saved.forgetIfTouched(address.bits, size)
		m.memory.StoreBytes(address.bits, bytes[:size], bytesOfBits(v.low(size).unknown))
	}
}

// bitsOfBytes returns the bits of those of the first 8 bytes that are in the mask.
func bitsOfBytes(mask interp.ByteMask) uint64 {
	const eachByte, ownBit = 0x0101010101010101, 0x8040201008040201
	// Each byte gets the whole mask, keeps its own bit, and carries that to its highest.
	return spreadHighBits(uint64(uint8(mask))*eachByte&ownBit + ^uint64(highBits))
}

// bytesOfBits returns the mask of the bytes in which a bit is set.
func bytesOfBits(bits uint64) interp.ByteMask {
	var mask interp.ByteMask
	for i := 0; bits != 0; i++ {
		mask |= interp.ByteMask(oneIf(bits&0xff != 0)) << i
		bits >>= 8
	}
	return mask
}
