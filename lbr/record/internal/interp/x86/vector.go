package x86

import (
	"encoding/binary"
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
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
func (v *vector) word(i int) uint64 { return binary.LittleEndian.Uint64(v.bytes[i&7*8:]) }

func (v *vector) setWord(i int, bits uint64) { binary.LittleEndian.PutUint64(v.bytes[i&7*8:], bits) }

// part returns the bytes of block i.
func (v *vector) part(i int) *[blockSize]byte { return (*[blockSize]byte)(v.bytes[i&3*blockSize:]) }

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

// copyLanes copies the lanes of source that have a bit in which.
func (v *vector) copyLanes(which uint64, size uint8, source *vector) {
	bytes := which
	if size > 1 {
		bytes = 0
		for rest := which; rest != 0; rest &= rest - 1 {
			bytes |= uint64(bytesOfLane(bits.TrailingZeros64(rest), size))
		}
	}
	for i := range (bits.Len64(bytes) + 7) / 8 {
		copied := bitsOfBytes(interp.ByteMask(bytes >> (8 * i)))
		v.setWord(i, v.word(i)&^copied|source.word(i)&copied)
	}
	v.unknown = v.unknown&^interp.ByteMask(bytes) | source.unknown&interp.ByteMask(bytes)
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
