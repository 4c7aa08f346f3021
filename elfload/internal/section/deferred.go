package section

import (
	"errors"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
)

// Deferred returns a section whose size bytes come from load when the first of them
// is read, and are then kept. The errors of load must say where their fault lies.
func Deferred(size uint64, load func() ([]byte, error), blame Blame) *Section {
	blameOnce := func(offset uint64, err error) error {
		if failed, ok := errors.AsType[loadError](err); ok {
			return failed.error
		}
		return blame(offset, err)
	}
	return &Section{store: &deferred{load: load}, blame: blameOnce, size: size}
}

// deferred is the store of a section that is made whole.
type deferred struct {
	load func() ([]byte, error)
	data lazy.Value[[]byte]
}

// A loadError needs no more blame.
type loadError struct{ error }

func (d *deferred) window(uint64) ([]byte, uint64, error) {
	data, err := d.data.Get(d.load)
	if err != nil {
		return nil, 0, loadError{err}
	}
	return data, 0, nil
}
