package count

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A Reason says why a sample gave a binary nothing. The values are those of
// profgen's type of this name, which describes them.
type Reason uint8

// The reasons.
const (
	used Reason = iota // it did give something
	OtherBinary
	OtherBuild
	Mismatch
	NoMapping
	OtherProcess
	OtherEvent
	NoBranches
	BadRanges
	BadAddress
	InStub
	InPrologue
	NoDebugInfo
	Malformed
	InGuest
	BadEntries
	Unplaced

	// ranElsewhere is for a sample that has an address of the binary, such as a
	// caller, though nothing in it ran there. Where it was taken gives its reason.
	ranElsewhere Reason = 255
)

// A Histogram counts samples by some property. It has no entries of 0.
type Histogram[K comparable] map[K]uint64

func (h Histogram[K]) add(key K, n uint64) {
	if n > 0 {
		h[key] = sat.Add(h[key], n)
	}
}

// A streak is the latest counts for a Histogram, for as long as they have one key. One
// sample is mostly like the last, so this saves nearly all look-ups.
type streak[K comparable] struct {
	key K
	n   uint64
}

func (s *streak[K]) add(h Histogram[K], key K, n uint64) {
	if key != s.key {
		s.end(h)
		s.key = key
	}
	s.n = sat.Add(s.n, n)
}

// end moves the counts to the histogram.
func (s *streak[K]) end(h Histogram[K]) {
	h.add(s.key, s.n)
	s.n = 0
}

func (h Histogram[K]) addAll(other Histogram[K]) {
	for key, n := range other {
		h.add(key, n)
	}
}

func (h Histogram[K]) subtract(key K, n uint64) {
	if n < h[key] {
		h[key] -= n
	} else {
		delete(h, key)
	}
}

// Ranked returns the keys with the most samples first, and equal ones by tie.
func (h Histogram[K]) Ranked(tie func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(h), func(a, b K) int { return cmp.Or(cmp.Compare(h[b], h[a]), tie(a, b)) })
}

// trueFirst orders booleans.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
