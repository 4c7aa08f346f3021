package profgen

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
)

// weightBits is the size of a branch's weight in a compiler. Both ways of a branch
// that exceeds it would weigh the same.
const weightBits = 32

// flatThatFits makes a flat profile, and halves the counts until a compiler can hold
// its lines. It returns how often it had to.
func flatThatFits(builder *build.Builder, counts *lbr.Context) (profile *sampleprof.Profile, halvings int) {
	profile = builder.Flat(counts)
	for {
		summary := profile.Summary()
		excess := bits.Len64(max(summary.Max, summary.MaxHead)) - weightBits
		if excess <= 0 || halvings >= 64 {
			return profile, halvings
		}
		halvings += excess
		profile = builder.Flat(halved(counts, halvings))
	}
}

// halved returns counts that are halved some times. What ran keeps a count.
func halved(counts *lbr.Context, times int) *lbr.Context {
	var less lbr.Counts
	for r, n := range counts.Ranges() {
		less.AddRange(nil, r, max(n>>times, 1))
	}
	for b, n := range counts.Branches() {
		less.AddBranch(nil, b, max(n>>times, 1))
	}
	return less.Total()
}
