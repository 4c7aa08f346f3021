// Package output has the table of the formats that the example commands write,
// and the flags that choose among them.
//
// To add a format, add a row to the table in this file. The flags and their
// help, the rules on what goes together, and the names of files follow from it.
package output

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/bolt"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"github.com/pgokit/pgokit/sampleprof/propeller"
)

// formats is the table. The first row is the default.
var formats = []Format{
	{Name: "extbinary", Suffix: ".prof", From: SampleProfile, write: writeExtBinary},
	{Name: "text", Suffix: ".prof", From: SampleProfile, write: writeOlder(sampleprof.Text)},
	{Name: "binary", Suffix: ".prof", From: SampleProfile, write: writeOlder(sampleprof.Binary)},
	{
		Name: "gcc", Suffix: ".afdo", From: SampleProfile, write: writeOlder(sampleprof.GCC),
		isForGCC:     true,
		declareFlags: declareGCCFlags,
		check:        checkBuiltByGCC,
	},
	{Name: "pprof", Suffix: ".pprof", From: Counts, write: writePprof},
	{Name: "counts", Suffix: ".counts", From: Counts, write: writeCounts},
	{
		Name: "bolt", Suffix: ".preagg", From: Counts, write: writeBOLT,
		ignoresContexts: true,
		declareFlags:    declareBOLTFlags,
		check:           func(bin *elfload.File, s *settings) error { return bolt.Check(bin, &s.bolt) },
	},
	{
		Name: "propeller", Suffix: ".propeller", From: Counts, write: writePropeller,
		Directory:       true,
		ignoresContexts: true,
		check:           checkBlockMap,
	},
	{
		Name: "unsymbolized", Suffix: ".prof", From: Counts, write: writeUnsymbolized,
		NeedsRecording: true,
		needsBranches:  true,
		switchName:     "skip-symbolization",
		switchHelp:     "write range and branch counts, which needs no debug information",
	},
}

// IsUnfitBinary reports whether err says that a binary was not built as some format
// needs. That is no failure for one that was merely found in a directory.
func IsUnfitBinary(err error) bool {
	unfit := []error{elfload.ErrNoDebugInfo, elfload.ErrNoBlockMap, bolt.ErrUnfit, profgen.ErrWrongCompiler}
	return slices.ContainsFunc(unfit, func(kind error) bool { return errors.Is(err, kind) })
}

func writeExtBinary(ctx context.Context, job *Job) error {
	opts := job.Sample
	opts.Format = sampleprof.ExtBinary
	return job.writeFile(ctx, func(w io.Writer) error { return job.Profile.Write(w, &opts) })
}

// writeOlder returns the writer of GCC's format or one of LLVM's older ones, which
// have no place for the extras of extbinary.
func writeOlder(format sampleprof.Format) func(context.Context, *Job) error {
	return func(ctx context.Context, job *Job) error {
		opts := job.Sample
		opts.Format = format
		if opts.MD5 || opts.Compress || job.SymbolList {
			job.Command.Warnf("only --format=extbinary has MD5 names, compression and a symbol list")
			opts.MD5 = false
			opts.Compress = false
			job.Profile.ClearSymbols()
		}
		return job.writeFile(ctx, func(w io.Writer) error { return job.Profile.Write(w, &opts) })
	}
}

func declareGCCFlags(flags *cli.FlagSet, s *settings) {
	const oldest = 11
	cli.Number(flags, &s.forGCC, "for-gcc", "the `release` of the GCC that reads the profile, if not the binary's",
		cli.AtLeast(oldest))
	flags.Sets("for-gcc", "ProfileOptions.ForGCC")
	flags.Sets("format=gcc", "ProfileOptions.GCC")
}

func checkBuiltByGCC(bin *elfload.File, s *settings) error {
	return (&profgen.ProfileOptions{GCC: true, ForGCC: s.forGCC}).CheckBinary(bin)
}

// writePprof writes counts for go build -pgo and go tool pprof.
func writePprof(ctx context.Context, job *Job) error {
	opts := &gopgo.Options{Event: job.Event, RawWeights: job.RawWeights}
	opts.Note = job.warn
	prof, err := gopgo.Symbolize(ctx, job.Counts, job.Binary, opts)
	if err != nil {
		return err
	}
	err = job.writeFile(ctx, func(w io.Writer) error { return gopgo.Write(w, prof, nil) })
	if err != nil {
		return err
	}
	// The first value of a sample is the weight of its call.
	hasCalls := slices.ContainsFunc(prof.Sample, func(s *profile.Sample) bool { return s.Value[0] > 0 })
	if !hasCalls {
		job.Command.Warnf("the profile has no calls, so it is for go tool pprof and not for go build -pgo; " +
			"record for longer, with -g or -b")
	}
	return nil
}

func declareBOLTFlags(flags *cli.FlagSet, s *settings) {
	flags.IntVar(&s.bolt.ForLLVM, "for-llvm", 0, "the `release` of the llvm-bolt that reads the profile, if before 21")
	flags.Sets("for-llvm", "Options.ForLLVM")
	flags.BoolVar(&s.bolt.WithoutRelocations, "without-relocations", false,
		"accept a binary that was linked without --emit-relocs")
	flags.Sets("without-relocations", "Options.WithoutRelocations")
}

func writeBOLT(ctx context.Context, job *Job) error {
	opts := job.settings.bolt
	opts.Note = job.warn
	return job.writeFile(ctx, func(w io.Writer) error { return bolt.Write(ctx, w, job.Counts, job.Binary, &opts) })
}

func checkBlockMap(bin *elfload.File, _ *settings) error {
	for _, err := range bin.BlockMaps() {
		return err
	}
	return nil
}

func writePropeller(ctx context.Context, job *Job) error {
	layout, err := propeller.Layout(ctx, job.Counts, job.Binary, &propeller.Options{Note: job.warn})
	if err != nil {
		return err
	}
	return layout.WriteDir(job.Path)
}

func writeCounts(ctx context.Context, job *Job) error {
	opts := &lbr.WriteOptions{Stored: true}
	return job.writeFile(ctx, func(w io.Writer) error { return job.Counts.Write(w, opts) })
}

func writeUnsymbolized(ctx context.Context, job *Job) error {
	return job.writeFile(ctx, func(w io.Writer) error {
		return profgen.WriteUnsymbolized(ctx, w, job.Counts, job.Binary, &job.Text)
	})
}
