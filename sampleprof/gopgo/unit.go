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
func totalWeight(counts *lbr.Counts) uint64 { return sat.Sum(counts.Total().Ranges()) }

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
// weight is. Rounding keeps what the compiler decides by: no hot call is rounded away,
// and the usual target of a call stays ahead of the others.
func (g callGraph) scale(fullWeight uint64, samples float64) {
	leastHot := g.leastHotWeight()
	rounded := func(n uint64) uint64 {
		scaled := uint64(math.Round(float64(n) * samples / float64(fullWeight)))
		if n > 0 && n >= leastHot {
			return max(scaled, 1)
		}
		return scaled
	}
	// The two heaviest calls from each line, of which the second may be 0.
	type leaders struct{ first, second uint64 }
	byLine := make(map[call]leaders)
	lineOf := func(c call) call { return call{caller: c.caller, line: c.line} }
	for c, n := range g {
		l := byLine[lineOf(c)]
		byLine[lineOf(c)] = leaders{max(l.first, n), max(l.second, min(l.first, n))}
	}
	for c, n := range g {
		g[c] = rounded(n)
		if l := byLine[lineOf(c)]; n > l.second && g[c] > 0 && g[c] == rounded(l.second) {
			g[c]++
		}
		if g[c] == 0 {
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
