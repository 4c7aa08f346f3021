package dwarf

import (
	"cmp"
	"container/heap"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// An interval gives a value to a span of addresses.
type interval[T any] struct {
	source.Span
	value T
}

func sortIntervals[T any](intervals []interval[T]) {
	slices.SortStableFunc(intervals, func(a, b interval[T]) int { return cmp.Compare(a.Start, b.Start) })
}

// find returns the value of the last of the sorted intervals that starts at or
// before vaddr, if that one reaches it. BenchmarkSearch says why it uses package sort.
func find[T any](intervals []interval[T], vaddr uint64) (value T, ok bool) {
	i := sort.Search(len(intervals), func(i int) bool { return intervals[i].Start > vaddr })
	if i == 0 || vaddr >= intervals[i-1].End {
		return value, false
	}
	return intervals[i-1].value, true
}

// disjoin returns sorted intervals that give each address to the first of the
// units that cover it. Several do where a linker kept one copy of a function.
func disjoin(intervals []interval[*codeUnit]) []interval[*codeUnit] {
	sortIntervals(intervals)
	var open unitHeap
	var at uint64
	result := make([]interval[*codeUnit], 0, len(intervals))
	for len(intervals) > 0 || len(open) > 0 {
		if len(open) == 0 {
			at = intervals[0].Start
		}
		for ; len(intervals) > 0 && intervals[0].Start <= at; intervals = intervals[1:] {
			heap.Push(&open, &intervals[0])
		}
		// The first open unit has the addresses up to its end, or until another opens.
		part := *open[0]
		part.Start = at
		if len(intervals) > 0 {
			part.End = min(part.End, intervals[0].Start)
		}
		result = append(result, part)
		at = part.End
		for len(open) > 0 && open[0].End <= at {
			heap.Pop(&open)
		}
	}
	return result
}

// A unitHeap has on top the interval of the unit that is first in its section.
type unitHeap []*interval[*codeUnit]

func (h *unitHeap) Len() int           { return len(*h) }
func (h *unitHeap) Less(i, j int) bool { return (*h)[i].value.offset < (*h)[j].value.offset }
func (h *unitHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *unitHeap) Push(c any)         { *h = append(*h, c.(*interval[*codeUnit])) }

func (h *unitHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
