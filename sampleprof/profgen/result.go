package profgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
)

// newResult returns a binary's report, with its counts or the reason why they will not do.
func newResult(all *count.Result, own *count.BinaryResult, opts *CountOptions) *Result {
	report := newReport(all, own)
	result := &Result{Binary: own.Binary.File, Report: report}
	switch {
	case own.Err != nil:
		result.Err = own.Err
	case report.Used == 0:
		result.Err = explainNoSamples(all, own, report, opts)
	default:
		result.Err = opts.checkShareUsed(report)
	}
	if result.Err == nil {
		result.Counts = own.Counts
	}
	return result
}

func (o *CountOptions) checkMinUsed() error {
	if o.MinUsed < 0 || o.MinUsed > 1 {
		return fmt.Errorf("CountOptions.MinUsed is %v, and must be a share from 0 to 1", o.MinUsed)
	}
	return nil
}

// checkShareUsed returns an error if a report does not meet MinUsed.
func (o *CountOptions) checkShareUsed(report *Report) error {
	if float64(report.Used) < o.MinUsed*float64(report.Samples) {
		return fmt.Errorf("%w: %s of them, not the %.1f%% required, are of %s; the rest: %s",
			ErrTooFewUsed, percent(report.Used, report.Samples), 100*o.MinUsed, report.Binary, describeDrops(report))
	}
	return nil
}

func newReport(all *count.Result, own *count.BinaryResult) *Report {
	report := &Report{
		Binary:    own.Binary.File.Name(),
		BuildID:   mmap.BuildID(own.Binary.File.BuildID()),
		Events:    own.Events,
		Samples:   all.Inventory.Samples,
		Used:      own.Used,
		Lost:      all.Inventory.Lost,
		Ranges:    own.Stats.Ranges,
		BadRanges: own.Stats.BadRanges,
		Entries: Entries{
			WrongPath:  own.WrongPath,
			Repeated:   own.Stats.Repeated,
			Impossible: own.Stats.Impossible,
			Doubtful:   own.Stats.Doubtful,
		},
		Notes: slices.Concat(all.Notes, own.Notes),
	}
	if all.IsPartial {
		report.Partial = true
		report.Notes = append(report.Notes, "the run was cancelled, so only the samples until then were counted")
	}
	report.Dropped = dropsOf(own.Dropped)
	byPath := func(a, b count.MatchedFile) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Ground, b.Ground))
	}
	for _, file := range own.Matched.Ranked(byPath) {
		matched := MatchedFile{Path: file.Path, Ground: Ground(file.Ground), Samples: own.Matched[file]}
		report.Matched = append(report.Matched, matched)
	}
	if report.Used > 0 {
		report.Method = methodOf(own.Counts)
		if report.Method == Addresses {
			report.SamplesWanted = samplesWanted(own.Counts)
		}
		report.Notes = append(report.Notes, notesOnUsedCounts(own, report)...)
	}
	return report
}

func dropsOf(dropped count.Histogram[count.Reason]) (drops []Drop) {
	for _, reason := range slices.Sorted(maps.Keys(dropped)) {
		drops = append(drops, Drop{Reason: Reason(reason), Samples: dropped[reason]})
	}
	return drops
}

func methodOf(counts *lbr.Counts) Method {
	switch {
	case counts.AddressesOnly():
		return Addresses
	case counts.HasContexts():
		return Contexts
	}
	return Branches
}

// notesOnUsedCounts returns what a user should know about counts that were used.
func notesOnUsedCounts(own *count.BinaryResult, report *Report) []string {
	var notes []string
	if report.Method == Addresses {
		notes = append(notes, "no branch stacks give ranges, so the profile is made from sampled addresses")
	}
	if report.SamplesWanted > 0 {
		notes = append(notes, noteOnFewSamples(report.SamplesWanted, own.Counts))
	}
	if own.Binary.Module == nil { // The callers of a module are in the kernel, so its stacks always look cut.
		notes = append(notes, notesOnStacks(own.Binary.File, own.Counts)...)
	}
	for _, file := range report.Matched {
		if file.Ground == ByLinkAddress {
			notes = append(notes, "there are no mmap events, so addresses were taken for link addresses")
		}
	}
	for _, replaced := range own.Replaced {
		notes = append(notes, replaced+", and the samples of only one of its files were used; "+replacedAdvice)
	}
	if len(own.OtherBuilds) > 0 {
		notes = append(notes, "samples of another build were left out: "+describeOtherBuilds(own))
	}
	for _, mismatch := range own.Mismatches {
		notes = append(notes, "samples that do not fit the binary were left out: "+mismatch)
	}
	return notes
}

