package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineLength keeps a file that is no list from being read into memory whole.
const maxLineLength = 16 << 20

// ReadList calls use for each line of r that is neither blank nor a # comment,
// without the spaces around it. The text may be UTF-8, or UTF-16 with a byte
// order mark, and its lines may end in LF, CRLF or CR. An error from use ends
// the reading, and is returned with the number of the line.
func ReadList(r io.Reader, use func(line string) error) error {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	for number := 1; ; number++ {
		line, err := readLine(text)
		isLast := err == io.EOF //nolint:errorlint // A wrapped EOF is a failed read.
		if err != nil && !isLast {
			return err
		}
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			if err := use(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
		if isLast {
			return nil
		}
	}
}

// readLine returns the next line without its ending. The last comes with
// [io.EOF]. Unlike package bufio's readers of lines, it takes a CR alone for an
// ending.
func readLine(r *bufio.Reader) (string, error) {
	var line []byte
	for len(line) <= maxLineLength {
		c, err := r.ReadByte()
		if err != nil || c == '\n' {
			return string(line), err
		}
		if c == '\r' {
			return string(line), skipLineFeed(r)
		}
		line = append(line, c)
	}
	return "", fmt.Errorf("line too long: over %d bytes", maxLineLength)
}

// skipLineFeed reads the next byte if it is an LF.
func skipLineFeed(r *bufio.Reader) error {
	c, err := r.ReadByte()
	if err != nil || c == '\n' {
		return err
	}
	return r.UnreadByte()
}
