package profgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// SymbolizeKernelOptions configure [SymbolizeKernel]. Nil and the zero value mean the defaults.
type SymbolizeKernelOptions struct {
	_       [0]func()
	Profile ProfileOptions

	// Find, if set, is asked once about each build that has counts and was not given. It
	// returns the binary, or else nil or an [fs.ErrNotExist], as [Dir.FindOrigin] does.
	Find func(lbr.Origin) (*elfload.File, error)
}

// SymbolizeKernel is like [GenerateKernel], but starts from counts, such as stored ones. It
// has the same rules for the parts that were given and those that were found. The counts
// may be of any binaries, and are not changed. The [lbr.Origin] of each must name its
// build, and the counts of one build are added up. A vmlinux that is given must have
// counts.
//
// [ProfileOptions.Note] is told of all counts that are left out: those of a user program,
// of a build for which there is no binary, and of a module that was found but cannot be
// used.
//
// Counts do not say which function of another part an indirect call reached, so the profile
// lacks those targets.
func SymbolizeKernel(
	ctx context.Context, bins []*elfload.File, counts []*lbr.Counts, opts *SymbolizeKernelOptions,
) (*sampleprof.Profile, error) {
	opts = cmp.Or(opts, new(SymbolizeKernelOptions))
	if err := opts.Profile.checkKernel(bins); err != nil {
		return nil, err
	}
	sums, err := sumByBuild(counts)
	if err != nil {
		return nil, err
	}
	k := kernel{opts: &opts.Profile}
	if err := k.addGiven(bins, sums); err != nil {
		return nil, err
	}
	leftOut, err := k.addFound(sums, opts.Find)
	if err != nil {
		return nil, err
	}

	profile, err := k.makeProfile(ctx)
	if errors.Is(err, errNoParts) {
		err = fmt.Errorf("%w: no part of the kernel has counts of use", ErrNoSamples)
		return nil, withNotes(err, append(leftOut, k.notes(nil)...))
	}
	if err != nil {
		return nil, err
	}
	if k.opts.Note != nil {
		for _, note := range append(leftOut, k.notes(profile)...) {
			k.opts.Note(note)
		}
	}
	return profile, nil
}

// sumByBuild adds up the counts of each build. A sum may be one of the counts themselves.
func sumByBuild(all []*lbr.Counts) (map[lbr.Build]*lbr.Counts, error) {
	sums := make(map[lbr.Build]*lbr.Counts)
	isCopy := make(map[lbr.Build]bool)
	for i, counts := range all {
		if counts == nil {
			return nil, fmt.Errorf("the counts at index %d are nil; see the Err of the Result that they came from", i)
		}
		build := counts.Origin().Build
		if build == "" {
			return nil, fmt.Errorf("the counts at index %d name no build; count the recording again", i)
		}
		if sums[build] == nil {
			sums[build] = counts
			continue
		}
		if !isCopy[build] {
			sums[build] = sums[build].Clone()
			isCopy[build] = true
		}
		if err := sums[build].Merge(counts); err != nil {
			return nil, fmt.Errorf("%s: %w", describeOrigin(counts), err)
		}
	}
	return sums, nil
}

func describeOrigin(counts *lbr.Counts) string {
	origin := counts.Origin()
	return fmt.Sprintf("build %s of %s", origin.Build, printable(cmp.Or(origin.Binary, "some binary")))
}

// addGiven adds a part for each build among the binaries, and takes its counts out of the sums.
func (k *kernel) addGiven(bins []*elfload.File, sums map[lbr.Build]*lbr.Counts) error {
	given := make(map[lbr.Build]bool)
	for _, bin := range bins {
		key, err := bin.BuildKey()
		if err != nil {
			return err
		}
		build := lbr.Build(key)
		if given[build] {
			continue
		}
		given[build] = true
		part := &kernelPart{Result: Result{Binary: bin, Counts: sums[build]}, isRequired: true}
		if part.Counts == nil {
			if err := checkIdle(bin, build, sums); err != nil {
				return err
			}
			part.Counts = new(lbr.Counts)
			part.Err = ErrNoSamples
		}
		k.parts = append(k.parts, part)
	}
	maps.DeleteFunc(sums, func(build lbr.Build, _ *lbr.Counts) bool { return given[build] })
	return nil
}

// checkIdle returns an error unless a binary that has no counts is a module that did not run.
func checkIdle(bin *elfload.File, build lbr.Build, sums map[lbr.Build]*lbr.Counts) error {
	for _, other := range slices.Sorted(maps.Keys(sums)) {
		if areOfSamePart(sums[other], bin) {
			return fmt.Errorf("%w: %s has build id %s, but the counts are of %s; use that build, or record again",
				ErrOtherBuild, bin.Name(), build, describeOrigin(sums[other]))
		}
	}
	if !isModule(bin) {
		return fmt.Errorf("%w: none of the counts is of %s, whose build id is %s", ErrNoSamples, bin.Name(), build)
	}
	return nil
}

// areOfSamePart reports whether some counts are of any build of a part of the kernel.
// Those of vmlinux have the name of its file, which may be anything, so their addresses tell.
func areOfSamePart(counts *lbr.Counts, bin *elfload.File) bool {
	module := moduleName(mmap.File{Path: counts.Origin().Binary})
	if isModule(bin) {
		return module == partName(bin)
	}
	for r := range counts.Total().Ranges() {
		return module == "" && arch.IsKernel(r.Start)
	}
	return false
}

// addFound adds a part for each of the sums that find has one for. It returns a note on each of the others.
func (k *kernel) addFound(
	sums map[lbr.Build]*lbr.Counts, find func(lbr.Origin) (*elfload.File, error),
) (notes []string, err error) {
	for _, build := range slices.Sorted(maps.Keys(sums)) {
		counts := sums[build]
		var bin *elfload.File
		var findErr error
		if find != nil {
			bin, findErr = find(counts.Origin())
		}
		switch {
		case errors.Is(findErr, fs.ErrNotExist):
			notes = append(notes, "counts were left out: "+findErr.Error())
		case findErr != nil:
			return nil, findErr
		case bin == nil:
			notes = append(notes, "counts were left out: no binary is "+describeOrigin(counts))
		case !isModule(bin) && !match.IsKernel(bin):
			notes = append(notes, "counts were left out: "+bin.Name()+" is neither a vmlinux nor a module")
		default:
			if err := symtab.CheckOrigin(counts, bin); err != nil {
				return nil, err
			}
			k.parts = append(k.parts, &kernelPart{Result: Result{Binary: bin, Counts: counts}})
		}
	}
	return notes, nil
}
