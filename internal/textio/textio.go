// Package textio reads text as editors and shells really save it: with a byte
// order mark, as UTF-16, with any line ending, or with none at the end.
package textio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// DefaultMaxLineLength is the limit on a line's bytes in every text reader
// whose options set no other.
const DefaultMaxLineLength = 16 << 20

// ErrLongLine reports a line over the limit.
var ErrLongLine = errors.New("line too long")

// UTF8 returns r's text without its byte order mark, converted to UTF-8 if the
// mark says UTF-16. Input with no mark, text or not, passes unchanged.
func UTF8(r io.Reader) io.Reader {
	br := bufio.NewReader(r)
	head, err := br.Peek(3)
	if err != nil && err != io.EOF { // Peek reports an error only once
		return io.MultiReader(bytes.NewReader(head), failed{err})
	}
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = br.Discard(3) // just peeked
		return br
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return br
	}
	_, _ = br.Discard(2) // just peeked
	return &utf16Reader{r: br, order: order}
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// A utf16Reader turns half a character, as a cut leaves it, into U+FFFD.
type utf16Reader struct {
	r       *bufio.Reader
	order   binary.ByteOrder
	pending []byte
	err     error
}

func (u *utf16Reader) decode() {
	units, err := u.r.Peek(2)
	c, size := utf8.RuneError, len(units)
	if u.err = err; size == 2 {
		c = rune(u.order.Uint16(units))
	}
	if utf16.IsSurrogate(c) {
		if units, _ = u.r.Peek(4); len(units) == 4 {
			if pair := utf16.DecodeRune(c, rune(u.order.Uint16(units[2:]))); pair != utf8.RuneError {
				c, size = pair, 4
			}
		}
	}
	if size > 0 {
		_, _ = u.r.Discard(size) // just peeked
		u.pending = utf8.AppendRune(u.pending, c)
	}
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	for len(u.pending) < len(p) && u.err == nil {
		u.decode()
	}
	if len(u.pending) == 0 {
		return 0, u.err
	}
	n := copy(p, u.pending)
	u.pending = append(u.pending[:0], u.pending[n:]...)
	return n, nil
}

// A Scanner reads lines that end in LF, CRLF or CR.
type Scanner struct {
	*bufio.Scanner
	line       int
	limit      int
	terminated bool
}

// NewScanner reads the lines of UTF8(r). A limit of 0 or less means
// [DefaultMaxLineLength].
func NewScanner(r io.Reader, limit int) *Scanner {
	if limit <= 0 {
		limit = DefaultMaxLineLength
	}
	s := &Scanner{Scanner: bufio.NewScanner(UTF8(r)), limit: limit}
	room := max(limit, limit+len("\r\n")) // limit itself if the sum overflows
	s.Buffer(make([]byte, min(room, 64<<10)), room)
	s.Split(s.split)
	return s
}

func (s *Scanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := 0
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	rest := data[end:]
	switch {
	case end > s.limit:
		return 0, nil, bufio.ErrTooLong
	case len(data) == 0, !atEOF && (len(rest) == 0 || string(rest) == "\r"):
		return 0, nil, nil
	case bytes.HasPrefix(rest, []byte("\r\n")):
		advance = end + 2
	default:
		advance = min(end+1, len(data))
	}
	s.line++
	s.terminated = len(rest) > 0
	return advance, data[:end], nil
}

// Line returns the number of the current line, from 1.
func (s *Scanner) Line() int { return s.line }

// Terminated reports whether the current line had a line ending.
func (s *Scanner) Terminated() bool { return s.terminated }

// Err returns the error that ended the scan, which is about the line after
// the current one. It wraps [ErrLongLine] for a line over the limit.
func (s *Scanner) Err() error {
	err := s.Scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("%w: over %d bytes", ErrLongLine, s.limit)
	}
	return err
}
