package lbr

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
)

// Scale multiplies the counts and their CPU time by a factor, which must be positive
// and finite. So one recording can weigh more than another, or old counts less than new.
//
// What rounding takes from one count it gives to the next, so that many small counts
// keep their sum. A count that becomes 0 is removed. The number of samples stays, as
// it tells how far the counts can be trusted.
func (c *Counts) Scale(factor float64) error {
	if !(factor > 0) || math.IsInf(factor, 1) {
		return fmt.Errorf("cannot scale counts by %v: the factor must be positive and finite", factor)
	}
	if factor == 1 {
		return nil
	}
	var byKind [numKinds]scaler
	for _, x := range c.contextsAndDetails() {
		var scaled itemCounts
		for _, e := range x.items.all() {
			if n, isLeft := byKind[e.kind].scaleCount(e.count, factor); isLeft {
				scaled.add(e.item, n)
			}
		}
		x.items = scaled
	}
	isEmpty := func(x *Context) bool { return x.items.isEmpty() }
	c.contexts = newContextSet(slices.DeleteFunc(slices.Clone(c.contexts.list), isEmpty))
	if c.folding != nil {
		var pairs scaler
		for _, pair := range slices.SortedFunc(maps.Keys(c.folding.pairs), compareBranches) {
			n, isLeft := pairs.scaleCount(c.folding.pairs[pair], factor)
			c.folding.pairs[pair] = n
			if !isLeft {
				delete(c.folding.pairs, pair)
			}
		}
	}
	nanoseconds := new(scaler).scale(uint64(max(c.sampling.CPUTime, 0)), factor)
	c.sampling.CPUTime = sat.Duration(nanoseconds, time.Nanosecond)
	return nil
}

func compareBranches(p, q Branch) int {
	return cmp.Or(cmp.Compare(p.From, q.From), cmp.Compare(p.To, q.To))
}

// A scaler scales one count after another, and carries each error of rounding to the next.
type scaler struct{ carry float64 }

// scaleCount also reports whether the count is left. One that was 0 before is.
func (s *scaler) scaleCount(n uint64, factor float64) (scaled uint64, isLeft bool) {
	if n == 0 {
		return 0, true
	}
	scaled = s.scale(n, factor)
	return scaled, scaled > 0
}

func (s *scaler) scale(n uint64, factor float64) uint64 {
	// The conversion keeps a compiler from fusing the two operations on some machines.
	exact := float64(float64(n)*factor) + s.carry
	if exact >= math.MaxUint64 {
		return math.MaxUint64
	}
	rounded := max(math.Round(exact), 0)
	s.carry = exact - rounded
	return uint64(rounded)
}
