package profgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// GenerateKernel makes the one profile that a build of Linux takes, of vmlinux and its
// modules together. They are the given binaries, and those that [CountOptions.Find]
// has; [CountOptions.Kernel] is implied. Any of them may be missing, even vmlinux.
//
// A module that was not sampled adds nothing. One that cannot be used, as it is another
// build or has no debug information, is an error if it was given. If it was found, it is
// left out, and the report says why. A vmlinux that cannot be used is always an error.
//
// The counts of all parts have one scale, and what is hot or cold is decided for the whole.
// A flat profile for LLVM has the calls from one part to another: a module's direct calls
// always, and indirect ones from branch stacks.
//
// The report accounts for each sample once, and has those of the parts. An error
// comes with a report if the recordings could be read, and otherwise with nil.
func GenerateKernel(
	ctx context.Context, bins []*elfload.File, recordings []Recording, opts *Options,
) (*sampleprof.Profile, *Report, error) {
	opts = cmp.Or(opts, new(Options))
	err := cmp.Or(opts.Count.checkMinUsed(), opts.Profile.checkRelease(), checkKernelParts(bins))
	for _, bin := range bins {
		if err == nil {
			err = opts.Profile.checkBinary(bin) // before a long read
		}
	}
	if err != nil {
		return nil, nil, err
	}

	countOptions := opts.countOptions()
	countOptions.Kernel = true
	countOptions.MinUsed = 0 // It is for the whole.
	config := countOptions.countConfig()
	config.NeedsLines = opts.Profile.needsLines
	config.OneProfile = true
	counted, err := countRecordings(ctx, bins, recordings, countOptions, config)
	if err != nil {
		return nil, nil, err
	}
	if opts.Count.KeepPartial {
		ctx = context.WithoutCancel(ctx)
	}

	k := kernel{opts: &opts.Profile}
	for _, own := range counted.Binaries {
		result := newResult(counted, own, countOptions)
		k.parts = append(k.parts, &kernelPart{
			Result: *result, counted: own, isRequired: slices.Contains(bins, result.Binary),
		})
	}
	profile, err := k.makeProfile(ctx)
	report := k.report(counted, recordings, profile)
	if errors.Is(err, errNoParts) {
		err = fmt.Errorf("%w of the kernel among %d (%s); %s",
			ErrNoSamples, report.Samples, describeDrops(report), newInventory(counted).headline())
		err = withNotes(err, report.Notes)
	}
	if err := cmp.Or(err, opts.Count.checkShareUsed(report)); err != nil {
		return nil, report, err
	}
	return profile, report, nil
}

// SymbolizeKernel is [Symbolize] for the parts of a kernel, which make one profile as in
// [GenerateKernel]. It reads the Binary and the Counts of each, as [CountAll] returns
// them, and leaves them as they are. A part without counts is passed over.
//
// A module that cannot be used is left out, which [ProfileOptions.Note] is told.
// Counts do not say where an indirect call went in another part, so the profile
// lacks those targets.
func SymbolizeKernel(ctx context.Context, parts []*Result, opts *ProfileOptions) (*sampleprof.Profile, error) {
	k := kernel{opts: cmp.Or(opts, new(ProfileOptions))}
	var bins []*elfload.File
	for _, part := range parts {
		if part.Counts == nil {
			continue
		}
		if err := symtab.CheckOrigin(part.Counts, part.Binary); err != nil {
			return nil, err
		}
		bins = append(bins, part.Binary)
		k.parts = append(k.parts, &kernelPart{Result: Result{Binary: part.Binary, Counts: part.Counts}})
	}
	if err := checkKernelParts(bins); err != nil {
		return nil, err
	}
	profile, err := k.makeProfile(ctx)
	if errors.Is(err, errNoParts) {
		return nil, withNotes(fmt.Errorf("%w: no part of the kernel has counts of use", ErrNoSamples), k.notes(nil))
	}
	if err == nil && k.opts.Note != nil {
		for _, note := range k.notes(profile) {
			k.opts.Note(note)
		}
	}
	return profile, err
}

// checkKernelParts refuses binaries that cannot be of one kernel.
func checkKernelParts(bins []*elfload.File) error {
	var image *elfload.File
	for _, bin := range bins {
		if isModule(bin) || bin == image {
			continue
		}
		if image != nil {
			return fmt.Errorf("a kernel has one vmlinux, but neither %s nor %s is a module; make a profile of each, "+
				"and merge those", image.Name(), bin.Name())
		}
		image = bin
	}
	return nil
}

func isModule(bin *elfload.File) bool {
	_, ok := bin.Module()
	return ok
}

// samplesOf returns the number of samples behind some counts, which may be nil.
func samplesOf(counts *lbr.Counts) uint64 {
	if counts == nil {
		return 0
	}
	return counts.Sampling().Samples
}
