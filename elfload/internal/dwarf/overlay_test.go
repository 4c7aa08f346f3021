package dwarf

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

const space = 300

func randomSpan(r *rand.Rand, in source.Span) source.Span {
	start := in.Start + r.Uint64N(in.End-in.Start)
	return source.Span{Start: start, End: start + 1 + r.Uint64N(in.End-start)}
}

// Where intervals nest, each address belongs to the innermost.
func TestOverlay(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var o overlayer[int]
	for range 200 {
		var intervals []interval[int]
		var want [space]int
		var nest func(in source.Span, depth int)
		nest = func(in source.Span, depth int) {
			for in.Start < in.End && depth < 5 {
				s := randomSpan(r, in)
				intervals = append(intervals, interval[int]{s, len(intervals) + 1})
				for vaddr := s.Start; vaddr < s.End; vaddr++ {
					want[vaddr] = len(intervals)
				}
				nest(s, depth+1)
				in.Start = s.End
			}
		}
		nest(source.Span{End: space}, 0)
		shown := o.run(intervals)
		for vaddr, want := range want {
			if got, _ := find(shown, uint64(vaddr)); got != want {
				t.Fatalf("%v: address %d is of interval %d, want %d", intervals, vaddr, got, want)
			}
		}
	}
}

// However units overlap, each address belongs to the first.
func TestDisjoin(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var intervals []interval[*codeUnit]
		for offset := range r.Uint64N(10) {
			intervals = append(intervals, interval[*codeUnit]{
				randomSpan(r, source.Span{End: space}), &codeUnit{offset: offset},
			})
		}
		disjoint := disjoin(slices.Clone(intervals))
		for vaddr := range uint64(space) {
			var want *codeUnit
			if i := slices.IndexFunc(intervals, func(c interval[*codeUnit]) bool { return c.Contains(vaddr) }); i >= 0 {
				want = intervals[i].value
			}
			if got, _ := find(disjoint, vaddr); got != want {
				t.Fatalf("%v: address %d is of the wrong unit", intervals, vaddr)
			}
		}
	}
}
