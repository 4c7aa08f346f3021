package section

import (
	"bytes"
	"encoding/binary"
)

// A Cursor decodes a section from an offset on. It keeps its first error and
// reads zeros from then on, so that a parser can read straight down and check
// once. A copy of a Cursor moves independently.
type Cursor struct {
	data  []byte // the window being read, cut at end
	pos   uint64 // from start; may be past the window
	start uint64 // the offset of data[0]
	end   uint64
	sec   *Section
	err   error
}

// At returns a cursor at offset.
func (s *Section) At(offset uint64) Cursor {
	c := Cursor{end: s.Size(), sec: s}
	c.Seek(offset)
	return c
}

// Offset returns the position in the section.
func (c *Cursor) Offset() uint64 { return c.start + c.pos }

// Left returns the number of bytes that remain: none after an error.
func (c *Cursor) Left() uint64 { return c.end - min(c.end, c.Offset()) }

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Fail stops the cursor with err, unless that is nil or it has stopped.
func (c *Cursor) Fail(err error) {
	if c.err == nil && err != nil {
		c.err = err
		c.data = nil
		c.end = 0
	}
}

// Failf stops the cursor with a fault at its position.
func (c *Cursor) Failf(kind error, format string, args ...any) {
	if c.err == nil {
		c.Fail(c.sec.Errorf(c.Offset(), kind, format, args...))
	}
}

func (c *Cursor) overrun() {
	c.Failf(ErrMalformed, "an entry runs past the end of its table, at %#x", c.end)
}

// Seek moves to offset.
func (c *Cursor) Seek(offset uint64) {
	if offset < c.start {
		c.data = nil
		c.start = offset
	}
	c.pos = offset - c.start
	if offset > c.end {
		c.Failf(ErrMalformed, "the offset is beyond the end of its table, at %#x", c.end)
	}
}

// Skip moves n bytes on.
func (c *Cursor) Skip(n uint64) {
	if n > c.Left() {
		c.overrun()
		return
	}
	c.pos += n
}

// Limit makes the next n bytes the last.
func (c *Cursor) Limit(n uint64) {
	if n > c.Left() {
		c.Failf(ErrMalformed, "a length of %d, where %d bytes are left", n, c.Left())
	}
	if c.err == nil {
		c.end = c.Offset() + n
		c.data = c.data[:min(uint64(len(c.data)), c.end-c.start)]
	}
}

// Buffered returns the next bytes that are at hand, perhaps none, for a hot
// loop to decode. They must not be changed.
func (c *Cursor) Buffered() []byte { return c.data[min(c.pos, uint64(len(c.data))):] }

// Advance moves past n of the Buffered bytes.
func (c *Cursor) Advance(n int) { c.pos += uint64(n) }

// Peek returns some of the next bytes without moving: at least one, unless the
// cursor fails. They must not be changed.
func (c *Cursor) Peek() []byte {
	if c.pos < uint64(len(c.data)) {
		return c.data[c.pos:]
	}
	if c.Left() == 0 {
		c.overrun()
		return nil
	}
	c.start = c.Offset()
	c.pos = 0
	offset := c.sec.start + c.start
	data, start, err := c.sec.store.window(offset)
	if err != nil {
		c.Fail(c.sec.blame(offset, err))
		return nil
	}
	data = data[offset-start:]
	c.data = data[:min(uint64(len(data)), c.Left())]
	return c.data
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if pos := c.pos; pos < uint64(len(c.data)) {
		c.pos++
		return c.data[pos]
	}
	return c.slowU8()
}

func (c *Cursor) slowU8() uint8 {
	data := c.Peek()
	if data == nil {
		return 0
	}
	c.pos++
	return data[0]
}

// Uint reads an unsigned number of n bytes, at most 8.
func (c *Cursor) Uint(n uint8) (v uint64) {
	if size := uint64(len(c.data)); c.pos < size && size-c.pos >= 8 {
		v = binary.LittleEndian.Uint64(c.data[c.pos:]) & (1<<(8*n) - 1)
		c.pos += uint64(n)
		return v
	}
	for i := range n {
		v |= uint64(c.U8()) << (8 * i)
	}
	return v
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 { return uint16(c.Uint(2)) }

// U32 reads four bytes.
func (c *Cursor) U32() uint32 { return uint32(c.Uint(4)) }

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 { return c.Uint(8) }

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	if pos := c.pos; pos < uint64(len(c.data)) && c.data[pos] < 0x80 {
		c.pos++
		return uint64(c.data[pos])
	}
	v, _ := c.leb()
	return v
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	v, bits := c.leb()
	unused := 64 - min(bits, 64)
	return int64(v<<unused) >> unused
}

func (c *Cursor) leb() (v uint64, bits uint) {
	// Assemblers pad numbers, and constants may have 128 bits.
	const maxBytes = 20
	for bits < 7*maxBytes {
		b := c.U8()
		v |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return v, bits
		}
	}
	c.Failf(ErrMalformed, "a LEB128 number does not end")
	return 0, 0
}

// AppendBytes reads n bytes onto dst, which grows only as they arrive.
func (c *Cursor) AppendBytes(dst []byte, n uint64) []byte {
	if n > c.Left() {
		c.overrun()
	}
	for n > 0 && c.err == nil {
		data := c.Peek()
		data = data[:min(uint64(len(data)), n)]
		dst = append(dst, data...)
		c.pos += uint64(len(data))
		n -= uint64(len(data))
	}
	return dst
}

// CBytes reads a string that ends in NUL. The result lacks the NUL, must not
// be changed, and lasts until the next read.
func (c *Cursor) CBytes() []byte {
	var head []byte // what earlier windows held
	for c.err == nil {
		data := c.Peek()
		if n := bytes.IndexByte(data, 0); n >= 0 {
			c.pos += uint64(n) + 1
			if head == nil {
				return data[:n]
			}
			return append(head, data[:n]...)
		}
		head = append(head, data...)
		c.pos += uint64(len(data))
	}
	return nil
}

// CString reads a string that ends in NUL.
func (c *Cursor) CString() string { return string(c.CBytes()) }

// String returns the string at offset, which ends in NUL.
func (s *Section) String(offset uint64) (string, error) {
	c := s.At(offset)
	str := c.CString()
	return str, c.Err()
}
