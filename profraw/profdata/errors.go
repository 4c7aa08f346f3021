package profdata

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/profraw"
)

// What errors wrap. The first four are those of package profraw, and each also
// matches the error of its name in package pgokit.
var (
	ErrMalformed   = profraw.ErrMalformed   // a damaged profile, unknown input, or values that no file can hold
	ErrTruncated   = profraw.ErrTruncated   // the input ends too soon
	ErrUnsupported = profraw.ErrUnsupported // a version, flag or kind of file that cannot be merged or written
	ErrLimit       = profraw.ErrLimit       // over a limit in the options

	// ErrKindMismatch reports a profile whose counters mean something else than
	// those before it: front-end beside IR instrumentation, say.
	ErrKindMismatch = errors.New("incompatible instrumentation")
)

var (
	errMemProf    = fmt.Errorf("%w: it holds a memory profile, which only llvm-profdata handles", ErrUnsupported)
	errUniformity = fmt.Errorf("%w: it holds GPU uniformity counts, which only llvm-profdata merges", ErrUnsupported)
	errEmpty      = fmt.Errorf("%w: the file is empty", ErrTruncated)

	errCountersOnly = fmt.Errorf("%w: it holds only counters, because the program was built with -profile-correlate "+
		"and its functions are described in the binary; give that with ReadOptions.Binaries", ErrUnsupported)
)

// A FormatError reports input that cannot be read. It is never changed once returned.
type FormatError struct {
	_ [0]func()

	Line   int   // from 1, in text; 0 in the other formats
	Offset int64 // in a raw or indexed file
	Err    error // wraps one of the package's sentinels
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

// An InputError reports an input that could not be merged. None of it was. It is
// never changed once returned.
type InputError struct {
	_ [0]func()

	Path string
	Err  error
}

// Error returns the path and the cause.
func (e *InputError) Error() string { return e.Path + ": " + e.Err.Error() }

// Unwrap returns e.Err.
func (e *InputError) Unwrap() error { return e.Err }
