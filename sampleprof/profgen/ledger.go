package profgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// A ledger is what all the recordings so far gave one target.
type ledger struct {
	lots        map[lotKey]*lot
	dropped     tally[Reason]
	otherBuilds []mmap.File
	misfits     []string
	notes       []string
}

// A lot is counts that can be added up. Branch stacks count executions whatever
// event set them off; sampled addresses are weighed in their event's unit.
type lot struct {
	lotKey
	counts            lbr.Counts
	events            []string
	matches           tally[MatchedFile]
	used              uint64
	ranges, badRanges uint64
}

type lotKey struct {
	byAddress bool
	unit      string
}

func (l *ledger) lotOf(chosen choice) *lot {
	key := lotKey{byAddress: chosen.byAddress}
	if chosen.byAddress {
		key.unit = withoutModifiers(chosen.event.Name)
	}
	if l.lots == nil {
		l.lots = make(map[lotKey]*lot)
	}
	if l.lots[key] == nil {
		l.lots[key] = &lot{lotKey: key, matches: make(tally[MatchedFile])}
	}
	found := l.lots[key]
	if name := chosen.event.Name; name != "" {
		found.events = appendNew(found.events, name)
	}
	return found
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

func (l *ledger) note(text string) { l.notes = appendNew(l.notes, text) }

func (l *ledger) drop(reason Reason, n uint64) {
	if l.dropped == nil {
		l.dropped = make(tally[Reason])
	}
	if reason != used && n > 0 {
		l.dropped.add(reason, n)
	}
}

// bestLot returns the lot that makes the profile, and drops the others.
func (l *ledger) bestLot() *lot {
	lots := slices.SortedFunc(maps.Values(l.lots), func(a, b *lot) int {
		return cmp.Or(compareBools(a.byAddress || a.used == 0, b.byAddress || b.used == 0), cmp.Compare(b.used, a.used), cmp.Compare(a.unit, b.unit))
	})
	if len(lots) == 0 {
		return new(lot)
	}
	for _, other := range lots[1:] {
		if other.byAddress == lots[0].byAddress {
			l.drop(OtherEvent, other.used)
		} else {
			l.drop(NoBranches, other.used)
		}
	}
	l.lots = nil
	return lots[0]
}

// close returns the target's counts and report, and why they will not do, if so.
func (r *run) close(t *target) *Result {
	best := t.bestLot()
	rest := sat.Sub(r.holdings.samples, best.used)
	for _, n := range t.dropped {
		rest = sat.Sub(rest, n)
	}
	t.drop(OtherBinary, rest)
	report := &Report{
		Binary: t.bin.Name(), BuildID: t.id(), Events: best.events,
		Samples: r.holdings.samples, Used: best.used, Lost: r.holdings.lost,
		Ranges: best.ranges, BadRanges: best.badRanges,
		Notes: slices.Concat(r.notes, slices.Sorted(slices.Values(t.notes))),
	}
	for _, reason := range slices.Sorted(maps.Keys(t.dropped)) {
		report.Dropped = append(report.Dropped, Drop{Reason: reason, Samples: t.dropped[reason]})
	}
	for match, n := range best.matches {
		match.Samples = n
		report.Matched = append(report.Matched, match)
	}
	slices.SortFunc(report.Matched, func(a, b MatchedFile) int {
		return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Ground, b.Ground))
	})
	result := &Result{Binary: t.bin, Counts: &best.counts, Report: report, Err: t.bin.Err()}
	switch {
	case result.Err != nil:
	case report.Used == 0:
		result.Err = r.explain(t, report)
	case float64(report.Used) < r.opts.MinUsed*float64(report.Samples):
		result.Err = fmt.Errorf("%w: %s of them, not the %.1f%% required, are of %s; the rest: %s",
			ErrTooFewUsed, percent(report.Used, report.Samples), 100*r.opts.MinUsed, report.Binary, report.drops())
	}
	if report.Used > 0 {
		report.Method = methodOf(&best.counts)
		report.Notes = append(report.Notes, t.doubts(report)...)
	}
	report.FilesRead = slices.Concat(r.filesRead, t.bin.FilesRead())
	return result
}

// doubts returns what a user should know about counts that were used.
func (t *target) doubts(report *Report) []string {
	var notes []string
	if report.Method == Addresses {
		notes = append(notes, "no branch stacks give ranges, so the profile is made from sampled addresses")
	}
	for _, match := range report.Matched {
		switch match.Ground {
		case ByLinkAddress:
			notes = append(notes, "there are no mmap events, so addresses were taken for link addresses")
		case ByPlace:
			notes = append(notes, match.Path+" was taken for the binary, as it lies at the binary's link address and its branches fit")
		default:
		}
	}
	if len(t.otherBuilds) > 0 {
		notes = append(notes, "samples of another build were left out: "+t.describeOtherBuilds())
	}
	for _, misfit := range t.misfits {
		notes = append(notes, "samples that do not fit the binary were left out: "+misfit)
	}
	return notes
}

func (t *target) describeOtherBuilds() string {
	slices.SortFunc(t.otherBuilds, compareFiles)
	var builds []string
	for _, f := range slices.Compact(t.otherBuilds) {
		builds = append(builds, fmt.Sprintf("%s with build id %s", f.Path, f.BuildID))
	}
	return strings.Join(builds, ", ")
}

// explain returns the likeliest reason why no sample was used.
func (r *run) explain(t *target, report *Report) error {
	name := report.Binary
	var err error
	switch {
	case len(t.otherBuilds) > 0:
		err = fmt.Errorf("%w: %s has build id %s, but what was recorded is %s; use that build, or record again",
			ErrOtherBuild, name, t.id(), t.describeOtherBuilds())
	case len(t.misfits) > 0:
		err = fmt.Errorf("%w: %s; %s was probably rebuilt since. Use the build that was recorded, or count them anyway (--allow-mismatch)",
			ErrMismatch, strings.Join(t.misfits, "; "), name)
	case report.Samples == 0:
		err = fmt.Errorf("%w of %s: the recording holds no samples at all", ErrNoSamples, name)
	case t.dropped[NoBranches] > 0 && r.opts.RequireBranches:
		err = fmt.Errorf("%w: the samples of %s have none, or filtered ones; record with perf record -b", ErrNoBranches, name)
	case t.dropped[NoDebugInfo] > 0:
		err = fmt.Errorf("%w: the code of %s that was sampled has no debug information; build it with -g", ErrNoSamples, name)
	default:
		err = fmt.Errorf("%w of %s among %d (%s); %s", ErrNoSamples, name, report.Samples, report.drops(), r.holdings.inventory().headline())
	}
	if len(report.Notes) > 0 {
		err = fmt.Errorf("%w\n  %s", err, strings.Join(report.Notes, "\n  "))
	}
	return err
}

func compareFiles(a, b mmap.File) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.BuildID, b.BuildID))
}
