package dwarf

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// An overlayer flattens intervals that nest. It keeps its buffers from one run to the next.
type overlayer[T any] struct {
	bounds []uint64
	parts  []part // by the bound at which they start
	used   bitSet // the bounds at which a part starts
	shown  []interval[T]
}

// A part is a piece of an interval, which runs to the bound numbered end.
type part struct{ end, interval int32 }

// run lays each interval over the earlier ones, and returns what shows,
// sorted for [find]. An interval splits the one in which it starts, as an inlined
// call does its caller. It leaves alone those that start inside it, which only
// happens in faulty debug information; llvm-symbolizer does the same.
func (o *overlayer[T]) run(intervals []interval[T]) []interval[T] {
	bounds := o.bounds[:0]
	for _, c := range intervals {
		bounds = append(bounds, c.Start, c.End)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	parts := zeroed(o.parts, len(bounds))
	used := zeroed(o.used, len(bounds)/64+1)
	for i, c := range intervals {
		start, _ := slices.BinarySearch(bounds, c.Start)
		end, _ := slices.BinarySearch(bounds, c.End)
		if under := used.last(start); under >= 0 && start < int(parts[under].end) {
			if end < int(parts[under].end) {
				parts[end] = parts[under]
				used.add(end)
			}
			parts[under].end = int32(start)
		}
		parts[start] = part{int32(end), int32(i)}
		used.add(start)
	}
	shown := o.shown[:0]
	for i, p := range parts {
		if p.end > 0 {
			span := source.Span{Start: bounds[i], End: bounds[p.end]}
			shown = append(shown, interval[T]{span, intervals[p.interval].value})
		}
	}
	*o = overlayer[T]{bounds, parts, used, shown}
	return slices.Clone(shown)
}

// zeroed returns n zeros, in the memory of s if they fit.
func zeroed[S ~[]E, E any](s S, n int) S { return append(s[:0], make(S, n)...) }

type bitSet []uint64

func (s bitSet) add(i int) { s[i/64] |= 1 << (i % 64) }

// last returns the greatest member up to i, or -1.
func (s bitSet) last(i int) int {
	w := i / 64
	word := s[w] & (2<<(i%64) - 1)
	for word == 0 && w > 0 {
		w--
		word = s[w]
	}
	return w*64 + bits.Len64(word) - 1
}
