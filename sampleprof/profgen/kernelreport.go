package profgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// report returns the report of the whole kernel. The profile is nil if none was made.
func (k *kernel) report(counted *count.Result, recordings []Recording, profile *sampleprof.Profile) *Report {
	whole := &Report{
		Binary:    "the kernel",
		Samples:   counted.Inventory.Samples,
		Lost:      counted.Inventory.Lost,
		Partial:   counted.IsPartial,
		Halvings:  k.halvings,
		FilesRead: namesOfFiles(recordings),
	}
	var fates []count.Fates
	for _, p := range k.parts {
		p.completeReport(recordings)
		fates = append(fates, p.counted.Fates)
		whole.FilesRead = append(whole.FilesRead, p.Binary.FilesRead()...)
		if !isModule(p.Binary) {
			whole.Binary = p.Report.Binary
			whole.BuildID = p.Report.BuildID
		}
		if p.counted.WasSampled() {
			whole.Parts = append(whole.Parts, p.Report)
		}
		if p.Err == nil {
			whole.addPart(p.Report)
		}
	}
	slices.SortStableFunc(whole.Matched, func(a, b MatchedFile) int { return cmp.Compare(b.Samples, a.Samples) })

	used, dropped := count.JoinFates(fates)
	if len(k.parts) == 0 && whole.Samples > 0 {
		dropped[count.OtherBinary] = whole.Samples
	}
	whole.Used = used
	whole.Dropped = dropsOf(dropped)
	whole.SamplesWanted, _ = k.samplesWanted()
	whole.Notes = distinct.Of(slices.Concat(counted.Notes, k.notes(profile), notesOnMissingParts(counted)))
	if profile != nil {
		whole.Functions = profile.Len()
		whole.Density = profile.Density(densityCutoff)
	}
	return whole
}

// completeReport adds what has become known of a part since it was counted.
func (p *kernelPart) completeReport(recordings []Recording) {
	report := p.Report
	report.FilesRead = filesRead(recordings, p.Binary)
	if report.SamplesWanted > 0 { // Only the whole has to have enough.
		note := noteOnFewSamples(report.SamplesWanted, p.counted.Counts)
		report.Notes = slices.DeleteFunc(report.Notes, func(other string) bool { return other == note })
		report.SamplesWanted = 0
	}
	if p.Err == nil || report.Used == 0 {
		return
	}
	reason := count.NoDebugInfo
	switch {
	case errors.Is(p.Err, lbr.ErrKindMismatch):
		reason = count.OtherEvent
	case errors.Is(p.Err, ErrNoBranches):
		reason = count.NoBranches
	}
	p.counted.Fates.DropUsed(reason)
	p.counted.Dropped[reason] = sat.Add(p.counted.Dropped[reason], report.Used)
	report.Used = 0
	report.Matched = nil
	report.Dropped = dropsOf(p.counted.Dropped)
}

// addPart adds the figures of a part that is in the profile.
func (r *Report) addPart(part *Report) {
	r.Method = max(r.Method, part.Method)
	r.Events = distinct.Append(r.Events, part.Events...)
	r.Matched = append(r.Matched, part.Matched...)
	r.Ranges = sat.Add(r.Ranges, part.Ranges)
	r.BadRanges = sat.Add(r.BadRanges, part.BadRanges)
	// Each part counts all that were only speculated in its samples.
	r.Entries.WrongPath = max(r.Entries.WrongPath, part.Entries.WrongPath)
	r.Entries.Repeated = sat.Add(r.Entries.Repeated, part.Entries.Repeated)
	r.Entries.Impossible = sat.Add(r.Entries.Impossible, part.Entries.Impossible)
	r.Entries.Doubtful = sat.Add(r.Entries.Doubtful, part.Entries.Doubtful)
}

// notes returns what a user should know of the parts, and of their profile if that is not nil.
func (k *kernel) notes(profile *sampleprof.Profile) []string {
	var notes []string
	for _, p := range k.parts {
		if p.Report != nil {
			notes = append(notes, p.Report.Notes...)
		}
		switch {
		case p.Err == nil:
			notes = append(notes, p.made.notes()...)
		case isModule(p.Binary) && !p.isRequired && !p.isIdle():
			cause, _, _ := strings.Cut(p.Err.Error(), "\n") // Its notes follow.
			notes = append(notes, "a module was left out: "+cause)
		}
	}
	if wanted, joined := k.samplesWanted(); wanted > 0 {
		notes = append(notes, noteOnFewSamples(wanted, joined))
	}
	if k.hasNamesakes {
		notes = append(notes, "some functions have a namesake with other pseudo probes in another part of the kernel, "+
			"and only that of the busier part was kept; build with -funique-internal-linkage-names")
	}
	if profile != nil {
		notes = append(notes, noteOnPeak(profile)...)
	}
	return distinct.Of(notes)
}

// samplesWanted is the function of that name for all parts together. It also returns
// their sampled addresses, as if they were those of one binary.
func (k *kernel) samplesWanted() (uint64, *lbr.Counts) {
	const partBits = 32
	joined := new(lbr.Counts)
	var sampling lbr.Sampling
	for i, p := range k.usable() {
		if !p.Counts.AddressesOnly() {
			continue
		}
		for r, weight := range p.Counts.Total().Ranges() {
			addr := uint64(i+1)<<partBits | uint64(uint32(r.Start))
			joined.AddRange(nil, lbr.Range{Start: addr, End: addr}, weight)
		}
		sampling.Samples = sat.Add(sampling.Samples, samplesOf(p.Counts))
	}
	if sampling.Samples == 0 {
		return 0, joined
	}
	joined.SetSampling(sampling)
	return samplesWanted(joined), joined
}

// notesOnMissingParts names the parts of a kernel that were sampled, and for which there is no usable binary.
func notesOnMissingParts(counted *count.Result) []string {
	var notes []string
	missing := make(count.Histogram[mmap.File]) // by the part's name and build id
	builds := make(map[string]int)
	for _, file := range counted.Inventory.Files.Ranked(match.CompareFiles) {
		hasBinary := slices.ContainsFunc(counted.Binaries, func(b *count.BinaryResult) bool { return isFor(b, file) })
		if hasBinary || !match.IsPartOfKernel(file) {
			continue
		}
		samples := counted.Inventory.Files[file]
		if err := counted.Refused[file]; err != nil {
			notes = append(notes, fmt.Sprintf("a module was left out, with %d samples: %v", samples, err))
			continue
		}
		part := mmap.File{Path: cmp.Or(moduleName(file), imageName), BuildID: file.BuildID}
		if missing[part] == 0 {
			builds[part.Path]++
		}
		missing[part] = sat.Add(missing[part], samples)
	}
	if len(missing) == 0 {
		return notes
	}

	const mostNamed = 8
	var names []string
	for _, part := range missing.Ranked(match.CompareFiles) {
		name := part.Path
		if builds[name] > 1 && !part.BuildID.IsZero() {
			name += " with build id " + part.BuildID.String()
		}
		names = append(names, fmt.Sprintf("%s (%d samples)", name, missing[part]))
	}
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	return append(notes, "parts of the kernel that have no usable binary were left out: "+
		strings.Join(names, ", ")+"; give them too, or a directory that has them")
}

func moduleName(file mmap.File) string {
	name, _ := mmap.Mapping{Path: file.Path}.ModuleName()
	return name
}

// isFor reports whether a binary is a recorded file, or another build of it.
func isFor(b *count.BinaryResult, file mmap.File) bool {
	for matched := range b.Matched {
		if matched.Path == file.Path {
			return true
		}
	}
	return b.Binary.Compare(file) != mmap.NoMatch
}
