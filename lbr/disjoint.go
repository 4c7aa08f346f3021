package lbr

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Disjoint cuts overlapping ranges into pieces that do not overlap, and yields
// each with the sum of the counts that cover it, by address: that is how often
// every instruction that begins in the piece ran. The ends of a piece need not
// be those of instructions. Ranges with a count of 0 yield pieces too.
func Disjoint(ranges iter.Seq2[Range, uint64]) iter.Seq2[Range, uint64] {
	type bound struct{ addr, count uint64 }
	byAddr := func(a, b bound) int { return cmp.Compare(a.addr, b.addr) }
	return func(yield func(Range, uint64) bool) {
		var starts, ends []bound
		for r, n := range ranges {
			if r.Start <= r.End {
				starts = append(starts, bound{r.Start, n})
				ends = append(ends, bound{r.End, n})
			}
		}
		slices.SortFunc(starts, byAddr)
		slices.SortFunc(ends, byAddr)

		var sum wideSum
		var from uint64
		for len(ends) > 0 {
			if len(starts) == len(ends) { // no range is open
				from = starts[0].addr
			}
			for ; len(starts) > 0 && starts[0].addr == from; starts = starts[1:] {
				sum.add(starts[0].count)
			}
			to := ends[0].addr
			if len(starts) > 0 {
				to = min(to, starts[0].addr-1)
			}
			if !yield(Range{from, to}, sum.saturated()) {
				return
			}
			for ; len(ends) > 0 && ends[0].addr == to; ends = ends[1:] {
				sum.sub(ends[0].count)
			}
			from = to + 1
		}
	}
}

// A wideSum cannot overflow, so what was added can be taken out again.
type wideSum struct{ hi, lo uint64 }

func (s *wideSum) add(n uint64) {
	lo, carry := bits.Add64(s.lo, n, 0)
	s.hi, s.lo = s.hi+carry, lo
}

func (s *wideSum) sub(n uint64) {
	lo, borrow := bits.Sub64(s.lo, n, 0)
	s.hi, s.lo = s.hi-borrow, lo
}

func (s *wideSum) saturated() uint64 {
	if s.hi > 0 {
		return math.MaxUint64
	}
	return s.lo
}
