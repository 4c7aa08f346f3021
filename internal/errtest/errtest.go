// Package errtest helps to test the errors of a reader of some format.
package errtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/pgokit/pgokit"
)

// Roots returns the errors of package pgokit that err matches.
func Roots(err error) []error {
	var roots []error
	for _, root := range []error{pgokit.ErrMalformed, pgokit.ErrTruncated, pgokit.ErrUnsupported, pgokit.ErrLimit} {
		if errors.Is(err, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// CheckReadFailures gives read a good input whose reader fails, at each byte in
// turn and with errors that look like an end. read must return that very error,
// and not blame the input.
func CheckReadFailures(t *testing.T, data []byte, read func(io.Reader) error) {
	t.Helper()
	for _, failure := range []error{io.ErrClosedPipe, io.ErrUnexpectedEOF, fmt.Errorf("connection lost: %w", io.EOF)} {
		for n := range len(data) + 1 {
			err := read(io.MultiReader(bytes.NewReader(data[:n]), &failOnce{failure}, bytes.NewReader(data[n:])))
			if !errors.Is(err, failure) || len(Roots(err)) > 0 {
				t.Fatalf("reading fails after %d bytes with %q: got %v, want only that error", n, failure, err)
			}
		}
	}
}

// A failOnce is empty after its error, so an error that was passed over is gone.
type failOnce struct{ err error }

func (f *failOnce) Read([]byte) (int, error) {
	err := f.err
	f.err = io.EOF
	return 0, err
}
