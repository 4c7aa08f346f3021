package count

import (
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

const (
	// minRangesToJudge is the number of ranges below which nothing is concluded.
	minRangesToJudge = 100
	// badRangeTolerance is how many ranges may be bad, as one part in so many.
	badRangeTolerance = 4
)

// checkUnfiltered gives an error to each binary whose branch stacks lack so many
// branches that they must have been filtered, where the recording does not say. The
// ranges that seem possible would be wrong too.
//
// There are two signs: many ranges that cannot have run, and no jumps at all. One
// small library may well run without a jump, so a jump in any binary clears them all
// of the second.
func checkUnfiltered(recording string, byBinary map[*match.Binary][]*judgedCandidate) {
	var confirmed []*judgedCandidate
	hasJumps := false
	for _, candidates := range byBinary {
		for _, c := range candidates {
			if c.Status == match.Confirmed {
				confirmed = append(confirmed, c)
				hasJumps = hasJumps || c.stats.Jumps > 0
			}
		}
	}
	for _, c := range confirmed {
		bad := c.stats.BadRanges
		if !hasJumps && c.stats.Ranges == 0 {
			// Stacks that hold nothing but repeated calls were filtered, not doubled.
			bad = max(bad, c.stats.Repeated)
		}
		all := sat.Add(c.stats.Ranges, bad)
		if all < minRangesToJudge {
			continue
		}
		manyBadRanges := bad >= all/badRangeTolerance
		lacksJumps := !hasJumps && passesJumps(c)
		if manyBadRanges || lacksJumps {
			c.err = fmt.Errorf("%w: %s has %d jumps among %d branches, and %.1f%% of its ranges cannot have run, "+
				"so it seems to be filtered; state the filter, as in ReadOptions.BranchFilter=any_call, "+
				"or ReadOptions.BranchFilter=any if there was none",
				ErrNoBranches, recording, c.stats.Jumps, c.stats.Sources, 100*float64(bad)/float64(all))
		}
	}
}

// passesJumps reports whether any of a candidate's ranges runs past a jump. Ranges
// of straight-line code are right whatever the filter was.
func passesJumps(c *judgedCandidate) bool {
	for _, counts := range c.counts {
		for r := range counts.Total().Ranges() {
			for inst := range c.Binary.File.Insts(r.Start, r.End) {
				if inst.Kind != elfload.Plain {
					return true
				}
			}
		}
	}
	return false
}
