package textio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/limit"
)

// ErrLongLine reports a line over the limit.
var ErrLongLine = errors.New("line too long")

// readSize is how much a Scanner asks of its reader at once.
const readSize = 64 << 10

// A Scanner reads lines that end in LF, CRLF or CR. It does not deliver a line
// that an error of the reader cut short, lest a parser call that malformed.
type Scanner struct {
	*bufio.Scanner
	maxLength  int
	line       int
	terminated bool
	searched   int // how many bytes of the next line are known to hold no LF
}

// NewScanner reads the lines of UTF8(r), which may have up to maxLength bytes.
// A maxLength of 0 or less means [limit.LineLength].
func NewScanner(r io.Reader, maxLength int) *Scanner {
	text := LineFeeds(UTF8(bufio.NewReaderSize(r, readSize)))
	s := &Scanner{Scanner: bufio.NewScanner(text), maxLength: limit.Or(maxLength, limit.LineLength)}
	s.Buffer(nil, max(s.maxLength, s.maxLength+len("\n"))) // the sum may overflow
	s.Split(s.split)
	return s
}

func (s *Scanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := len(data)
	// A long line arrives in many small reads, and is searched only once.
	from := min(s.searched, len(data))
	i := bytes.IndexByte(data[from:], '\n')
	terminated := i >= 0
	if terminated {
		end = from + i
	}
	if end > s.maxLength {
		return 0, nil, bufio.ErrTooLong
	}
	if !terminated {
		isLastLine := atEOF && len(data) > 0 && s.Scanner.Err() == nil
		if !isLastLine {
			s.searched = len(data)
			return 0, nil, nil
		}
	}
	s.line++
	s.terminated = terminated
	s.searched = 0
	return min(end+len("\n"), len(data)), data[:end], nil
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
		return fmt.Errorf("%w: over %d bytes", ErrLongLine, s.maxLength)
	}
	return err
}
