// Package cursor reads binary data that is in memory, from front to back. A
// cursor keeps its first error, so that a parser can read straight down and look
// for an error once.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/pgokit/pgokit/internal/byteorder"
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

// Error returns the offset and the cause.
func (e *Error) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Err) }

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// Sentinels are what a cursor's own errors wrap: those of the package that reads.
type Sentinels struct {
	Malformed error
	Truncated error
}

// A Cursor reads forwards. After an error it has no data left, and every read
// gives zero or nil. The argument "what" of a read names the data in errors.
type Cursor struct {
	// Order is that of integers of a fixed size.
	Order byteorder.Order

	nested    bool // the data has a stated size, so it cannot have been cut short
	data      []byte
	pos       int
	start     int // the offset of data in the input
	name      string
	sentinels *Sentinels
	err       *Error
}

// New returns a little-endian cursor over data, which lies at the given offset
// of the input and has the given name in errors. To read past its end gives
// sentinels.Truncated.
func New(data []byte, offset int, name string, sentinels *Sentinels) Cursor {
	return Cursor{data: data, start: offset, name: name, sentinels: sentinels}
}

// Sub reads n bytes, and returns a cursor over them. They are all there, so to
// read past their end gives Malformed. The new cursor starts with c's error;
// hand its own back with [Cursor.Fail].
func (c *Cursor) Sub(n uint64, what string) Cursor {
	start := c.Offset()
	data := c.Bytes(n, what)
	return Cursor{
		Order:     c.Order,
		nested:    true,
		data:      data,
		start:     start,
		name:      what,
		sentinels: c.sentinels,
		err:       c.err,
	}
}

// Len returns the number of bytes that are left.
func (c *Cursor) Len() int { return len(c.data) - c.pos }

// Rest returns the bytes that are left, and does not move past them.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Offset returns the position in the input.
func (c *Cursor) Offset() int { return c.start + c.pos }

// Name returns what errors call the cursor's data.
func (c *Cursor) Name() string { return c.name }

// OK reports whether there has been no error.
func (c *Cursor) OK() bool { return c.err == nil }

// Err returns the first error, or nil.
func (c *Cursor) Err() *Error { return c.err }

// Fail records err, unless that is nil or there already is an error.
func (c *Cursor) Fail(err *Error) {
	if c.err != nil || err == nil {
		return
	}
	c.err = err
	c.start += c.pos
	c.data = nil
	c.pos = 0
}

// Failf records an error at the cursor's position, unless there already is one.
func (c *Cursor) Failf(sentinel error, format string, args ...any) {
	if c.err == nil {
		c.Fail(Errorf(c.Offset(), sentinel, format, args...))
	}
}

// Bytes returns the next n bytes, which share the memory of the input.
func (c *Cursor) Bytes(n uint64, what string) []byte { return c.Array(n, 1, what) }

// Array returns the next n items of size bytes each, as [Cursor.Bytes] does.
func (c *Cursor) Array(n, size uint64, what string) []byte {
	overflow, total := bits.Mul64(n, size)
	rest := c.Rest()
	if overflow != 0 || total > uint64(len(rest)) {
		c.failArray(n, size, what)
		return nil
	}
	c.pos += int(total)
	return rest[:total:total]
}

func (c *Cursor) failArray(n, size uint64, what string) {
	if c.err != nil {
		return
	}
	need := strconv.FormatUint(n*size, 10)
	if n != 1 && size != 1 {
		need = fmt.Sprintf("%d times %d", n, size) // the product may overflow
	}
	c.Failf(c.endSentinel(), "expected %s bytes of %s, but only %d remain in %s", need, what, c.Len(), c.name)
}

func (c *Cursor) failWithin(what string) {
	c.Failf(c.endSentinel(), "%s ends within %s", c.name, what)
}

// endSentinel returns the sentinel for a read past the end.
func (c *Cursor) endSentinel() error {
	if c.nested {
		return c.sentinels.Malformed
	}
	return c.sentinels.Truncated
}

// Uint reads an integer of 2, 4 or 8 bytes.
func (c *Cursor) Uint(size int, what string) uint64 {
	b := c.Bytes(uint64(size), what)
	switch len(b) {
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
	if c.pos < len(c.data) && c.data[c.pos] < 0x80 { // most numbers take one byte
		v := c.data[c.pos]
		c.pos++
		return uint64(v)
	}
	v, size := binary.Uvarint(c.Rest())
	switch {
	case size > 0:
		c.pos += size
	case size == 0:
		c.failWithin(what)
	default:
		c.Failf(c.sentinels.Malformed, "%s in %s has more than 64 bits", what, c.name)
	}
	return v
}

// CString reads a string and the NUL byte that ends it.
func (c *Cursor) CString(what string) string {
	s, _, ok := bytes.Cut(c.Rest(), []byte{0})
	if !ok {
		c.failWithin(what)
		return ""
	}
	c.pos += len(s) + 1
	return string(s)
}
