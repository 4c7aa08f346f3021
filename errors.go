package pgokit

import "errors"

// The kinds of bad input. Each package that reads a format has errors of its own
// under these names, which also tell which package met the fault. They all match
// the ones here, so that one test serves a call that reads several formats:
//
//	if errors.Is(err, pgokit.ErrMalformed) { ... }
//
// An error of the reader or the file system is none of these. But a recording whose
// reader returns io.ErrUnexpectedEOF itself, as a decompressor does, was cut short.
var (
	// ErrMalformed reports input that breaks the rules of its format.
	ErrMalformed = errors.New("malformed input")
	// ErrTruncated reports input that ends too early.
	ErrTruncated = errors.New("truncated input")
	// ErrUnsupported reports input of a kind or a version that is not read, or
	// data that the chosen output format cannot hold.
	ErrUnsupported = errors.New("unsupported input")
	// ErrLimit reports input that exceeds a limit. An option can raise most limits.
	ErrLimit = errors.New("limit exceeded")
)
