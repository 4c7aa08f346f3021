package profgen

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/gccbuild"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// Generate makes a binary's profile from recordings: it is [Count] and then
// [Symbolize]. Neither result refers to bin, which concurrent runs may share.
// A failed read of bin fails the runs that are under way, and no later one.
//
// A run that uses no sample is an error, unless zero fill was asked for and
// nothing points to another build. An error comes with a report if the
// recordings could be read, and otherwise with nil.
func Generate(
	ctx context.Context, bin *elfload.File, recordings []Recording, opts *Options,
) (*sampleprof.Profile, *Report, error) {
	one := *cmp.Or(opts, new(Options))
	one.Count.Find = nil
	if err := one.Profile.CheckBinary(bin); err != nil { // before a long read
		return nil, nil, err
	}
	results, err := GenerateAll(ctx, []*elfload.File{bin}, recordings, &one)
	if err != nil {
		return nil, nil, err
	}
	return results[0].Profile, results[0].Report, results[0].Err
}

// Count reads recordings and returns a binary's counts, for which it needs no
// debug information. They know their [lbr.Origin] and [lbr.Sampling].
//
// A run that uses no sample is an error. An error comes with a report if
// the recordings could be read, and otherwise with nil.
func Count(
	ctx context.Context, bin *elfload.File, recordings []Recording, opts *CountOptions,
) (*lbr.Counts, *Report, error) {
	one := *cmp.Or(opts, new(CountOptions))
	one.Find = nil
	results, err := CountAll(ctx, []*elfload.File{bin}, recordings, &one)
	if err != nil {
		return nil, nil, err
	}
	return results[0].Counts, results[0].Report, results[0].Err
}

// A Result is what a run over many binaries gave one of them. It is a plain
// value that the run no longer touches; the zero value is of no binary.
type Result struct {
	_      [0]func()
	Binary *elfload.File
	Report *Report
	// Counts is set by [CountAll], and Profile by [GenerateAll], unless Err is.
	Counts  *lbr.Counts
	Profile *sampleprof.Profile
	// Err is what [Count] or [Generate] would return for this binary alone. But a
	// jump in another binary spares it the suspicion of filtered branch stacks.
	Err error
}

// CountAll is [Count] for many binaries in one pass over the recordings. It
// returns a result for each distinct binary, in order, and then by name for
// each that [CountOptions.Find] gave. Its own error is about the recordings.
func CountAll(
	ctx context.Context, bins []*elfload.File, recordings []Recording, opts *CountOptions,
) ([]*Result, error) {
	results, err := countAll(ctx, bins, recordings, cmp.Or(opts, new(CountOptions)), nil)
	for _, result := range results {
		result.finishCounts()
		result.Report.FilesRead = filesRead(recordings, result.Binary)
	}
	return results, err
}

// GenerateAll is [Generate] for many binaries, as [CountAll] is [Count].
func GenerateAll(ctx context.Context, bins []*elfload.File, recordings []Recording, opts *Options) ([]*Result, error) {
	opts = cmp.Or(opts, new(Options))
	if err := opts.Profile.checkRelease(); err != nil { // before a long read
		return nil, err
	}
	results, err := countAll(ctx, bins, recordings, opts.countOptions(), opts.Profile.needsLines)
	if err != nil {
		return nil, err
	}
	if opts.Count.KeepPartial {
		ctx = context.WithoutCancel(ctx)
	}
	for _, result := range results {
		result.makeProfile(ctx, opts)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result.Report.FilesRead = filesRead(recordings, result.Binary)
	}
	return results, nil
}

// CheckBinary returns an error if these options cannot make a profile of the binary from
// any recording. With it a program can fail before it records; [Generate] makes the same
// check itself. The error is [elfload.ErrNoDebugInfo], [ErrWrongCompiler], or one about a
// bad option. A nil o means the defaults.
func (o *ProfileOptions) CheckBinary(bin *elfload.File) error {
	o = cmp.Or(o, new(ProfileOptions))
	if err := o.checkRelease(); err != nil {
		return err
	}
	if o.goesByLines(bin) {
		if err := bin.CheckDebugInfo(); err != nil {
			return err
		}
	}
	if o.GCC && o.ForGCC == 0 {
		return gccbuild.CheckCompiler(bin)
	}
	return nil
}

