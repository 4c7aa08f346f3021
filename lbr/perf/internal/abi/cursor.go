package abi

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pgokit/pgokit/internal/byteorder"
)

// A Cursor reads fields in turn. Past the end it yields zeros, so that a parser
// reads straight down and checks [Cursor.Short] once.
type Cursor struct {
	rest  []byte
	order byteorder.Order
	short bool
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte, order byteorder.Order) Cursor { return Cursor{rest: data, order: order} }

// Short reports whether any read went past the end.
func (c *Cursor) Short() bool { return c.short }

// Rest returns the bytes that have not been read.
func (c *Cursor) Rest() []byte { return c.rest }

// Array consumes n elements of the given size, and returns their bytes.
func (c *Cursor) Array(n, size uint64) []byte {
	overflow, total := bits.Mul64(n, size)
	if overflow != 0 || total > uint64(len(c.rest)) {
		c.rest = nil
		c.short = true
		return nil
	}
	field := c.rest[:total]
	c.rest = c.rest[total:]
	return field
}

// Bytes consumes and returns n bytes.
func (c *Cursor) Bytes(n uint64) []byte { return c.Array(n, 1) }

// Uint32 reads a field of 4 bytes.
func (c *Cursor) Uint32() uint32 {
	if b := c.Bytes(4); b != nil {
		return c.order.Uint32(b)
	}
	return 0
}

// Uint64 reads a field of 8 bytes.
func (c *Cursor) Uint64() uint64 {
	if b := c.Bytes(8); b != nil {
		return c.order.Uint64(b)
	}
	return 0
}

// CString returns the text before the first NUL of b, or all of b.
func CString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// bitFields reads a word of C bit fields so that the first is bit 0. Big-endian
// compilers allot them from the other end.
func bitFields(b []byte, order byteorder.Order) uint64 {
	if order == byteorder.BigEndian {
		return bits.Reverse64(binary.BigEndian.Uint64(b))
	}
	return binary.LittleEndian.Uint64(b)
}
