package gopgo

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// runtimeInterval is the CPU time that one sample of runtime/pprof stands for.
const runtimeInterval = 10 * time.Millisecond

// leastSamples is what a short recording weighs if it has as many, so that its calls
// can still be told apart in whole numbers.
const leastSamples = 100

// coldPart says that the compiler takes the lightest calls, up to one part in so many
// of all weight, to be cold.
const coldPart = 100

// runtimeSamples returns how many samples runtime/pprof would have taken in the time
// that some counts stand for, or 0 if that time is unknown.
func runtimeSamples(counts *lbr.Counts, opts *Options) float64 {
	sampling := counts.Sampling()
	nanoseconds := float64(sampling.CPUTime)
	if nanoseconds <= 0 {
		if !counts.AddressesOnly() || typeOfEvent(opts.Event).Unit != timeUnit {
			return 0
		}
		nanoseconds = float64(totalWeight(counts))
	}
	least := min(cmp.Or(sampling.Samples, leastSamples), leastSamples)
	return max(nanoseconds/float64(runtimeInterval), float64(least))
}

// totalWeight returns that of all sampled addresses.
func totalWeight(counts *lbr.Counts) uint64 {
	var sum uint64
	for _, n := range counts.Total().Ranges() {
		sum = sat.Add(sum, n)
	}
	return sum
}

// raiseToShares gives each call at least its share of a weight, by how often it was
// made. Time alone hides the calls that are cheap and frequent, which gain most from
// inlining. But it still counts, since the compiler also aligns the loops of any
// function that a hot call leads to.
func (g callGraph) raiseToShares(made callGraph, weight uint64) {
	total := made.total()
	for c, n := range made {
		if share := sat.Scale(weight, n, total); share > g[c] {
			g[c] = share
		}
	}
}

// scale turns the weights into numbers of samples, given how many of those a full
// weight is. No hot call is rounded away, but the others may be.
func (g callGraph) scale(fullWeight uint64, samples float64) {
	leastHot := g.leastHotWeight()
	for c, n := range g {
		g[c] = uint64(math.Round(float64(n) * samples / float64(fullWeight)))
		switch {
		case g[c] > 0:
		case n >= leastHot:
			g[c] = 1
		default:
			delete(g, c)
		}
	}
}

// leastHotWeight returns the weight of the lightest call that is hot.
func (g callGraph) leastHotWeight() uint64 {
	coldLeft := g.total() / coldPart
	for _, n := range slices.Sorted(maps.Values(g)) {
		if n > coldLeft {
			return n
		}
		coldLeft -= n
	}
	return 0
}
