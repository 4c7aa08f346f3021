package correlate

import "sync"

// A memo computes the value for each key once, even if several goroutines ask at once.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func(K) (V, error)) (V, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	if !ok {
		value = sync.OnceValues(func() (V, error) { return compute(key) })
		if m.values == nil {
			m.values = make(map[K]func() (V, error))
		}
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}
