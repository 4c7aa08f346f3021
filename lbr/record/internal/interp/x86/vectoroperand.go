package x86

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

func (m *Machine) loadVector(address value, size uint8, v *vector) {
	if !address.isKnown() {
		v.unknown = interp.AllBytes(int(size))
		return
	}
	v.unknown = m.memory.LoadBytes(address.bits, v.bytes[:size])
}

func (m *Machine) storeVector(in *inst, address value, size uint8, v *vector) {
	if !address.isKnown() {
		m.end(in, interp.UnknownAddress)
		return
	}
	if v.unknown != 0 {
		m.saved.forgetIfTouched(address.bits, size)
	}
	m.memory.StoreBytes(address.bits, v.bytes[:size], v.unknown&interp.AllBytes(int(size)))
}

// vectorAddress returns the address of the memory operand, and checks its alignment.
func (m *Machine) vectorAddress(in *inst) value {
	address := m.address(in)
	if address.isKnown() && address.bits&uint64(in.misalignment) != 0 {
		m.end(in, interp.Fault)
	}
	return address
}

// readVector returns an operand, which the caller must not change. A register is
// given whole. What is not a vector register is extended with zeros.
func (m *Machine) readVector(in *inst, operand decode.Operand) *vector {
	if operand.Kind == decode.Vector {
		return &m.vectors[operand.Register]
	}
	v := &m.loaded
	*v = vector{}
	switch {
	case operand.Kind != decode.Memory:
		v.set(0, 8, m.read(in, operand))
	case in.Broadcast:
		v.fill(m.read(in, operand), operand.Size)
	default:
		m.loadVector(m.vectorAddress(in), operand.Size, v)
	}
	return v
}

// readLanes is readVector for a source whose lane i matters only to lane i of the
// result. Lanes in memory that the write mask leaves out cannot fault.
func (m *Machine) readLanes(in *inst, operand decode.Operand) *vector {
	if in.WriteMask == 0 || operand.Kind != decode.Memory {
		return m.readVector(in, operand)
	}
	selected := m.selectedLanes(in)
	switch {
	case selected == known(0):
		return &m.vectors[zeroVector]
	case in.Broadcast:
		return m.readVector(in, operand)
	}
	return m.loadSelected(m.vectorAddress(in), selected, in.lanes, in.from)
}

// selectedLanes returns a bit for each lane that the instruction writes.
func (m *Machine) selectedLanes(in *inst) value {
	all := lowBits(uint64(in.lanes))
	if in.WriteMask == 0 {
		return known(all)
	}
	return m.registers[in.WriteMask].masked(all)
}

// loadSelected loads some of count lanes. The others are zero.
func (m *Machine) loadSelected(address, selected value, count, size uint8) *vector {
	v := &m.loaded
	*v = vector{}
	if selected.isKnown() && selected.bits != 0 && liesInOnePage(address, count*size) {
		// If one lane can be read, all can.
		m.loadVector(address, count*size, v)
		v.copyLanes(lowBits(uint64(count))&^selected.bits, size, &m.vectors[zeroVector])
		return v
	}
	for i := range uint64(count) {
		isSelected := selected.bit(i)
		switch {
		case !isSelected.isKnown():
			v.set(int(i), size, unknown)
		case isSelected.bits != 0:
			v.set(int(i), size, m.load(address.plus(i*uint64(size)), size))
		}
	}
	return v
}

func liesInOnePage(address value, size uint8) bool {
	return address.isKnown() && address.bits%interp.PageSize+uint64(size) <= interp.PageSize
}

