package profraw

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// What a [*FormatError] wraps. Writing and building also wrap ErrMalformed and
// ErrUnsupported, for values that no file can hold. Each of the first four also
// matches the error of its name in package pgokit.
var (
	ErrMalformed   = wire.ErrMalformed   // a damaged profile, or input of no known kind
	ErrTruncated   = wire.ErrTruncated   // the input ends too soon
	ErrUnsupported = wire.ErrUnsupported // an unknown version, flag or value kind, or another kind of file
	ErrLimit       = wire.ErrLimit       // over a limit in the options

	// ErrRepairable comes with ErrMalformed, when [ReadOptions.Repair] would
	// make the file readable.
	ErrRepairable = errors.New("it can be repaired")
)

// A FormatError reports input that cannot be read. It is never changed once returned.
type FormatError struct {
	_ [0]func()

	Offset int64 // in the file
	Err    error // wraps one of the package's sentinels
}

// Error returns the offset and the cause.
func (e *FormatError) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Err) }

// Unwrap returns e.Err.
func (e *FormatError) Unwrap() error { return e.Err }

// formatError places in the file an error at an offset of the image.
func (img *image) formatError(err *cursor.Error) *FormatError {
	return &FormatError{Offset: img.start + int64(err.Offset), Err: err.Err}
}

// A LossError reports what a version has no place for. Nothing was written. It
// is never changed once returned.
type LossError struct {
	_ [0]func()

	Version int
	Lost    []string // for people, such as "MC/DC bitmaps"
}

// Error returns the version and what it would lose.
func (e *LossError) Error() string {
	return fmt.Sprintf("version %d would lose %s", e.Version, strings.Join(e.Lost, ", "))
}

// invalidf reports Go values that make no valid file.
func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}