// countOptions returns a copy of Count that keeps only what the profile needs.
func (o *Options) countOptions() *CountOptions {
	opts := o.Count
	// A sample profile from sampled addresses is flat, and needs no whole stacks.
	opts.MaxStackFrames = leastStackFrames
	opts.FlatBranches = opts.FlatBranches || o.Profile.isForGCC()
	return &opts
}

// needsLines reports whether a binary's samples are of use only in code with debug information.
func (o *ProfileOptions) needsLines(bin *elfload.File) bool {
	return o.goesByLines(bin) && bin.CheckDebugInfo() == nil
}

// densityCutoff is the share of all samples, in millionths, whose density a report gives.
const densityCutoff = 990_000

// makeProfile replaces a result's counts with their profile.
func (r *Result) makeProfile(ctx context.Context, opts *Options) {
	counts := r.Counts
	r.Counts = nil
	if opts.Profile.ZeroFill && opts.Count.MinUsed == 0 && errors.Is(r.Err, ErrNoSamples) {
		counts = new(lbr.Counts)
		r.Err = nil
	}
	if r.Err != nil {
		return
	}
	var made compromises
	r.Profile, made, r.Err = symbolize(ctx, input{counts: counts}, r.Binary, &opts.Profile)
	if r.Err != nil {
		return
	}
	r.Report.Functions = r.Profile.Len()
	r.Report.Density = r.Profile.Density(densityCutoff)
	r.Report.Halvings = made.halvings
	r.Report.Notes = slices.Concat(r.Report.Notes, made.notes(), noteOnPeak(r.Profile))
}

// countAll returns each binary's counts and report. needsLines may be nil.
func countAll(
	ctx context.Context, bins []*elfload.File, recordings []Recording, opts *CountOptions,
	needsLines func(*elfload.File) bool,
) ([]*Result, error) {
	if err := opts.checkMinUsed(); err != nil {
		return nil, err
	}
	config := opts.countConfig()
	config.NeedsLines = needsLines
	counted, err := countRecordings(ctx, bins, recordings, opts, config)
	if err != nil {
		return nil, err
	}
	results := make([]*Result, len(counted.Binaries))
	for i, binary := range counted.Binaries {
		results[i] = newResult(counted, binary, opts)
	}
	first := slices.IndexFunc(results, func(r *Result) bool { return r.Err == nil })
	if opts.Kernel && first >= 0 { // These are about the whole run, and are told once.
		report := results[first].Report
		report.Notes = append(report.Notes, notesOnMissingParts(counted)...)
	}
	return results, nil
}

func countRecordings(
	ctx context.Context, bins []*elfload.File, recordings []Recording, opts *CountOptions, config count.Config,
) (*count.Result, error) {
	run := count.NewRun(match.NewCatalog(bins, opts.matchConfig()), config)
	for _, recording := range recordings {
		opened, done, err := recording.open(ctx, opts)
		if err != nil && opts.KeepPartial && ctx.Err() != nil {
			run.GiveUp()
			break
		}
		if err != nil {
			return nil, err
		}
		err = run.Read(ctx, opened)
		done()
		if err != nil {
			return nil, err
		}
	}
	return run.Finish(), nil
}

// filesRead returns the recordings that were opened by name, and then all that has
// been read for a binary.
func filesRead(recordings []Recording, bin *elfload.File) []string {
	return append(namesOfFiles(recordings), bin.FilesRead()...)
}

// namesOfFiles returns the recordings that were opened by name.
func namesOfFiles(recordings []Recording) []string {
	var names []string
	for _, recording := range recordings {
		if recording.Source == nil && recording.Reader == nil {
			names = append(names, recording.Name)
		}
	}
	return names
}
