// Package prefix measures what two call stacks have in common. Stacks that are
// visited in order mostly begin alike, so work on that part need not be repeated.
package prefix

// Len returns the number of elements with which both a and b begin.
func Len[T comparable](a, b []T) int {
	a = a[:min(len(a), len(b))]
	for i := range a {
		if a[i] != b[i] {
			return i
		}
	}
	return len(a)
}

// A Memory is the last of a series of stacks. The zero value is an empty one.
type Memory[T comparable] []T

// Replace remembers a copy of next, and returns how much of it the last stack had too.
func (m *Memory[T]) Replace(next []T) (shared int) {
	shared = Len(*m, next)
	*m = append((*m)[:shared], next[shared:]...)
	return shared
}
