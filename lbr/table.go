package lbr

import (
	"iter"
	"math/bits"
)

// A table is a hash table keyed by two words, which are never both zero.
// Look-ups in it are nearly all of the work per sample, and in BenchmarkTable
// they are about three times as fast as those in a built-in map. The zero value
// is empty.
type table[V any] struct {
	slots []slot[V] // a power of two of them, at most two thirds in use
	used  int
}

type slot[V any] struct {
	a, b  uint64
	value V
}

func (s *slot[V]) empty() bool { return s.a|s.b == 0 }

func hash(a, b uint64) int {
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return int(hi ^ lo)
}

// at returns the value for a key, and whether it was just added as a zero.
// The pointer is good until the next call.
func (t *table[V]) at(a, b uint64) (v *V, added bool) {
	if v := t.find(a, b); v != nil {
		return v, false
	}
	return t.add(a, b), true
}

// find returns the value for a key, or nil.
func (t *table[V]) find(a, b uint64) *V {
	// This is written tightly enough to be inlined into the loop over a sample's branches.
	for i := hash(a, b); t.used > 0; i++ {
		s := &t.slots[i&(len(t.slots)-1)]
		if s.a|s.b == 0 {
			break
		}
		if s.a == a && s.b == b {
			return &s.value
		}
	}
	return nil
}

// add adds a key that is not there yet.
func (t *table[V]) add(a, b uint64) *V {
	t.used++
	if 3*t.used > 2*len(t.slots) { // more than two thirds full
		t.grow()
	}
	for i := hash(a, b); ; i++ {
		if s := &t.slots[i&(len(t.slots)-1)]; s.empty() {
			s.a, s.b = a, b
			return &s.value
		}
	}
}

func (t *table[V]) grow() {
	old := *t
	*t = table[V]{slots: make([]slot[V], max(64, 2*len(old.slots)))}
	clear(t.slots) // a fresh page that is read before it is written faults twice
	for s := range old.all() {
		*t.add(s.a, s.b) = s.value
	}
	t.used = old.used
}

// all yields the slots in use, in no particular order.
func (t *table[V]) all() iter.Seq[*slot[V]] {
	return func(yield func(*slot[V]) bool) {
		for i := range t.slots {
			if s := &t.slots[i]; !s.empty() && !yield(s) {
				return
			}
		}
	}
}

// reset empties the table and keeps its memory.
func (t *table[V]) reset() {
	clear(t.slots)
	t.used = 0
}