const replacedAdvice = "if all were one build, count them all (CountOptions.AllowMismatch), " +
	"or record with perf record --buildid-mmap"

// explainNoSamples returns the likeliest reason why no sample was used.
func explainNoSamples(all *count.Result, own *count.BinaryResult, report *Report, opts *CountOptions) error {
	name := report.Binary
	var err error
	switch {
	case len(own.OtherBuilds) > 0 && own.OtherBuilds[0].BuildID.IsZero() && own.Binary.Module != nil:
		err = fmt.Errorf("%w: %s is for Linux %s, but what was recorded is %s; use that build, or record again",
			ErrOtherBuild, name, own.Binary.Module.Release, describeOtherBuilds(own))
	case len(own.OtherBuilds) > 0:
		err = fmt.Errorf("%w: %s has build id %s, but what was recorded is %s; use that build, or record again",
			ErrOtherBuild, name, own.Binary.ID, describeOtherBuilds(own))
	case len(own.Replaced) > 0:
		err = fmt.Errorf("%w: %s, and only the file before %s was sampled; %s",
			ErrOtherBuild, strings.Join(own.Replaced, "; "), name, replacedAdvice)
	case len(own.Mismatches) > 0 && own.Binary.Module != nil:
		err = fmt.Errorf("%w: %s. Give the module that was loaded, and load it before perf starts; "+
			"or count them anyway (CountOptions.AllowMismatch)", ErrMismatch, strings.Join(own.Mismatches, "; "))
	case len(own.Mismatches) > 0 && own.Binary.Kernel:
		err = fmt.Errorf("%w: %s. Give the vmlinux that was running, and record as root, "+
			"so that the kernel's address is known; or count them anyway (CountOptions.AllowMismatch)",
			ErrMismatch, strings.Join(own.Mismatches, "; "))
	case len(own.Mismatches) > 0:
		err = fmt.Errorf("%w: %s; %s was probably rebuilt since. "+
			"Use the build that was recorded, or count them anyway (CountOptions.AllowMismatch)",
			ErrMismatch, strings.Join(own.Mismatches, "; "), name)
	case report.Samples == 0:
		err = fmt.Errorf("%w of %s: the recording holds no samples at all", ErrNoSamples, name)
	case report.DroppedFor(NoBranches) > 0 && opts.RequireBranches:
		err = fmt.Errorf("%w: the samples of %s have none, or filtered ones; record with perf record -b",
			ErrNoBranches, name)
	case report.DroppedFor(NoDebugInfo) > 0:
		err = fmt.Errorf("%w: the code of %s that was sampled has no debug information; %s",
			ErrNoSamples, name, own.Binary.File.DebugInfoAdvice())
	default:
		err = fmt.Errorf("%w of %s among %d (%s); %s",
			ErrNoSamples, name, report.Samples, describeDrops(report), newInventory(all).headline())
	}
	return withNotes(err, report.Notes)
}

// withNotes adds notes to an error, each on a line of its own.
func withNotes(err error, notes []string) error {
	if len(notes) == 0 {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, strings.Join(notes, "\n  "))
}

func describeOtherBuilds(own *count.BinaryResult) string {
	var builds []string
	for _, f := range own.OtherBuilds {
		build := f.Path
		if !f.BuildID.IsZero() {
			build += " with build id " + f.BuildID.String()
		}
		builds = append(builds, build)
	}
	return strings.Join(builds, ", ")
}

func describeDrops(report *Report) string {
	var drops []string
	for _, d := range report.Dropped {
		drops = append(drops, fmt.Sprintf("%s: %d", d.Reason, d.Samples))
	}
	return strings.Join(drops, ", ")
}
