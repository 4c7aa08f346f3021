package objfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// These match profraw's errors of the same names, but put the blame on the binary.
var (
	ErrMalformed   = error(&binaryError{wire.ErrMalformed, "malformed binary"})
	ErrTruncated   = error(&binaryError{wire.ErrTruncated, "truncated binary"})
	ErrUnsupported = error(&binaryError{wire.ErrUnsupported, "unusable binary"})
)

type binaryError struct {
	sentinel error
	text     string
}

func (e *binaryError) Error() string { return e.text }

func (e *binaryError) Unwrap() error { return e.sentinel }

// Malformed reports that a parser refused a part of the file. It hides the identity of
// the cause, which may be io.EOF or an error for a profile.
func Malformed(part string, cause error) error {
	return fmt.Errorf("%w: %s: %s", ErrMalformed, part, cause.Error())
}

// A watchedReader remembers what went wrong in reading, which parsers tend to hide.
type watchedReader struct {
	r      io.ReaderAt
	err    error
	hitEnd bool
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset+int64(len(p)) < 0 {
		return 0, errors.New("an offset is out of range") // the file's fault, not the reader's
	}
	n, err := w.r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return n, nil
	case err == io.EOF: // a wrapped EOF is a failed read
		w.hitEnd = true
	default:
		w.err = cmp.Or(w.err, err)
	}
	return n, err
}

// explain returns the first cause of a parser's error.
func (w *watchedReader) explain(err error) error {
	if w.hitEnd && errors.Is(err, ErrMalformed) {
		err = fmt.Errorf("%w: its headers point past its end", ErrTruncated)
	}
	return cmp.Or(w.err, err)
}
