package elfload

import (
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
)

// Err returns the first error that was met by a method that cannot return one,
// such as [File.IsCall]. That method then answered as if nothing were there,
// so check Err before relying on a series of answers. The error stays for the
// life of the File; [File.Watch] tells of one series alone.
func (f *File) Err() error { return f.firstErr.load() }

// Watch returns a function that is like [File.Err], but reports only the errors that are
// met after the call of Watch, by any goroutine. It is for one task on a File that serves
// many. Damage in the file is reported each time that it is met. So is a read that fails in
// [File.CheckDebugInfo], whose result is often taken for a plain yes or no.
//
// The function is cheap, and may be called any number of times or not at all. A long task
// should stop at its first error, since each further call on the File may try the failed
// read again.
func (f *File) Watch() func() error {
	// Watchers share a slot for as long as it is empty. Only a full one is
	// replaced, so no watcher misses an error, and none sees an earlier one.
	slot := f.watchedErr.Load()
	if slot.load() != nil {
		f.watchedErr.CompareAndSwap(slot, new(errorSlot))
		slot = f.watchedErr.Load()
	}
	return slot.load
}

// ok reports whether err is nil, and otherwise keeps it for Err and Watch.
func (f *File) ok(err error) bool {
	if err == nil {
		return true
	}
	f.keepError(err)
	return false
}

func (f *File) keepError(err error) {
	f.firstErr.fill(err)
	f.watchedErr.Load().fill(err)
}

// remember returns the value of a key, for a computation that asks the methods
// that return no error. If one of them meets an error, the result is the zero
// value, and is not kept.
func remember[K comparable, V any](f *File, values *lazy.Map[K, V], key K, compute func() V) V {
	value, err := values.Get(key, func() (V, error) {
		check := f.Watch()
		value := compute()
		return value, check()
	})
	if err != nil {
		var none V
		return none
	}
	return value
}

// An errorSlot holds the first error that it is given. It is safe for concurrent use.
type errorSlot struct{ err atomic.Pointer[error] }

func (s *errorSlot) fill(err error) {
	if s.err.Load() == nil {
		s.err.CompareAndSwap(nil, new(err))
	}
}

func (s *errorSlot) load() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}
