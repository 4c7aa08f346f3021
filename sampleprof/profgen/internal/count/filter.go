package count

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

const (
	// minRangesToJudge is the number of ranges below which nothing is concluded.
	minRangesToJudge = 100
	// badRangeTolerance is how many ranges may be bad, as one part in so many.
	badRangeTolerance = 4
)

// checkUnfiltered refuses branch stacks that lack so many branches that they must
// have been filtered, where the recording does not say. The ranges that seem
// possible would be wrong too.
//
// A filter applies to a whole recording, so this looks at all binaries together.
// One small library may well run without a single jump.
func checkUnfiltered(recording string, confirmed []*judgedCandidate) error {
	var stats lbr.Stats
	for _, c := range confirmed {
		addStats(&stats, c.stats)
	}
	all := sat.Add(stats.Ranges, stats.BadRanges)
	if all < minRangesToJudge {
		return nil
	}
	manyBadRanges := stats.BadRanges >= all/badRangeTolerance
	lacksJumps := stats.Jumps == 0 && slices.ContainsFunc(confirmed, passesJumps)
	if !manyBadRanges && !lacksJumps {
		return nil
	}
	return fmt.Errorf("%w: %s has %d jumps among %d branches, and %.1f%% of its ranges cannot have run, "+
		"so it seems to be filtered; state the filter, as in ReadOptions.BranchFilter=any_call, "+
		"or ReadOptions.BranchFilter=any if there was none",
		ErrNoBranches, recording, stats.Jumps, stats.Sources, 100*float64(stats.BadRanges)/float64(all))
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
