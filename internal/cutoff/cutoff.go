// Package cutoff computes the cutoffs of a profile's summary, by which a compiler
// tells hot code from cold. Sample and instrumentation profiles have the same.
//
// A cutoff answers one question: how far down from the hottest count must one go
// to cover a given share of the total? For the counts 60, 20, 10 and 10, a share
// of 50% takes one count, of at least 60, and a share of 90% takes four, of at
// least 10. Equal counts are taken together.
package cutoff

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// Shares are in millionths of the total.
const (
	Scale = 1_000_000 // the whole
	Hot   = 990_000   // a count within this share is hot
	Cold  = 999_999   // a count that this share can do without is cold
)

// DefaultShares returns the 16 shares that LLVM keeps in a file, rising.
func DefaultShares() []uint32 {
	return []uint32{
		10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000,
		900_000, 950_000, Hot, 999_000, 999_900, 999_990, Cold,
	}
}

// A Cutoff describes the hottest counts that together make up a share of the total.
type Cutoff struct {
	Share     uint32
	MinCount  uint64 // the coldest of these counts, or 0 if the share needs none
	NumCounts int
}

// A Histogram says how often each count occurs.
type Histogram map[uint64]int

// Cutoffs returns a cutoff for each of the shares, which must be rising. A share
// above [Scale] covers the whole. Sums saturate.
func (h Histogram) Cutoffs(shares []uint32) []Cutoff {
	hottestFirst := slices.Sorted(maps.Keys(h))
	slices.Reverse(hottestFirst)
	var total uint64
	for _, count := range hottestFirst {
		total = sat.Add(total, h.sumOf(count))
	}

	cutoffs := make([]Cutoff, 0, len(shares))
	var c Cutoff
	var covered uint64
	for _, share := range shares {
		goal := shareOf(total, share)
		for covered < goal {
			count := hottestFirst[0]
			hottestFirst = hottestFirst[1:]
			covered = sat.Add(covered, h.sumOf(count))
			c.MinCount = count
			c.NumCounts += h[count]
		}
		c.Share = share
		cutoffs = append(cutoffs, c)
	}
	return cutoffs
}

// sumOf adds up all occurrences of a count.
func (h Histogram) sumOf(count uint64) uint64 { return sat.Mul(count, uint64(h[count])) }

// shareOf returns a share of total, rounded down.
func shareOf(total uint64, share uint32) uint64 {
	return sat.Scale(total, uint64(min(share, Scale)), Scale)
}
