package flow

// shortLists hands out room for many short lists, which then need no allocation each,
// and lie side by side. The zero value is ready for use.
type shortLists[T any] struct{ room []T }

// next returns an empty list with a capacity. One that outgrows it moves, as any slice does.
func (s *shortLists[T]) next(capacity int) []T {
	const listsAtOnce = 64
	if len(s.room) < capacity {
		s.room = make([]T, listsAtOnce*capacity)
	}
	list := s.room[:0:capacity]
	s.room = s.room[capacity:]
	return list
}
