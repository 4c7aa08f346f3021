// Package grow makes long slices with less garbage than append does.
package grow

// Append appends one element, and doubles the slice's room when that is used up.
// The built-in append adds a quarter at a time, and so allocates five times what a
// long slice holds in the end. This allocates two to four times.
func Append[T any](s []T, element T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, max(2*len(s), 8)), s...)
	}
	return append(s, element)
}
