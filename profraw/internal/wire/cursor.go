// Package wire holds the encodings that raw and indexed profiles share: names,
// binary ids and value data.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// The sentinels that both packages export.
var (
	ErrMalformed   = errors.New("malformed profile")
	ErrTruncated   = errors.New("truncated profile")
	ErrUnsupported = errors.New("unsupported profile")
	ErrLimit       = errors.New("limit exceeded")
)

// An Error is a fault at an offset of the input.
type Error struct {
	Offset int
	Err    error // wraps a sentinel
}

// Errorf returns an error at offset that wraps sentinel.
func Errorf(offset int, sentinel error, format string, args ...any) *Error {
	return &Error{offset, fmt.Errorf("%w: %s", sentinel, fmt.Sprintf(format, args...))}
}

func (e *Error) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// An Order is a byte order. Unlike a [binary.ByteOrder], its methods inline.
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

// Uint64s fills dst from the start of b.
func (o Order) Uint64s(dst []uint64, b []byte) {
	for i := 0; i < len(dst) && len(b) >= 8; i, b = i+1, b[8:] {
		dst[i] = binary.LittleEndian.Uint64(b)
	}
	for i := 0; o == BigEndian && i < len(dst); i++ {
		dst[i] = bits.ReverseBytes64(dst[i])
	}
}

// Append appends the low size bytes of v.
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

// Padding returns how many bytes bring size to a multiple of 8.
func Padding(size int) int { return -size & 7 }

// AppendPadding appends the zeros that pad size bytes.
func AppendPadding(b []byte, size int) []byte {
	return append(b, make([]byte, Padding(size))...)
}

// A Cursor reads forwards, and keeps its first error. After one, every read
// gives zero or nil.
type Cursor struct {
	Rest   []byte // what is still to be read
	Offset int    // where Rest begins in the file
	Order  Order
	Inside string // what Rest is a part of, if it ends before the file does
	Err    *Error
}

// Failf records an error at the cursor.
func (c *Cursor) Failf(sentinel error, format string, args ...any) {
	if c.Err == nil {
		c.Fail(Errorf(c.Offset, sentinel, format, args...))
	}
}

// Fail records err, unless that is nil or there already is an error.
func (c *Cursor) Fail(err *Error) {
	if c.Err == nil && err != nil {
		c.Err, c.Rest = err, nil
	}
}

// Array returns the next n items of size bytes each.
func (c *Cursor) Array(n, size uint64, what string) []byte {
	hi, total := bits.Mul64(n, size)
	if hi != 0 || total > uint64(len(c.Rest)) {
		c.short(n, size, what)
		return nil
	}
	b := c.Rest[:total:total]
	c.Rest, c.Offset = c.Rest[total:], c.Offset+len(b)
	return b
}

func (c *Cursor) short(n, size uint64, what string) {
	sentinel, inside := ErrMalformed, c.Inside
	if inside == "" {
		sentinel, inside = ErrTruncated, "the file"
	}
	need := fmt.Sprint(n * size)
	if n != 1 && size != 1 {
		need = fmt.Sprintf("%d times %d", n, size)
	}
	c.Failf(sentinel, "expected %s bytes of %s, but only %d remain in %s", need, what, len(c.Rest), inside)
}

// Bytes returns the next n bytes.
func (c *Cursor) Bytes(n uint64, what string) []byte { return c.Array(n, 1, what) }

// Align skips the padding that follows size bytes.
func (c *Cursor) Align(size int) { c.Bytes(uint64(Padding(size)), "padding") }

// Uint reads an integer of 2, 4 or 8 bytes.
func (c *Cursor) Uint(size int, what string) uint64 {
	switch b := c.Bytes(uint64(size), what); len(b) {
	case 2:
		return uint64(c.Order.Uint16(b))
	case 4:
		return uint64(c.Order.Uint32(b))
	case 8:
		return c.Order.Uint64(b)
	}
	return 0
}

// Uvarint reads a ULEB128 integer.
func (c *Cursor) Uvarint(what string) uint64 {
	v, n := binary.Uvarint(c.Rest)
	if n <= 0 {
		c.Failf(ErrMalformed, "%s is not a ULEB128 number", what)
		return 0
	}
	c.Bytes(uint64(n), what)
	return v
}

// Sub returns a cursor over the next n bytes. It starts with c's error; hand
// its own back with Fail.
func (c *Cursor) Sub(n uint64, what string) Cursor {
	offset := c.Offset
	b := c.Bytes(n, what)
	return Cursor{Rest: b, Offset: offset, Order: c.Order, Inside: what, Err: c.Err}
}

// A Slab hands out slices from chunks that it can use again.
type Slab[T any] struct {
	chunk []T
	used  int
}

// Take returns n zero elements, or nil for none.
func (s *Slab[T]) Take(n int) []T {
	if n == 0 {
		return nil
	}
	if n > len(s.chunk)-s.used {
		s.chunk, s.used = make([]T, max(n, len(s.chunk)*3/2+16)), 0
	}
	part := s.chunk[s.used : s.used+n : s.used+n]
	s.used += n
	return part
}

// Reset takes back everything that was handed out.
func (s *Slab[T]) Reset() {
	clear(s.chunk[:s.used])
	s.used = 0
}
