package perf

import (
	"errors"
	"fmt"
)

// The causes that a [*FormatError] wraps.
var (
	// ErrMalformed reports input that breaks the rules of its format.
	ErrMalformed = errors.New("malformed recording")
	// ErrTruncated reports input that ends before its first record could be
	// read. A later cut is no error: see [Info.Truncated].
	ErrTruncated = errors.New("truncated recording")
	// ErrUnsupported reports input that is no recording, or one in a form
	// that has to be converted first.
	ErrUnsupported = errors.New("unsupported input")
	// ErrLimit reports input that exceeds a limit, such as those of [ReadOptions].
	ErrLimit = errors.New("limit exceeded")
)

// A FormatError says what is wrong with a recording, and where.
type FormatError struct {
	_ [0]func()
	// Line is the line of text, from 1, or 0 if the error is about none.
	Line int
	// Offset is the position in perf.data, or 0 if the error is about none.
	// In compressed data it counts decompressed bytes.
	Offset int64
	// Err wraps [ErrMalformed], [ErrTruncated], [ErrUnsupported] or [ErrLimit].
	Err error
}

// Error returns the position and the cause.
func (e *FormatError) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	case e.Offset > 0:
		return fmt.Sprintf("offset %#x: %v", e.Offset, e.Err)
	}
	return fmt.Sprint(e.Err)
}

// Unwrap returns e.Err.
func (e *FormatError) Unwrap() error { return e.Err }

func errorAt(offset int64, cause error, format string, args ...any) error {
	return &FormatError{Offset: offset, Err: fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))}
}

func errorOnLine(line int64, cause error, format string, args ...any) error {
	return &FormatError{Line: int(line), Err: fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))}
}
