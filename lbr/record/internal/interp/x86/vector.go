package x86

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

const (
	// maxWidth is the size of the longest vector.
	maxWidth = 64
	// blockSize is the size of the parts of a vector between which most instructions move nothing.
	blockSize = 16
)

// A vector is the content of a vector register. It is a row of lanes, whose size
// each instruction chooses: 1, 2, 4 or 8 bytes.
type vector struct {
	bytes   [maxWidth]byte
	unknown interp.ByteMask
}

// lane returns the bits of lane i.
func (v *vector) lane(i int, size uint8) uint64 {
	switch size {
	case 1:
		return uint64(v.bytes[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(v.bytes[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(v.bytes[4*i:]))
	}
	return v.word(i)
}

// word returns lane i of 8 bytes.
func (v *vector) word(i int) uint64 { return binary.LittleEndian.Uint64(v.bytes[8*i:]) }

func (v *vector) setWord(i int, bits uint64) { binary.LittleEndian.PutUint64(v.bytes[8*i:], bits) }

// bytesOfLane returns the mask of the bytes of lane i.
func bytesOfLane(i int, size uint8) interp.ByteMask {
	return interp.AllBytes(int(size%16)) << (uint(i) * uint(size) % maxWidth)
}

func (v *vector) get(i int, size uint8) value {
	if v.unknown == 0 {
		return known(v.lane(i, size))
	}
	return value{v.lane(i, size), bitsOfBytes(v.unknown & bytesOfLane(i, size) >> (i * int(size)))}
}

func (v *vector) set(i int, size uint8, x value) {
	switch size {
	case 1:
		v.bytes[i] = uint8(x.bits)
	case 2:
		binary.LittleEndian.PutUint16(v.bytes[2*i:], uint16(x.bits))
	case 4:
		binary.LittleEndian.PutUint32(v.bytes[4*i:], uint32(x.bits))
	default:
		v.setWord(i, x.bits)
	}
	if v.unknown != 0 || !x.isKnown() {
		v.unknown = v.unknown&^bytesOfLane(i, size) | bytesOfBits(x.low(size).unknown)<<(i*int(size))
	}
}

// copyBytes copies size bytes of source, from one place there to another here.
func (v *vector) copyBytes(to int, source *vector, from, size int) {
	copy(v.bytes[to:], source.bytes[from:from+size])
	copied := interp.AllBytes(size)
	v.unknown = v.unknown&^(copied<<to) | source.unknown>>from&copied<<to
}

// fill sets all lanes to x.
func (v *vector) fill(x value, size uint8) {
	x = x.low(size)
	for filled := 8 * size; filled < 64; filled *= 2 {
		x.bits |= x.bits << filled
	}
	for i := range maxWidth / 8 {
		v.setWord(i, x.bits)
	}
	v.unknown = interp.ByteMask(allOnesIf(!x.isKnown()))
}

// signs returns the highest bit of each of the first count lanes.
func (v *vector) signs(count, size uint8) value {
	var signs value
	if size == 1 && v.unknown == 0 {
		// The product gathers the eight bits in its highest byte.
		const gather = 0x0002040810204081
		for i := range int(count) / 8 {
			signs.bits |= v.word(i) & highBits * gather >> 56 << (8 * i)
		}
		return signs
	}
	for i := range count {
		top := (i+1)*size - 1
		signs.bits |= uint64(v.bytes[top]>>7) << i
		signs.unknown |= uint64(v.unknown>>top&1) << i
	}
	return signs
}

// highBits has the highest bit of each byte.
const highBits = 0x8080808080808080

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

// storeSelected stores some of the lanes of a result.
func (m *Machine) storeSelected(in *inst, address, selected value, v *vector) {
	if !selected.isKnown() {
		m.end(in, interp.UnknownAddress)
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
	for i := range int(in.lanes) {
		if isSelected := selected.bit(uint64(i)); isSelected != known(1) {
			result.set(i, in.lane, choose(isSelected, unknown, other.get(i, in.lane)))
		}
	}
}

// setVector writes a register. SSE leaves the rest of it alone, and AVX clears that.
func (m *Machine) setVector(in *inst, register decode.Operand, v *vector) {
	dst := &m.vectors[register.Register]
	written := interp.AllBytes(int(register.Size))
	if in.Encoding == decode.Legacy {
		dst.setWord(0, v.word(0))
		dst.setWord(1, v.word(1))
		dst.unknown = dst.unknown&^written | v.unknown&written
		return
	}
	for i := range maxWidth / 8 {
		dst.setWord(i, v.word(i)&allOnesIf(8*i < int(register.Size)))
	}
	dst.unknown = v.unknown & written
}
