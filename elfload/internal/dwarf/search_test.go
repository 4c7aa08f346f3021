package dwarf

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// BenchmarkSearch shows why the searches that are made for each address, here
// and in the rest of elfload, use sort.Search. The compiler inlines it together
// with its predicate, but not slices.BinarySearchFunc.
func BenchmarkSearch(b *testing.B) {
	const count, size = 1000, 16
	var intervals []interval[int]
	var queries []uint64
	r := rand.New(rand.NewPCG(1, 2))
	for i := range uint64(count) {
		intervals = append(intervals, interval[int]{Span: source.Span{Start: i * size, End: (i + 1) * size}})
		queries = append(queries, r.Uint64N(count*size))
	}
	b.Run("sort.Search", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			find(intervals, queries[i%count])
		}
	})
	b.Run("slices.BinarySearchFunc", func(b *testing.B) {
		byEnd := func(in interval[int], end uint64) int { return cmp.Compare(in.End, end) }
		for i := 0; b.Loop(); i++ {
			_, _ = slices.BinarySearchFunc(intervals, queries[i%count]+1, byEnd)
		}
	})
}
