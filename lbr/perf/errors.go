package perf

import (
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// The causes that a [*FormatError] wraps. Each also matches the error of the
// same name in package [github.com/pgokit/pgokit].
var (
	// ErrMalformed reports input that breaks the rules of its format.
	ErrMalformed = fault.ErrMalformed
	// ErrTruncated reports input that ends before its first record could be
	// read. A later cut is no error: see [Info.Truncated]. To a [Decoder], any
	// part of a record is one.
	ErrTruncated = fault.ErrTruncated
	// ErrUnsupported reports input that is no recording, or one in a form
	// that has to be converted first.
	ErrUnsupported = fault.ErrUnsupported
	// ErrLimit reports input that exceeds a limit, such as those of [ReadOptions].
	ErrLimit = fault.ErrLimit
)

// A FormatError says what is wrong with a recording, and where.
type FormatError struct {
	_ [0]func()
	// Line is the line of text, from 1, or 0 if the error is about none.
	Line int
	// Offset is the position in perf.data, or 0 if the error is about none.
	// In compressed data it counts decompressed bytes, and for a [Decoder] the
	// bytes that were written to it.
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

// publicError returns a fault of the recording as a *FormatError, and any other
// error as it is.
func publicError(err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return &FormatError{Line: e.Line, Offset: e.Offset, Err: e.Err}
	}
	return err
}

// isEOF reports whether err is the clean end of the input. An error that only
// wraps io.EOF, such as that of a lost connection, is a failure.
func isEOF(err error) bool {
	return err == io.EOF //nolint:errorlint // as package io says
}
