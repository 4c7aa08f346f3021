package count

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A judgedCandidate is a candidate with its samples of the chosen events.
type judgedCandidate struct {
	match.Case

	events  []eventSamples // in the order of the choice
	samples Histogram[finalOutcome]
	used    uint64
	stats   lbr.Stats
	// wrongPath is as in its counters.
	wrongPath uint64
	counts    []*lbr.Counts // of each event and worker; none unless it is confirmed
	crossings Histogram[Crossing]
	// sampling is how much recording lies behind the counts.
	sampling lbr.Sampling
	err      error // why its binary must get no profile, or nil
}

// eventSamples are a candidate's samples of one event.
type eventSamples struct {
	*matchCounters
	reasons Histogram[Reason]
}

// A finalOutcome is an [outcome] under the chosen way of counting.
type finalOutcome struct {
	takenIn *mmap.File
	reason  Reason
}

// judgeCandidates returns each binary's candidates that were not rejected, in a
// fixed order.
func judgeCandidates(read *reading, sum *summary, config *Config) map[*match.Binary][]*judgedCandidate {
	judge := match.Judge{History: sum.history, Recording: sum.name, AllowMismatch: config.AllowMismatch}
	isCounted := sum.chosen.hasRanges() || !config.RequireBranches
	byBinary := gatherCandidates(read.tally, sum.chosen)
	for binary, candidates := range byBinary {
		var cases []*match.Case
		for _, c := range candidates {
			cases = append(cases, &c.Case)
		}
		judge.Decide(cases)
		for _, c := range candidates {
			if c.Status == match.Confirmed && isCounted {
				c.takeCounts(sum)
			}
		}
		isRejected := func(c *judgedCandidate) bool { return c.Status == match.Rejected }
		byBinary[binary] = slices.DeleteFunc(candidates, isRejected)
	}
	if sum.chosen.hasRanges() && config.OneProfile {
		assignCrossings(read.tally, sum, byBinary)
	}
	if sum.chosen.hasRanges() && !sum.chosen.statesFilter() && !config.AllowMismatch {
		checkUnfiltered(read.name, byBinary)
	}
	return byBinary
}

// gatherCandidates returns each binary's candidates with their evidence, yet to be judged.
func gatherCandidates(t *tally, chosen eventChoice) map[*match.Binary][]*judgedCandidate {
	outcomes := finalOutcomes(t, chosen)
	placeOfEvent := func(c *matchCounters) int {
		return slices.IndexFunc(chosen, func(e sampledEvent) bool { return e.Event == c.event })
	}
	inOrder := slices.SortedFunc(maps.Keys(outcomes), func(a, b *matchCounters) int {
		return cmp.Or(match.CompareCandidates(a.candidate, b.candidate), placeOfEvent(a)-placeOfEvent(b))
	})
	byBinary := make(map[*match.Binary][]*judgedCandidate)
	byCandidate := make(map[*match.Candidate]*judgedCandidate)
	for _, counters := range inOrder {
		c := byCandidate[counters.candidate]
		if c == nil {
			c = &judgedCandidate{samples: make(Histogram[finalOutcome])}
			c.Candidate = counters.candidate
			byCandidate[c.Candidate] = c
			byBinary[c.Binary] = append(byBinary[c.Binary], c)
		}
		c.addEvent(counters, outcomes[counters])
	}
	for _, c := range byCandidate {
		c.Evidence = c.evidence()
	}
	return byBinary
}

func finalOutcomes(t *tally, chosen eventChoice) map[*matchCounters]Histogram[finalOutcome] {
	outcomes := make(map[*matchCounters]Histogram[finalOutcome])
	for o, n := range t.outcomes {
		if !chosen.counts(o.counters.event) {
			continue
		}
		if outcomes[o.counters] == nil {
			outcomes[o.counters] = make(Histogram[finalOutcome])
		}
		reason := o.byAddress
		if chosen.hasRanges() {
			reason = o.byBranches
		}
		outcomes[o.counters].add(finalOutcome{o.takenIn, reason}, n)
	}
	return outcomes
}

func (c *judgedCandidate) addEvent(counters *matchCounters, samples Histogram[finalOutcome]) {
	reasons := make(Histogram[Reason])
	for f, n := range samples {
		reasons.add(f.reason, n)
	}
	c.events = append(c.events, eventSamples{counters, reasons})
	c.samples.addAll(samples)
	c.used = sat.Add(c.used, reasons[used])
	addStats(&c.stats, counters.stats())
	for _, w := range counters.workers() {
		c.wrongPath = sat.Add(c.wrongPath, w.wrongPath)
	}
}

func (c *judgedCandidate) evidence() match.Evidence {
	reasons := make(Histogram[Reason])
	var details []*detail
	for _, e := range c.events {
		reasons.addAll(e.reasons)
		for _, w := range e.workers() {
			if w.detail != nil {
				details = append(details, w.detail)
			}
		}
	}
	fitting := sat.Add(reasons[used], reasons[NoDebugInfo])
	return match.Evidence{
		Sources:   match.Check{All: c.stats.Sources, False: c.stats.FalseSources},
		Addresses: match.Check{All: sat.Add(fitting, reasons[BadAddress]), False: reasons[BadAddress]},
		Detail:    sumDetails(details),
	}
}

func (c *judgedCandidate) takeCounts(sum *summary) {
	byAddress := !sum.chosen.hasRanges()
	var nanoseconds uint64
	for _, e := range c.events {
		c.counts = append(c.counts, e.take(byAddress)...)
		samples := e.reasons[used]
		if byAddress {
			// Samples without debug information are in the counts, though no profile will have them.
			samples = sat.Add(samples, e.reasons[NoDebugInfo])
		}
		c.sampling.Samples = sat.Add(c.sampling.Samples, samples)
		nanoseconds = sat.Add(nanoseconds, uint64(sum.cpuTime(e.event, samples, e.periods(byAddress))))
	}
	c.sampling.CPUTime = sat.Duration(nanoseconds, time.Nanosecond)
}
