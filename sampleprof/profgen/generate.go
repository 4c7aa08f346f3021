package profgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
)

// Generate makes a binary's profile from recordings: it is [Count] and then
// [Symbolize]. Neither result refers to bin, which concurrent runs may share.
//
// A run that uses no sample is an error, unless zero fill was asked for and
// nothing points to another build. An error comes with a report if the
// recordings could be read, and otherwise with nil.
func Generate(ctx context.Context, bin *elfload.File, recordings []Recording, opts *Options) (*sampleprof.Profile, *Report, error) {
	one := *orZero(opts)
	one.Count.Find = nil
	if needsLines(bin, &one.Profile) {
		if err := bin.CheckDebugInfo(); err != nil { // before a long read
			return nil, nil, err
		}
	}
	results, err := GenerateAll(ctx, []*elfload.File{bin}, recordings, &one)
	if err != nil {
		return nil, nil, err
	}
	return results[0].Profile, results[0].Report, results[0].Err
}

// Count reads recordings and returns a binary's counts, for which it needs no
// debug information. A run that uses no sample is an error. An error comes with
// a report if the recordings could be read, and otherwise with nil.
func Count(ctx context.Context, bin *elfload.File, recordings []Recording, opts *CountOptions) (*lbr.Counts, *Report, error) {
	one := *orZero(opts)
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
	// Err is what [Count] or [Generate] would return for this binary alone.
	Err error
}

// CountAll is [Count] for many binaries in one pass over the recordings. It
// returns a result for each distinct binary, in order, and then by name for
// each that [CountOptions.Find] gave. Its own error is about the recordings.
func CountAll(ctx context.Context, bins []*elfload.File, recordings []Recording, opts *CountOptions) ([]*Result, error) {
	results, err := newRun(orZero(opts)).count(ctx, bins, recordings)
	for _, result := range results {
		if result.Err != nil {
			result.Counts = nil
		}
	}
	return results, err
}

// GenerateAll is [Generate] for many binaries, as [CountAll] is [Count].
func GenerateAll(ctx context.Context, bins []*elfload.File, recordings []Recording, opts *Options) ([]*Result, error) {
	opts = orZero(opts)
	r := newRun(&opts.Count)
	r.needsLines = func(bin *elfload.File) bool { return needsLines(bin, &opts.Profile) && bin.CheckDebugInfo() == nil }
	results, err := r.count(ctx, bins, recordings)
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		counts := result.Counts
		result.Counts = nil
		if opts.Profile.ZeroFill && opts.Count.MinUsed == 0 && errors.Is(result.Err, ErrNoSamples) {
			counts, result.Err = new(lbr.Counts), nil
		}
		if result.Err == nil {
			result.Profile, result.Err = symbolize(ctx, input{counts: counts}, result.Binary, &opts.Profile)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if result.Err == nil {
			result.Report.describe(result.Profile)
		}
		result.Report.FilesRead = slices.Concat(r.filesRead, result.Binary.FilesRead())
	}
	return results, nil
}

func needsLines(bin *elfload.File, opts *ProfileOptions) bool {
	return opts.IgnoreProbes || !bin.HasProbes()
}

// A run counts the samples of some recordings for some binaries.
type run struct {
	opts       *CountOptions
	needsLines func(*elfload.File) bool

	given   []*target
	targets []*target // those, and then the ones found
	found   map[mmap.File]*target

	holdings  holdings
	progress  uint64
	notes     []string
	filesRead []string
}

func newRun(opts *CountOptions) *run {
	return &run{
		opts: opts, needsLines: func(*elfload.File) bool { return false },
		found: make(map[mmap.File]*target), holdings: newHoldings(),
	}
}

func (r *run) note(format string, args ...any) {
	r.notes = appendNew(r.notes, fmt.Sprintf(format, args...))
}

func (r *run) readAll(ctx context.Context, recordings []Recording) error {
	for _, recording := range recordings {
		if err := r.read(ctx, recording); err != nil {
			return err
		}
		if recording.Source == nil && recording.Reader == nil {
			r.filesRead = append(r.filesRead, recording.Name)
		}
	}
	return nil
}

func (r *run) count(ctx context.Context, bins []*elfload.File, recordings []Recording) ([]*Result, error) {
	if share := r.opts.MinUsed; share < 0 || share > 1 {
		return nil, fmt.Errorf("MinUsed is %v, and must be a share from 0 to 1", share)
	}
	for _, bin := range bins {
		if _, err := r.targetOf(bin); err != nil {
			return nil, err
		}
	}
	r.given = slices.Clone(r.targets)
	if err := r.readAll(ctx, recordings); err != nil {
		return nil, err
	}
	slices.SortFunc(r.targets[len(r.given):], func(a, b *target) int {
		return cmp.Or(cmp.Compare(a.bin.Name(), b.bin.Name()), cmp.Compare(a.id(), b.id()))
	})
	results := make([]*Result, len(r.targets))
	for i, t := range r.targets {
		results[i] = r.close(t)
	}
	return results, nil
}
