package count

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A summary is what one recording means to every binary alike. It has no counts,
// and never changes. Each sample is either skipped or in byFile.
type summary struct {
	name       string
	history    *match.History
	chosen     eventChoice
	periodUnit time.Duration // as in the Recording

	// skipped are the samples that count for no binary.
	skipped Histogram[Reason]
	// byFile are the others, by where they were taken. The key is nil for no mapping.
	byFile Histogram[*mmap.File]

	// textWithoutForks says that a child process would have no mappings.
	textWithoutForks bool
}

// summarize chooses the event of a recording. If the run is for any binary, it
// refuses a hardware trace whose side samples would be all that is counted.
func summarize(read *reading, config *Config, forBinaries bool) (*summary, error) {
	chosen, err := chooseEvent(read, config)
	if err != nil {
		return nil, err
	}
	if err := read.info.TraceErr(); err != nil && forBinaries && !chosen.hasRanges && config.Event == "" {
		return nil, fmt.Errorf("%s: %w", read.name, err)
	}
	sum := &summary{
		name:             read.name,
		history:          read.history,
		chosen:           chosen,
		skipped:          make(Histogram[Reason]),
		byFile:           make(Histogram[*mmap.File]),
		textWithoutForks: read.info.Format == perf.Text && !read.tasks.hasForks,
	}
	sum.skipped.add(Malformed, read.tally.malformed)
	sum.skipped.add(InGuest, read.info.GuestSamples)
	for origin, n := range read.tally.origins {
		switch {
		case origin.excluded:
			sum.skipped.add(OtherProcess, n)
		case origin.event != chosen.event:
			sum.skipped.add(OtherEvent, n)
		default:
			sum.byFile.add(origin.file, n)
		}
	}
	return sum, nil
}

// A judgedCandidate is a candidate that was not rejected, with its samples of the
// chosen event.
type judgedCandidate struct {
	*match.Candidate
	match.Judgement

	samples Histogram[finalOutcome]
	used    uint64
	stats   lbr.Stats
	counts  []*lbr.Counts // of each worker; none unless it is confirmed
	// sampling is how much recording lies behind the counts.
	sampling lbr.Sampling
	err      error // why its binary must get no profile, or nil
}

// A finalOutcome is an [outcome] under the chosen way of counting.
type finalOutcome struct {
	takenIn *mmap.File
	reason  Reason
}

// judgeCandidates returns each binary's candidates that were not rejected, in a
// fixed order.
func judgeCandidates(read *reading, sum *summary, config *Config) map[*match.Binary][]*judgedCandidate {
	outcomes := finalOutcomes(read.tally, sum.chosen)
	inOrder := slices.SortedFunc(maps.Keys(outcomes), func(a, b *matchCounters) int {
		return cmp.Or(
			match.CompareFiles(a.candidate.File, b.candidate.File),
			cmp.Compare(a.candidate.Ground, b.candidate.Ground),
		)
	})
	byBinary := make(map[*match.Binary][]*judgedCandidate)
	for _, counters := range inOrder {
		c := judge(counters, outcomes[counters], sum, config)
		if c.Status != match.Rejected {
			byBinary[c.Binary] = append(byBinary[c.Binary], c)
		}
	}
	if sum.chosen.hasRanges && sum.chosen.event.BranchFilter == 0 && !config.AllowMismatch {
		checkUnfiltered(read.name, byBinary)
	}
	return byBinary
}

func finalOutcomes(t *tally, chosen eventChoice) map[*matchCounters]Histogram[finalOutcome] {
	outcomes := make(map[*matchCounters]Histogram[finalOutcome])
	for o, n := range t.outcomes {
		if o.counters.event != chosen.event {
			continue
		}
		if outcomes[o.counters] == nil {
			outcomes[o.counters] = make(Histogram[finalOutcome])
		}
		reason := o.byAddress
		if chosen.hasRanges {
			reason = o.byBranches
		}
		outcomes[o.counters].add(finalOutcome{o.takenIn, reason}, n)
	}
	return outcomes
}

func judge(counters *matchCounters, samples Histogram[finalOutcome], sum *summary, config *Config) *judgedCandidate {
	reasons := make(Histogram[Reason])
	for f, n := range samples {
		reasons.add(f.reason, n)
	}
	c := &judgedCandidate{Candidate: counters.candidate, samples: samples, used: reasons[used], stats: counters.stats()}
	evidence := match.Evidence{
		Sources:        c.stats.Sources,
		FalseSources:   c.stats.FalseSources,
		Addresses:      sat.Add(reasons[BadAddress], sat.Add(reasons[used], reasons[NoDebugInfo])),
		FalseAddresses: reasons[BadAddress],
	}
	c.Judgement = sum.history.Judge(c.Candidate, evidence, sum.name, config.AllowMismatch)
	isCounted := sum.chosen.hasRanges || !config.RequireBranches
	if c.Status == match.Confirmed && isCounted {
		byAddress := !sum.chosen.hasRanges
		c.counts = counters.take(byAddress)
		c.sampling.Samples = c.used
		if byAddress {
			// Samples without debug information are in the counts, though no profile will have them.
			c.sampling.Samples = sat.Add(c.used, reasons[NoDebugInfo])
		}
		c.sampling.CPUTime = sum.cpuTime(c.sampling.Samples, counters.periods(byAddress))
	}
	return c
}
