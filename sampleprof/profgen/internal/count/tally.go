package count

import (
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A tally is what one worker, or all of them, have counted of one recording.
type tally struct {
	malformed uint64
	origins   Histogram[sampleOrigin] // has every other sample once
	outcomes  Histogram[outcome]      // has a sample once for each binary that it touches
	crossings Histogram[countedCrossing]

	counters map[countersKey]*matchCounters
	last     *matchCounters // which the next sample mostly needs too

	// namelessOffsets says that some frames were file offsets without file names.
	namelessOffsets bool
}

// entriesForRange is how many entries a branch stack needs to bound a range.
const entriesForRange = 2

// A sampleOrigin is where a sample was taken.
type sampleOrigin struct {
	event    *perf.Event
	file     *mmap.File // nil for no mapping
	branches int        // the entries of its branch stack, up to entriesForRange
	pid      mmap.PID
	excluded bool // by its pid
	// hasPeriod is false for the 1 that stands in where a recording gives none.
	hasPeriod bool
}

// An outcome is what became of a sample for one candidate. Which way of counting
// holds is known only at the end, so it has a reason for each.
type outcome struct {
	counters              *matchCounters
	takenIn               *mmap.File // as in the sample's origin
	byBranches, byAddress Reason
}

type countersKey struct {
	event     *perf.Event
	candidate *match.Candidate
}

func newTally() *tally {
	return &tally{
		origins:   make(Histogram[sampleOrigin]),
		outcomes:  make(Histogram[outcome]),
		crossings: make(Histogram[countedCrossing]),
		counters:  make(map[countersKey]*matchCounters),
	}
}

func (t *tally) countersFor(event *perf.Event, candidate *match.Candidate, config *Config) *matchCounters {
	key := countersKey{event, candidate}
	if t.last != nil && t.last.countersKey == key {
		return t.last
	}
	if t.counters[key] == nil {
		t.counters[key] = newMatchCounters(key, config)
	}
	t.last = t.counters[key]
	return t.last
}

// mergeTallies adds up the workers' tallies. Their counters are only linked, as
// most may turn out not to be needed.
func mergeTallies(tallies []*tally) *tally {
	all := newTally()
	for _, t := range tallies {
		all.malformed += t.malformed
		all.namelessOffsets = all.namelessOffsets || t.namelessOffsets
		all.origins.addAll(t.origins)
		all.crossings.addAll(t.crossings)
		for key, counters := range t.counters {
			if first := all.counters[key]; first != nil {
				first.others = append(first.others, counters)
			} else {
				all.counters[key] = counters
			}
		}
		for o, n := range t.outcomes {
			o.counters = all.counters[o.counters.countersKey]
			all.outcomes.add(o, n)
		}
	}
	return all
}
