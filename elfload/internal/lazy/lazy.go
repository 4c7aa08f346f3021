// Package lazy holds values that are computed when they are first needed.
//
// A computation can fail in two ways. A fault of the input would only be met
// again, so its error may be kept. A failed read says nothing about the input:
// whoever meets one marks it [Transient], and it is never kept.
package lazy

import (
	"errors"
	"sync"
	"sync/atomic"
)

// Transient marks err, unless it is nil, as one that another try may not meet.
// The result has the text of err, and wraps it.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return &transientError{err}
}

// IsTransient reports whether err is or wraps a result of [Transient].
func IsTransient(err error) bool {
	_, ok := errors.AsType[*transientError](err)
	return ok
}

type transientError struct{ error }

func (e *transientError) Unwrap() error { return e.error }

// A Value is a result that is computed once. Unlike [sync.OnceValues] it
// allocates nothing, and its zero value is ready for concurrent use.
type Value[T any] struct {
	done  atomic.Bool
	mu    sync.Mutex
	value T
	err   error
}

// Get returns the kept result, or else calls compute. It keeps what that
// returns, unless the error is transient. One compute runs at a time.
func (v *Value[T]) Get(compute func() (T, error)) (T, error) {
	if v.done.Load() {
		return v.value, v.err
	}
	return v.getSlow(compute)
}

func (v *Value[T]) getSlow(compute func() (T, error)) (T, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.done.Load() {
		return v.value, v.err
	}
	value, err := compute()
	if !IsTransient(err) {
		v.value, v.err = value, err
		v.done.Store(true)
	}
	return value, err
}

// A Map holds one result for each key. Its zero value is ready for concurrent use.
type Map[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

// Get returns the value of key, computing it if there is none. No lock is held
// meanwhile, so compute may call Get. Goroutines that race to compute a value
// all get the first one stored. Errors are not kept.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.RLock()
	value, ok := m.values[key]
	m.mu.RUnlock()
	if ok {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if first, ok := m.values[key]; ok {
		return first, nil
	}
	if m.values == nil {
		m.values = make(map[K]V)
	}
	m.values[key] = value
	return value, nil
}
