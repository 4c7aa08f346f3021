package count

import (
	"math"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A Crossing is a branch from one part of a kernel to another. The counts of the second
// have it as one from outside, and those of the first not at all.
type Crossing struct {
	// Branch has each end as an address of its own binary.
	lbr.Branch
	Into *elfload.File
}

// A possibleCrossing holds if the candidate of its target does.
type possibleCrossing struct {
	lbr.Branch
	into *match.Candidate
}

// addCrossings counts the branches by which a sample leaves the current candidate for another.
func (w *worker) addCrossings(s *perf.Sample, c *matchCounters) {
	for i, b := range w.translated.branches {
		if b.From == lbr.External || b.To != lbr.External {
			continue
		}
		to := s.Branches[i].To
		for found := w.cache.Find(to); found != nil && found.Candidate != nil; found = found.Rival {
			if found.Candidate.Binary != c.candidate.Binary {
				crossing := possibleCrossing{lbr.Branch{From: b.From, To: to + found.Delta}, found.Candidate}
				w.tally.crossings.add(countedCrossing{c.countersKey, crossing}, s.Repeat)
			}
		}
	}
}

// A countedCrossing also has the event and the candidate that it leaves.
type countedCrossing struct {
	countersKey
	possibleCrossing
}

// assignCrossings gives each confirmed candidate the crossings from it to another.
func assignCrossings(t *tally, sum *summary, byBinary map[*match.Binary][]*judgedCandidate) {
	confirmed := make(map[*match.Candidate]*judgedCandidate)
	for _, candidates := range byBinary {
		for _, c := range candidates {
			if c.Status == match.Confirmed {
				confirmed[c.Candidate] = c
				c.crossings = make(Histogram[Crossing])
			}
		}
	}
	for counted, n := range t.crossings {
		from := confirmed[counted.candidate]
		if from != nil && confirmed[counted.into] != nil && sum.chosen.counts(counted.event) {
			from.crossings.add(Crossing{counted.Branch, counted.into.Binary.File}, n)
		}
	}
}

// addWeighted adds crossings, each multiplied by the weight of their recording.
func addWeighted(sum, more Histogram[Crossing], weight float64) {
	const most = 1 << 63
	for crossing, n := range more {
		sum.add(crossing, uint64(min(math.Round(float64(n)*weight), most)))
	}
}
