package sampleprof

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/sentinel"
)

// Errors of reading and writing. Those of [Read] come in a [*FormatError]. Each
// also matches the error of its name in package pgokit.
var (
	// ErrMalformed reports a damaged profile, or input of no known kind.
	ErrMalformed = sentinel.New(pgokit.ErrMalformed, "malformed sample profile")
	// ErrTruncated reports a profile that ends too soon.
	ErrTruncated = sentinel.New(pgokit.ErrTruncated, "truncated sample profile")
	// ErrUnsupported reports a kind of file, a version or a flag that cannot be
	// read, or a profile that the chosen format cannot hold.
	ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "unsupported sample profile")
	// ErrLimit reports input beyond one of the limits in [ReadOptions], or
	// output that would be.
	ErrLimit = sentinel.New(pgokit.ErrLimit, "limit exceeded")
)

// Errors of combining profiles.
var (
	// ErrChecksumMismatch reports samples that were left out because they
	// belong to another version of their function. The call that returns it
	// has done the rest of its work, and its error is the [errors.Join] of
	// a [*ChecksumError] for each function left out.
	ErrChecksumMismatch = errors.New("checksum mismatch")
	// ErrKindMismatch reports profiles whose counts mean different things.
	ErrKindMismatch = errors.New("profiles of different kinds")
)

// A ChecksumError names a function some of whose samples were left out, because
// they belong to another version of its code. It matches [ErrChecksumMismatch],
// and is never changed once returned.
type ChecksumError struct {
	_ [0]func()

	// Function is the function's name, or its hash if the profile has [MD5Names].
	Function string
	// Context is the function's [Function.Context], which is nil for an inlinee.
	Context []Frame
	// Kept is the checksum of the samples that were kept.
	Kept uint64
	// LeftOut is the checksum of the others.
	LeftOut uint64
}

// Error returns the function, with its callers, and the two checksums.
func (e *ChecksumError) Error() string {
	name := e.Function
	if len(e.Context) > 0 {
		name = string(appendContext(nil, e.Context))
	}
	return fmt.Sprintf("%v: %s has checksum %d, so its samples with checksum %d are left out",
		ErrChecksumMismatch, name, e.Kept, e.LeftOut)
}

// Unwrap returns [ErrChecksumMismatch].
func (e *ChecksumError) Unwrap() error { return ErrChecksumMismatch }

// A FormatError says where reading a profile failed. It is never changed once
// returned.
type FormatError struct {
	_ struct{}

	// Line is the line of a text profile, from 1. It is 0 for a binary one.
	Line int
	// Offset is the position in a binary profile. For a fault within a
	// compressed section, it is that of the section.
	Offset int64
	// Err says what is wrong. It wraps [ErrMalformed], [ErrTruncated],
	// [ErrUnsupported] or [ErrLimit].
	Err error
}

// Error returns the place and the cause.
func (e *FormatError) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("offset %d: %v", e.Offset, e.Err)
}

// Unwrap returns e.Err.
func (e *FormatError) Unwrap() error { return e.Err }

// An InputError says what was wrong with one input of [Merge]. It is never
// changed once returned.
type InputError struct {
	_ [0]func()

	// Index is the input's place among those of Merge, from 0.
	Index int
	// Path is the input's [Input.Path].
	Path string
	// Err is the cause.
	Err error
}

// Error returns the path, or the index if the input has no path, and the cause.
func (e *InputError) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("input %d: %v", e.Index, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

// Unwrap returns e.Err.
func (e *InputError) Unwrap() error { return e.Err }

// errorf returns an error that wraps kind and adds the details.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}
