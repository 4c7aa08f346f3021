// Package sentinel makes a package's own errors, which also match the shared
// errors of the root package.
package sentinel

import "errors"

// New returns a distinct error with the given text, as [errors.New] does.
// [errors.Is] also finds shared in it.
func New(shared error, text string) error {
	return &ownError{shared: shared, text: text}
}

type ownError struct {
	shared error
	text   string
}

func (e *ownError) Error() string { return e.text }

func (e *ownError) Is(target error) bool { return target == e.shared }

// ErrOtherBuild is the error of that name in packages mmap, lbr and profgen.
var ErrOtherBuild = errors.New("another build is mapped")
