package dwarf

import (
	"container/heap"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// An overlayer keeps its buffers from one run to the next.
type overlayer[T any] struct {
	bounds []uint64
	parts  []part // by the bound at which they start
	used   bitSet // the bounds at which a part starts
	shown  []claim[T]
}

// A part is a piece of a claim, which runs to the bound numbered end.
type part struct{ end, claim int32 }

// run lays each claim over the earlier ones, and returns what shows,
// sorted for [find]. A claim splits the one in which it starts, as an inlined
// call does its caller. It leaves alone those that start inside it, which only
// happens in faulty debug information; llvm-symbolizer does the same.
func (o *overlayer[T]) run(claims []claim[T]) []claim[T] {
	bounds := o.bounds[:0]
	for _, c := range claims {
		bounds = append(bounds, c.Start, c.End)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	parts, used := zeroed(o.parts, len(bounds)), zeroed(o.used, len(bounds)/64+1)
	for i, c := range claims {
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
			shown = append(shown, claim[T]{source.Span{Start: bounds[i], End: bounds[p.end]}, claims[p.claim].owner})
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

// disjoin returns sorted claims that give each address to the first of the
// units that claim it. Several do where a linker kept one copy of a function.
func disjoin(claims []claim[*codeUnit]) []claim[*codeUnit] {
	sortClaims(claims)
	var open unitHeap
	var at uint64
	result := make([]claim[*codeUnit], 0, len(claims))
	for len(claims) > 0 || len(open) > 0 {
		if len(open) == 0 {
			at = claims[0].Start
		}
		for ; len(claims) > 0 && claims[0].Start <= at; claims = claims[1:] {
			heap.Push(&open, &claims[0])
		}
		c := *open[0]
		if c.Start = at; len(claims) > 0 {
			c.End = min(c.End, claims[0].Start)
		}
		result, at = append(result, c), c.End
		for len(open) > 0 && open[0].End <= at {
			heap.Pop(&open)
		}
	}
	return result
}

// A unitHeap has on top the claim of the unit that is first in its section.
type unitHeap []*claim[*codeUnit]

func (h *unitHeap) Len() int           { return len(*h) }
func (h *unitHeap) Less(i, j int) bool { return (*h)[i].owner.offset < (*h)[j].owner.offset }
func (h *unitHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *unitHeap) Push(c any)         { *h = append(*h, c.(*claim[*codeUnit])) }

func (h *unitHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
