package sampleprof

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// A set holds each value once. The zero value is empty and ready to use.
type set[T cmp.Ordered] map[T]struct{}

func (s *set[T]) add(values ...T) {
	if *s == nil {
		*s = make(set[T], len(values))
	}
	for _, v := range values {
		(*s)[v] = struct{}{}
	}
}

func (s *set[T]) addAll(other set[T]) {
	for v := range other {
		s.add(v)
	}
}

func (s *set[T]) sorted() iter.Seq[T] { return slices.Values(slices.Sorted(maps.Keys(*s))) }
