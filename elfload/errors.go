package elfload

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// What a [FormatError] wraps. Each also matches the error of its name in package
// pgokit. An error of a reader, a [Resolver] or the file system is none of them.
var (
	// ErrMalformed means that a file is not ELF, or is damaged.
	ErrMalformed = section.ErrMalformed
	// ErrTruncated means that a file ends early, or has shrunk since it was opened.
	ErrTruncated = section.ErrTruncated
	// ErrUnsupported means that a file is of another format, machine or
	// kind, or uses an encoding that this package does not read.
	ErrUnsupported = section.ErrUnsupported
	// ErrLimit means that a file exceeds a limit of its [Options].
	ErrLimit = section.ErrLimit
)

var (
	// ErrNoDebugInfo means that the binary has no debug information, or that
	// a file with a part of it was not found.
	ErrNoDebugInfo = errors.New("no debug information")
	// ErrWrongDebugFile means that a debug file belongs to another build of the binary.
	ErrWrongDebugFile = errors.New("debug file of another build")
)

// A FormatError says where a file is at fault.
type FormatError struct {
	_ struct{}
	// File is the name of the binary or of one of its debug files.
	File string
	// Section is the name of the section, or "" for the file as a whole.
	Section string
	// Offset counts from the start of the section, decompressed, or else of the file.
	Offset int64
	// Err wraps [ErrMalformed], [ErrTruncated], [ErrUnsupported] or [ErrLimit].
	Err error
}

// Error returns the place and the fault.
func (e *FormatError) Error() string {
	switch {
	case e.Section != "":
		return fmt.Sprintf("%s: section %s, offset %#x: %v", e.File, e.Section, uint64(e.Offset), e.Err)
	case e.Offset != 0:
		return fmt.Sprintf("%s: offset %#x: %v", e.File, uint64(e.Offset), e.Err)
	}
	return fmt.Sprintf("%s: %v", e.File, e.Err)
}

// Unwrap returns Err.
func (e *FormatError) Unwrap() error { return e.Err }

// blame returns the error for a fault in the named file. A failed read is no
// fault of the format.
func blame(file, sectionName string, offset uint64, err error) error {
	for _, kind := range []error{ErrMalformed, ErrTruncated, ErrUnsupported, ErrLimit} {
		if errors.Is(err, kind) {
			return &FormatError{File: file, Section: sectionName, Offset: int64(offset), Err: err}
		}
	}
	return fmt.Errorf("%s: %w", file, err)
}

// isFault reports whether err is a lasting error of that kind. An error of a
// caller's reader or Resolver may wrap anything, and is never one.
func isFault(err, kind error) bool { return errors.Is(err, kind) && !lazy.IsTransient(err) }
