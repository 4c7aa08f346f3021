package wire

// A Slab hands out slices from chunks that it can use again.
type Slab[T any] struct {
	chunk []T
	used  int
}

// Take returns n zero elements, or nil for none.
func (s *Slab[T]) Take(n int) []T {
	if n == 0 {
		return nil
	}
	if n > len(s.chunk)-s.used {
		grown := len(s.chunk)*3/2 + 16
		s.chunk = make([]T, max(n, grown))
		s.used = 0
	}
	part := s.chunk[s.used : s.used+n : s.used+n]
	s.used += n
	return part
}

// Reset takes back everything that was handed out.
func (s *Slab[T]) Reset() {
	clear(s.chunk[:s.used])
	s.used = 0
}
