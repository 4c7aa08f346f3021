package sampleprof

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

// A cursor reads one part of a binary file. It keeps the first error, and from
// then on is at its end and returns zeros, so that parsers read straight down.
type cursor struct {
	data     []byte
	pos      int
	part     string // for errors
	offset   int64  // of the part in the file
	inflated bool   // whether pos counts in a decompressed copy
	err      error
}

func (c *cursor) fail(err error) {
	if c.err != nil {
		return
	}
	offset := c.offset
	if c.inflated {
		err = fmt.Errorf("%w (at byte %d of %s, decompressed)", err, c.pos, c.part)
	} else {
		offset += int64(c.pos)
	}
	c.err, c.pos = &FormatError{Offset: offset, Err: err}, len(c.data)
}

func (c *cursor) left() int { return len(c.data) - c.pos }

func (c *cursor) endsEarly() { c.fail(errorf(ErrTruncated, "%s ends within a record", c.part)) }

func (c *cursor) take(n uint64) []byte {
	if n > uint64(c.left()) {
		c.endsEarly()
		return nil
	}
	c.pos += int(n)
	return c.data[c.pos-int(n) : c.pos]
}

func (c *cursor) word() uint64 {
	if b := c.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.data[c.pos:])
	switch {
	case size == 0:
		c.endsEarly()
	case size < 0:
		c.fail(errorf(ErrMalformed, "a number in %s has more than 64 bits", c.part))
	default:
		c.pos += size
	}
	return n
}

func (c *cursor) number32() uint32 {
	n := c.number()
	if n > math.MaxUint32 {
		c.fail(errorf(ErrMalformed, "expected a 32-bit number in %s, found %d", c.part, n))
	}
	return uint32(n)
}

func (c *cursor) location() Location { return Location{c.number32(), c.number32()} }

// backed returns n if the data left can hold so many records of minSize bytes.
func (c *cursor) backed(n uint64, minSize int) int {
	if n > uint64(c.left()/minSize) {
		c.fail(errorf(ErrTruncated, "%s announces %d records, but has only %d bytes left", c.part, n, c.left()))
		return 0
	}
	return int(n)
}

// count reads the number of the records that follow, of at least minSize bytes each.
func (c *cursor) count(minSize int) int { return c.backed(c.number(), minSize) }

// each calls read n times, or until there is an error.
func (c *cursor) each(n int, read func()) {
	for ; n > 0 && c.err == nil; n-- {
		read()
	}
}

// terminated reads a string that ends at a NUL byte.
func (c *cursor) terminated() string {
	s, _, ok := bytes.Cut(c.data[c.pos:], []byte{0})
	if !ok {
		c.endsEarly()
		return ""
	}
	c.pos += len(s) + 1
	return string(s)
}

// lookup reads an index, and returns that entry of the table.
func lookup[T any](c *cursor, table []T, kind sectionKind) (entry T) {
	i := c.number()
	if i >= uint64(len(table)) {
		c.fail(errorf(ErrMalformed, "index %d is beyond the %d entries of %v", i, len(table), kind))
		return entry
	}
	return table[i]
}
