// Package wire holds what raw and indexed profiles share: their errors, their
// padding, and the encodings of names, binary ids and value data.
package wire

import (
	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/sentinel"
)

// The sentinels that both packages export.
var (
	ErrMalformed   = sentinel.New(pgokit.ErrMalformed, "malformed profile")
	ErrTruncated   = sentinel.New(pgokit.ErrTruncated, "truncated profile")
	ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "unsupported profile")
	ErrLimit       = sentinel.New(pgokit.ErrLimit, "limit exceeded")
)

var sentinels = &cursor.Sentinels{Malformed: ErrMalformed, Truncated: ErrTruncated}

// FileCursor returns a little-endian cursor over a file, from its origin on.
func FileCursor(file *cursor.Input) cursor.Cursor { return file.Cursor("the file", sentinels) }

// SectionCursor returns a cursor over a whole section, which lies at offset.
func SectionCursor(data []byte, offset int, order byteorder.Order, name string) cursor.Cursor {
	c := cursor.New(data, offset, name, sentinels)
	c.Order = order
	return c.Sub(uint64(len(data)), name)
}

// Padding returns how many bytes bring size to a multiple of 8.
func Padding(size int) int { return -size & 7 }

// AppendPadding appends the zeros that pad size bytes.
func AppendPadding(b []byte, size int) []byte {
	return append(b, make([]byte, Padding(size))...)
}

// SkipPadding skips the padding that follows size bytes.
func SkipPadding(c *cursor.Cursor, size int) { c.Bytes(uint64(Padding(size)), "padding") }
