// Package cursor reads binary data from front to back, in memory or as it arrives
// from an [Input]. A cursor keeps its first error, so that a parser can read
// straight down and look for an error once.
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

	// If in is set, more may arrive than data has: up to the offset end, which
	// is maxSize for a cursor that ends where the input does.
	in  *Input
	end int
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

// Stream is [Cursor.Sub] for a part that may be large. Its bytes are read only
// when a cursor comes to them, so they may yet turn out to be Truncated.
func (c *Cursor) Stream(n uint64, what string) Cursor {
	if c.in == nil || n > uint64(c.Len()) {
		return c.Sub(n, what)
	}
	sub := *c
	sub.nested = true
	sub.name = what
	sub.end = c.Offset() + int(n)
	sub.moveTo(c.Offset())
	c.moveTo(sub.end)
	return sub
}

// Part returns a cursor over size bytes of c's data, from an offset of the input
// on. They must be among those that c has left. To read past their end gives
// Truncated.
func (c *Cursor) Part(offset, size int, name string) Cursor {
	rest := *c
	rest.Stream(uint64(offset-c.Offset()), name)
	part := rest.Stream(uint64(size), name)
	part.nested = false
	return part
}

// moveTo sets data to what has arrived from offset on.
func (c *Cursor) moveTo(offset int) {
	arrived := c.in.data[:min(c.end, len(c.in.data))]
	c.data = arrived[min(offset, len(arrived)):]
	c.start = offset
	c.pos = 0
}

// load reports whether the next n bytes are there, and brings them into memory
// if so. It reads nothing if it is known that they are not.
func (c *Cursor) load(n uint64) bool {
	if c.in != nil && n <= uint64(max(0, min(c.end, c.in.size())-c.Offset())) {
		c.in.fill(max(c.Offset()+int(n), c.provenEnd()))
		c.moveTo(c.Offset())
	}
	return n <= uint64(len(c.Rest()))
}

// provenEnd returns the stated end of a cursor over a file once a fair share of
// the way there has made sense, and until then 0. To read the rest in one piece
// spares the memory of a buffer that doubles.
func (c *Cursor) provenEnd() int {
	const share = 16
	if c.in.unread == UnknownSize || c.end == maxSize || c.Offset() < c.end/share {
		return 0
	}
	return c.end
}

// Len returns the number of bytes that are left. For a stream whose end is not
// yet in sight, that is more than memory can hold.
func (c *Cursor) Len() int {
	if c.in == nil {
		return len(c.data) - c.pos
	}
	return c.streamLen()
}

func (c *Cursor) streamLen() int {
	if c.end < maxSize {
		return c.end - c.Offset()
	}
	c.in.fill(c.Offset() + 1) // to see whether this is the end
	return max(0, c.in.size()-c.Offset())
}

// Rest returns the bytes that are left and have arrived, and does not move past them.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Peek returns the next n bytes, or all if fewer are left, and does not move past them.
func (c *Cursor) Peek(n int) []byte {
	if n > len(c.Rest()) {
		c.load(uint64(min(n, c.Len())))
	}
	return c.Rest()[:min(n, len(c.Rest()))]
}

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
	c.in = nil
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
	if overflow != 0 || total > uint64(len(c.Rest())) && !c.load(total) {
		c.failArray(n, size, what)
		return nil
	}
	rest := c.Rest()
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
	switch {
	case c.isCut():
		c.failWithin(what)
	case c.in != nil && min(c.end, c.in.size()) == maxSize:
		c.Failf(c.endSentinel(), "expected %s bytes of %s, which is more than memory can hold", need, what)
	default:
		c.Failf(c.endSentinel(), "expected %s bytes of %s, but only %d remain in %s", need, what, c.Len(), c.name)
	}
}

func (c *Cursor) failWithin(what string) {
	if c.isCut() {
		c.Failf(c.sentinels.Truncated, "the input ends at offset %d, before the end of %s", c.in.size(), c.name)
	}
	c.Failf(c.endSentinel(), "%s ends within %s", c.name, what)
}

// isCut reports whether the input has ended before the cursor's stated end.
func (c *Cursor) isCut() bool { return c.in != nil && c.end < maxSize && c.in.size() < c.end }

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
	v, size := binary.Uvarint(c.Peek(binary.MaxVarintLen64 + 1))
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
	n := c.indexNUL()
	if n < 0 {
		c.failWithin(what)
		return ""
	}
	s := string(c.Rest()[:n])
	c.pos += n + 1
	return s
}

// indexNUL returns how many bytes precede the next NUL, or -1 if there is none.
func (c *Cursor) indexNUL() int {
	for searched := 0; c.load(uint64(searched) + 1); {
		arrived := c.Rest()
		if i := bytes.IndexByte(arrived[searched:], 0); i >= 0 {
			return searched + i
		}
		searched = len(arrived)
	}
	return -1
}
