// Package lazy holds values that are computed when they are first needed.
package lazy

import "sync"

// A Value is a result that is computed once. Unlike [sync.OnceValues] it
// allocates nothing, and its zero value is ready for concurrent use.
type Value[T any] struct {
	once  sync.Once
	value T
	err   error
}

// Get returns what compute returned when Get was first called.
func (v *Value[T]) Get(compute func() (T, error)) (T, error) {
	v.once.Do(func() { v.value, v.err = compute() })
	return v.value, v.err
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
