package profgen

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/unfold"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/gccbuild"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/refine"
)

// ErrWrongCompiler reports that a profile for GCC was asked of code that no supported
// release of GCC built. See [ProfileOptions.GCC].
var ErrWrongCompiler = gccbuild.ErrWrongCompiler

// checkRelease returns an error if ForGCC is out of range.
func (o *ProfileOptions) checkRelease() error {
	if err := gcc.Release(o.ForGCC).Check(); err != nil && o.ForGCC != 0 {
		return fmt.Errorf("ProfileOptions.ForGCC: %w", err)
	}
	return nil
}

// gccProfile makes a profile for GCC. The survey is of sampled addresses, or nil.
func gccProfile(
	ctx context.Context, table *symtab.Table, in input, survey *callstacks.Survey, opts *ProfileOptions,
) (_ *sampleprof.Profile, made compromises, _ error) {
	if err := opts.checkRelease(); err != nil {
		return nil, made, err
	}
	counts := in.counts
	switch {
	case survey != nil && opts.RawWeights:
		counts = estimate.RawWeights(survey)
	case survey != nil:
		executions := estimate.Executions(ctx, survey, estimate.CompilerUnit)
		made.withoutFlow = executions.WithoutFlow
		counts = executions.Counts
	case len(in.named) > 0:
		counts = build.Flatten(counts, in.named)
	}
	if unfolder := unfold.New(table, counts.Total(), survey); unfolder != nil {
		counts, made.folding = unfolder.Counts(counts.Contexts())
	}

	profile, notes := gccbuild.Profile(table, counts.Total(), gccbuild.Config{
		Release:    gcc.Release(opts.ForGCC),
		ZeroFill:   opts.ZeroFill,
		RawWeights: survey != nil && opts.RawWeights,
	})
	made.compiler = notes
	if profile.Len() == 0 {
		failEmpty(table)
	}
	profile, err := refine.New(ctx, table, opts.gccRefineConfig()).Flat(profile)
	return profile, made, err
}

// refineForGCC is [Refine] where a profile for GCC is asked for.
func refineForGCC(
	ctx context.Context, profile *sampleprof.Profile, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	if err := opts.checkRelease(); err != nil {
		return nil, err
	}
	if opts.ForGCC == 0 && profile.GCCRelease == 0 {
		return nil, fmt.Errorf("%w: the profile has LLVM's names and discriminators; if it is of a program that GCC "+
			"built, name the release with ProfileOptions.ForGCC", sampleprof.ErrUnsupported)
	}
	copied := new(sampleprof.Profile)
	if err := copied.Merge(profile, 1); err != nil {
		return nil, err
	}
	release := cmp.Or(opts.ForGCC, profile.GCCRelease)
	notes, err := copied.AdaptToGCC(release)
	if err != nil {
		return nil, err
	}
	table := symtab.New(ctx, sym, symtab.Options{})
	refined, err := refine.New(ctx, table, opts.gccRefineConfig()).Flat(copied)
	if err != nil || opts.Note == nil {
		return refined, err
	}
	if bin, ok := sym.(*elfload.File); ok {
		if other := gccbuild.OtherCompiler(bin); other != "" {
			notes = append(notes, gccbuild.NoteOnOtherCompiler(gcc.Release(release), other))
		}
	}
	for _, note := range notes {
		opts.Note(note)
	}
	return refined, nil
}

func (o *ProfileOptions) gccRefineConfig() refine.Config {
	return refine.Config{TrimCold: o.TrimCold, Thresholds: o.thresholds}
}

// noteOnGCCBuild returns a note if GCC built the hottest function of a profile for LLVM.
func noteOnGCCBuild(table *symtab.Table, profile *sampleprof.Profile) []string {
	if profile == nil {
		return nil
	}
	var release gcc.Release
	var hottest uint64 // of the functions that a compiler built
	for f := range profile.Functions() {
		if f.Total <= hottest {
			continue
		}
		if producer := producerOf(table, f.Name()); producer != "" && !gcc.IsAssembler(producer) {
			hottest = f.Total
			release = gcc.ReleaseOf(producer)
		}
	}
	if release < gcc.Oldest {
		return nil
	}
	return []string{fmt.Sprintf("GCC %d built the hottest code, and cannot read LLVM's profiles; "+
		"ProfileOptions.GCC makes one for gcc -fauto-profile", release)}
}

// producerOf returns the producer of a function's first piece of code that has one, or "".
func producerOf(table *symtab.Table, name string) string {
	fn := table.FunctionNamed(name)
	if fn == nil {
		return ""
	}
	for span := range fn.Spans() {
		if producer := table.Producer(span.Start); producer != "" {
			return producer
		}
	}
	return ""
}
