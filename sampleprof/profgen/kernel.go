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
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// GenerateKernel makes the single profile that a build of Linux takes, for vmlinux and its
// modules together. Those are called the parts of the kernel. They are the given binaries,
// and the ones that [CountOptions.Find] returns, which is usually [Dir.FindKernel]. Any
// part may be missing, even vmlinux. [CountOptions.Kernel] is implied, and Find is not
// asked about user programs.
//
// A module that was not sampled adds nothing. A module cannot be used if it is another
// build or has no debug information. That is an error if the module was given. If it came
// from Find, it is left out, and the report says why. A vmlinux that cannot be used is
// always an error, and so are two builds of one part that were both sampled.
//
// The counts of all parts have one scale, and what is hot or cold is decided for the whole.
// A flat profile for LLVM also has the calls from one part to another: always a module's
// direct calls, and indirect calls if there are branch stacks.
//
// The report accounts for each sample once, and [Report.Parts] has a report for each part.
// An error comes with a report if the recordings could be read, and otherwise with nil.
func GenerateKernel(
	ctx context.Context, bins []*elfload.File, recordings []Recording, opts *Options,
) (*sampleprof.Profile, *Report, error) {
	opts = cmp.Or(opts, new(Options))
	if err := cmp.Or(opts.Count.checkMinUsed(), opts.Profile.checkKernel(bins)); err != nil { // before a long read
		return nil, nil, err
	}

	countOptions := opts.countOptions()
	countOptions.Kernel = true
	countOptions.Find = onlyForKernel(opts.Count.Find)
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
		isRequired := slices.Contains(bins, own.Binary.File)
		if own.Used > 0 || !isRequired {
			forgetUsedBuilds(own, counted)
		}
		result := newResult(counted, own, countOptions)
		k.parts = append(k.parts, &kernelPart{Result: *result, counted: own, isRequired: isRequired})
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

// onlyForKernel returns a [CountOptions.Find] that asks another only about parts of the kernel.
func onlyForKernel(find func(mmap.File) (*elfload.File, error)) func(mmap.File) (*elfload.File, error) {
	if find == nil {
		return nil
	}
	return func(recorded mmap.File) (*elfload.File, error) {
		if !match.IsPartOfKernel(recorded) {
			return nil, nil
		}
		return find(recorded)
	}
}

// forgetUsedBuilds takes out of a part's other builds those that are parts too, and were used.
func forgetUsedBuilds(own *count.BinaryResult, all *count.Result) {
	own.OtherBuilds = slices.DeleteFunc(own.OtherBuilds, func(file mmap.File) bool {
		return slices.ContainsFunc(all.Binaries, func(other *count.BinaryResult) bool {
			return other.Binary.Compare(file).OK() && other.Fates.WasUsed(file)
		})
	})
}

// checkKernel returns an error if no samples could give some binaries their one profile.
func (o *ProfileOptions) checkKernel(bins []*elfload.File) error {
	if err := o.checkRelease(); err != nil {
		return err
	}
	var image *elfload.File
	for _, bin := range bins {
		if !isModule(bin) {
			image = cmp.Or(image, bin)
			if bin != image {
				return fmt.Errorf("a kernel has one vmlinux, but neither %s nor %s is a module; %s",
					image.Name(), bin.Name(), twoKernelsAdvice)
			}
		}
	}
	for _, bin := range bins {
		if err := o.CheckBinary(bin); err != nil {
			return err
		}
	}
	return nil
}

const twoKernelsAdvice = "make a profile of each, and merge those"

// imageName is what messages call the part of a kernel that is no module.
const imageName = "vmlinux"

// partName returns a name that all builds of one part of a kernel have in common.
func partName(bin *elfload.File) string {
	if !isModule(bin) {
		return imageName
	}
	return cmp.Or(moduleName(mmap.File{Path: match.ModulePath(bin)}), bin.Name())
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
