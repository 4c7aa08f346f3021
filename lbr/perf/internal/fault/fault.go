// Package fault has the errors that package perf and its internal packages
// share. Package perf exports the causes, and turns an [Error] into its own
// FormatError on the way out.
package fault

import (
	"fmt"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/sentinel"
)

// The causes of an [Error], which package perf describes.
var (
	ErrMalformed   = sentinel.New(pgokit.ErrMalformed, "malformed recording")
	ErrTruncated   = sentinel.New(pgokit.ErrTruncated, "truncated recording")
	ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "unsupported input")
	ErrLimit       = sentinel.New(pgokit.ErrLimit, "limit exceeded")
)

// An Error is a fault of a recording, at a line of text or an offset in perf.data.
type Error struct {
	Line   int
	Offset int64
	Err    error // wraps one of the causes
}

// Error returns the cause, without the position.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an error that wraps cause and is not about a recording being read.
func Errorf(cause error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))
}

// At returns an [*Error] at an offset, which is 0 for the recording as a whole.
func At(offset int64, cause error, format string, args ...any) error {
	return &Error{Offset: offset, Err: Errorf(cause, format, args...)}
}

// OnLine returns an [*Error] on a line of text, counted from 1.
func OnLine(line int64, cause error, format string, args ...any) error {
	return &Error{Line: int(line), Err: Errorf(cause, format, args...)}
}
