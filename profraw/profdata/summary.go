package profdata

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/cutoff"
	"github.com/pgokit/pgokit/internal/sat"
)

// SummaryOptions adjust a summary. A nil pointer and the zero value give the one
// that an indexed file holds, from which compilers tell hot code from cold.
type SummaryOptions struct {
	_ [0]func()

	// ContextSensitive describes the functions for which
	// [Profile.IsContextSensitive] holds, instead of the others.
	ContextSensitive bool

	// Cutoffs are shares of the total count, in millionths. Empty means LLVM's
	// sixteen, from 1% to 99.9999%.
	Cutoffs []uint32
}

// A Summary is the distribution of a profile's counters. Functions that are
// marked [Hot] or [Warm] have none. It is plain data.
type Summary struct {
	_ [0]func()

	Functions, Counters int

	Total    uint64 // saturates
	MaxFirst uint64 // the largest first counter of a function: LLVM's "function count"
	MaxOther uint64 // the largest other counter

	Cutoffs []Cutoff // by rising share
}

// A Cutoff describes the hottest counters that together make up a share of the
// total. It is comparable.
type Cutoff struct {
	_ struct{}

	Share    uint32 // in millionths
	MinCount uint64 // of the coldest of these counters
	Counters int    // their number
}

// Summary describes p's counters.
func (p *Profile) Summary(opts *SummaryOptions) *Summary {
	opts = cmp.Or(opts, new(SummaryOptions))
	s := new(Summary)
	counts := make(cutoff.Histogram)
	for i := range p.Functions {
		fn := &p.Functions[i]
		if fn.hasPseudoCount() || p.IsContextSensitive(fn) != opts.ContextSensitive {
			continue
		}
		s.Functions++
		s.Counters += len(fn.Counters)
		for j, n := range fn.Counters {
			if n == 0 {
				continue
			}
			counts[n]++
			s.Total = sat.Add(s.Total, n)
			if j == 0 {
				s.MaxFirst = max(s.MaxFirst, n)
			} else {
				s.MaxOther = max(s.MaxOther, n)
			}
		}
	}
	shares := slices.Sorted(slices.Values(opts.Cutoffs))
	if len(shares) == 0 {
		shares = cutoff.DefaultShares()
	}
	for _, c := range counts.Cutoffs(shares) {
		s.Cutoffs = append(s.Cutoffs, Cutoff{Share: c.Share, MinCount: c.MinCount, Counters: c.NumCounts})
	}
	return s
}
