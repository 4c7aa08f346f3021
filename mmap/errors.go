package mmap

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/sentinel"
)

// The causes that this package's errors wrap. Test for them with [errors.Is].
// The first three also match the error of their name in package pgokit.
var (
	// ErrMalformed reports input that does not have the form it should.
	ErrMalformed = sentinel.New(pgokit.ErrMalformed, "malformed input")
	// ErrTruncated reports input that ends in the middle of a line's fields.
	ErrTruncated = sentinel.New(pgokit.ErrTruncated, "truncated input")
	// ErrLimit reports input that exceeds a limit of [ReadOptions].
	ErrLimit = sentinel.New(pgokit.ErrLimit, "limit exceeded")
	// ErrNoCode reports a binary with no executable segment in its file.
	ErrNoCode = errors.New("no executable segment")
	// ErrNotMapped reports that none of a binary's code is mapped.
	ErrNotMapped = errors.New("binary is not mapped")
	// ErrOtherBuild reports that a binary's name is mapped with another build id.
	ErrOtherBuild = sentinel.ErrOtherBuild
	// ErrNoSymbol reports a kernel that lacks the symbol by which it is placed.
	ErrNoSymbol = errors.New("no reference symbol")
)

// A FormatError says where maps text is bad.
type FormatError struct {
	_    struct{}
	Line int   // from 1
	Err  error // wraps ErrMalformed, ErrTruncated or ErrLimit
}

// Error returns the line number and the cause.
func (e *FormatError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Unwrap returns e.Err.
func (e *FormatError) Unwrap() error { return e.Err }