// storeSelected stores some of the lanes of a result.
func (m *Machine) storeSelected(in *inst, address, selected value, v *vector) {
	if !selected.isKnown() {
		m.end(in, interp.UnknownAddress)
		return
	}
	areFirstLanes := selected.bits&(selected.bits+1) == 0
	if areFirstLanes {
		// That is how string routines store a few bytes.
		m.storeVector(in, address, uint8(bits.Len64(selected.bits))*in.lane, v)
		return
	}
	for i := range uint64(in.lanes) {
		if selected.bit(i).bits != 0 {
			m.store(in, address.plus(i*uint64(in.lane)), in.lane, v.get(int(i), in.lane))
		}
	}
}

// newResult returns a vector of zeros, for writeResult.
func (m *Machine) newResult() *vector {
	m.result = vector{}
	return &m.result
}

// resultFrom returns a copy of v, for writeResult.
func (m *Machine) resultFrom(v *vector) *vector {
	m.result = *v
	return &m.result
}

// writeResult writes the lanes that the write mask selects. A mask register gets
// one bit for each lane, its highest. A general register gets the first bytes.
func (m *Machine) writeResult(in *inst, result *vector) {
	switch in.dst.Kind {
	case decode.Vector:
		if in.WriteMask != 0 {
			m.applyWriteMask(in, result)
		}
		m.setVector(in, in.dst, result)
	case decode.Mask:
		m.write(in, in.dst, result.signs(in.lanes, in.lane).and(m.selectedLanes(in)))
	case decode.General:
		m.write(in, in.dst, result.get(0, in.dst.Size))
	case decode.Memory:
		if in.WriteMask != 0 {
			m.storeSelected(in, m.vectorAddress(in), m.selectedLanes(in), result)
			return
		}
		m.storeVector(in, m.vectorAddress(in), in.dst.Size, result)
	}
}

// applyWriteMask puts what the destination shall have into the lanes that are not selected.
func (m *Machine) applyWriteMask(in *inst, result *vector) {
	blend(in, m.selectedLanes(in), result, m.unselected(in))
}

// unselected returns the vector from which the destination gets the lanes that are not selected.
func (m *Machine) unselected(in *inst) *vector {
	if in.Zeroing {
		return &m.vectors[zeroVector]
	}
	return &m.vectors[in.dst.Register]
}

// blend replaces the lanes of result that are not selected by those of other.
func blend(in *inst, selected value, result, other *vector) {
	all := lowBits(uint64(in.lanes))
	result.copyLanes(all&^selected.bits, in.lane, other)
	for rest := all & selected.unknown; rest != 0; rest &= rest - 1 {
		result.unknown |= bytesOfLane(bits.TrailingZeros64(rest), in.lane)
	}
}

// setVector writes a register. SSE leaves the rest of it alone, and AVX clears that.
func (m *Machine) setVector(in *inst, register decode.Operand, v *vector) {
	dst := &m.vectors[register.Register]
	written := interp.AllBytes(int(register.Size))
	*dst.part(0) = *v.part(0)
	if in.Encoding == decode.Legacy {
		dst.unknown = dst.unknown&^written | v.unknown&written
		return
	}
	for i := 1; i < maxWidth/blockSize; i++ {
		if i*blockSize < int(register.Size) {
			*dst.part(i) = *v.part(i)
		} else {
			clear(dst.part(i)[:])
		}
	}
	dst.unknown = v.unknown & written
}

// readScalar returns the first lane of an operand.
func (m *Machine) readScalar(in *inst, operand decode.Operand, size uint8) value {
	if operand.Kind == decode.Vector {
		return m.vectors[operand.Register].get(0, size)
	}
	return m.read(in, operand).low(size)
}

// writeScalar writes the first lane of a result that has no write mask. A vector
// register gets the other lanes of its first block from rest.
func (m *Machine) writeScalar(in *inst, x value, rest *vector) {
	if in.dst.Kind != decode.Vector {
		m.write(in, in.dst, x.low(in.lane))
		return
	}
	dst := &m.vectors[in.dst.Register]
	if dst != rest || in.Encoding != decode.Legacy {
		m.setVector(in, in.dst, rest)
	}
	dst.set(0, in.lane, x)
}
