package profgen

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
)

// weightBits is the size of a branch's weight in a compiler. Both ways of a branch
// that exceeds it would weigh the same.
const weightBits = 32

// maxHalvings leaves nothing of any count.
const maxHalvings = 64

// flatThatFits makes a flat profile, and halves the counts until a compiler can hold
// its lines, and at least so many times. It returns how often it did.
func flatThatFits(builder *build.Builder, counts *lbr.Context, least int) (_ *sampleprof.Profile, halvings int) {
	for halvings = least; ; {
		less := counts
		if halvings > 0 {
			less = halved(counts, halvings)
		}
		profile := builder.Flat(less)
		excess := excessBits(profile)
		if excess == 0 || halvings >= maxHalvings {
			return profile, halvings
		}
		halvings += excess
	}
}

// excessBits returns how many more bits than a compiler keeps the largest count of a profile has.
func excessBits(profile *sampleprof.Profile) int {
	summary := profile.Summary()
	return max(bits.Len64(max(summary.Max, summary.MaxHead))-weightBits, 0)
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

// noteOnPeak returns a note if a profile has counts that a compiler cannot keep. Those of
// branch stacks are not halved, so that profiles can be added up and equal llvm-profgen's.
func noteOnPeak(profile *sampleprof.Profile) []string {
	if profile.GCCRelease != 0 {
		return nil // GCC keeps 61 bits.
	}
	// No count comes near the limit unless the totals do, which is quicker to tell.
	var sum uint64
	for f := range profile.Functions() {
		sum = sat.Add(sum, sat.Add(f.Total, f.Head))
	}
	if sum < math.MaxUint32/2 || profile.PeakCount() <= math.MaxUint32 {
		return nil
	}
	return []string{"some counts need more than the 32 bits that compilers keep, so branches may look even; " +
		"scale the profile with Profile.Fit32Bits, or with profdata merge --sample --fit-32-bits"}
}
