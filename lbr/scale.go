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
		for _, it := range slices.SortedFunc(maps.Keys(x.items), compareItems) {
			scaleEntry(&byKind[it.kind], x.items, it, factor)
		}
	}
	maps.DeleteFunc(c.contexts, func(_ string, x *Context) bool { return len(x.items) == 0 })
	if c.folding != nil {
		var pairs scaler
		for _, pair := range slices.SortedFunc(maps.Keys(c.folding.pairs), compareBranches) {
			scaleEntry(&pairs, c.folding.pairs, pair, factor)
		}
	}
	nanoseconds := new(scaler).scale(uint64(max(c.sampling.CPUTime, 0)), factor)
	c.sampling.CPUTime = sat.Duration(nanoseconds, time.Nanosecond)
	return nil
}

// scaleEntry scales one count of a table, and removes it if nothing of it is left.
func scaleEntry[K item | Branch](s *scaler, table map[K]uint64, key K, factor float64) {
	if table[key] == 0 {
		return
	}
	table[key] = s.scale(table[key], factor)
	if table[key] == 0 {
		delete(table, key)
	}
}

func compareBranches(p, q Branch) int {
	return cmp.Or(cmp.Compare(p.From, q.From), cmp.Compare(p.To, q.To))
}

func compareItems(p, q item) int {
	return cmp.Or(cmp.Compare(p.kind, q.kind), cmp.Compare(p.a, q.a), cmp.Compare(p.b, q.b))
}

// A scaler scales one count after another, and carries each error of rounding to the next.
type scaler struct{ carry float64 }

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
