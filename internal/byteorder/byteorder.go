// Package byteorder reads and appends integers in a byte order that is known
// only at run time. It is for hot loops, where each call through the interface
// [binary.ByteOrder] would cost more than the work that it does.
package byteorder

import (
	"encoding/binary"
	"math/bits"
)

// An Order is a byte order. The zero value is little-endian.
type Order bool

// The byte orders.
const (
	LittleEndian Order = false
	BigEndian    Order = true
)

// Uint16 decodes the start of b.
func (o Order) Uint16(b []byte) uint16 {
	if o == BigEndian {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

// Uint32 decodes the start of b.
func (o Order) Uint32(b []byte) uint32 {
	if o == BigEndian {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// Uint64 decodes the start of b.
func (o Order) Uint64(b []byte) uint64 {
	v := binary.LittleEndian.Uint64(b)
	if o == BigEndian {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Uint64s fills dst from the start of b, as far as b reaches.
func (o Order) Uint64s(dst []uint64, b []byte) {
	dst = dst[:min(len(dst), len(b)/8)]
	for i := 0; i < len(dst) && len(b) >= 8; i++ { // the second test spares a bounds check
		dst[i] = binary.LittleEndian.Uint64(b)
		b = b[8:]
	}
	if o == BigEndian {
		for i, v := range dst {
			dst[i] = bits.ReverseBytes64(v)
		}
	}
}

// Append appends the low size bytes of v. The size is at most 8.
func (o Order) Append(b []byte, size int, v uint64) []byte {
	if o == BigEndian {
		v = bits.ReverseBytes64(v) >> (64 - 8*size)
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], v)
	return append(b, word[:size]...)
}

// AppendUint64s appends 8 bytes for each of vs.
func (o Order) AppendUint64s(b []byte, vs ...uint64) []byte {
	for _, v := range vs {
		b = o.Append(b, 8, v)
	}
	return b
}
