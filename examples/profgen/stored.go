package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// readEach calls read with each input in turn, and names it in any error.
func (c command) readEach(paths []string, read func(io.Reader) error) error {
	for _, path := range paths {
		r, err := c.Open(path)
		if err != nil {
			return err
		}
		name := path
		if path == cli.Stdio {
			name = "standard input"
		}
		if err := errors.Join(read(r), r.Close()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// fromCounts makes the output from the files of --unsymbolized-profile.
func (c command) fromCounts(ctx context.Context, bin *elfload.File) error {
	var counts profgen.Unsymbolized
	var mismatched bool
	err := c.readEach(c.unsymbolized, func(r io.Reader) error {
		fits, err := c.readCounts(&counts, r, bin)
		mismatched = mismatched || !fits
		return err
	})
	if err != nil {
		return err
	}
	job, err := c.jobFromCounts(ctx, &counts, bin)
	if err == nil {
		err = c.writeOutput(ctx, job)
	}
	if mismatched && errors.Is(err, profgen.ErrNoSamples) {
		// The library would blame the debug information.
		return fmt.Errorf("%w: none of the counts is at a function of %s", profgen.ErrMismatch, bin.Name())
	}
	return err
}

func (c command) jobFromCounts(
	ctx context.Context, read *profgen.Unsymbolized, bin *elfload.File,
) (*output.Job, error) {
	counts := read.Counts()
	isText := counts.Origin().Build == "" && !counts.AddressesOnly()
	if isText && c.format.Name == "counts" {
		return nil, errors.New("the input names no build, which --format=counts needs; count the recording again")
	}
	if c.text.AllowMismatch && c.format.Name == "counts" {
		c.Warnf("the counts will name the build of %s, whichever they were of", bin.Name())
	}
	switch {
	case c.count.IgnoreStacks && c.format.Name == "counts":
		counts.Flatten() // Flat would make up a sampling, which must not be stored.
	case c.count.IgnoreStacks || isText && c.format.From == output.Counts:
		counts = read.Flat()
	}
	job := newCountsJob(c.output, bin, counts)
	if c.count.IgnoreStacks {
		return job, c.completeJob(job, "", symbolizerOf(ctx, job))
	}
	// Only what was read has the contexts that a text gave as names.
	return job, c.completeJob(job, "", func(opts *profgen.ProfileOptions) (*sampleprof.Profile, error) {
		return read.Symbolize(ctx, bin, opts)
	})
}

func newCountsJob(path string, bin *elfload.File, counts *lbr.Counts) *output.Job {
	return &output.Job{Path: path, Binary: bin, Counts: counts, FromTime: counts.AddressesOnly()}
}

// A symbolizer makes a sample profile of some stored counts.
type symbolizer func(*profgen.ProfileOptions) (*sampleprof.Profile, error)

func symbolizerOf(ctx context.Context, job *output.Job) symbolizer {
	return func(opts *profgen.ProfileOptions) (*sampleprof.Profile, error) {
		return profgen.Symbolize(ctx, job.Counts, job.Binary, opts)
	}
}

// completeJob gives a job of stored counts its sample profile, if the format is made from
// one. Each of its notes is printed after the prefix.
func (c command) completeJob(job *output.Job, prefix string, symbolize symbolizer) (err error) {
	if c.format.From != output.SampleProfile {
		return nil
	}
	opts := c.profile
	opts.Note = func(text string) { c.Warnf("%s%s", prefix, text) }
	job.Profile, err = symbolize(&opts)
	return err
}

// readCounts refuses counts that do not fit the binary, with one exception.
// --offset-base=page asks for what llvm-profgen 22 does, and that reads any
// counts. Where the flags cannot be at fault, because both bases are the same for
// this binary and no other fits, a mismatch is only a warning.
func (c command) readCounts(counts *profgen.Unsymbolized, r io.Reader, bin *elfload.File) (fits bool, err error) {
	lenient := c.text
	lenient.Base = profgen.FileBase
	lenient.AllowMismatch = true
	onlyWarn := c.text.Base == profgen.PageBase && c.text.BaseOf(bin) == lenient.BaseOf(bin)
	if !onlyWarn {
		return true, counts.Read(r, bin, &c.text)
	}
	var text bytes.Buffer // for a second reading, since r may be a pipe
	err = counts.Read(io.TeeReader(r, &text), bin, &c.text)
	if errors.Is(err, profgen.ErrMismatch) && !errors.Is(err, profgen.ErrWrongBase) {
		c.Warnf("%v", err)
		return false, counts.Read(&text, bin, &lenient)
	}
	return true, err
}

// profileLimits returns the limits for reading a sample profile.
func (c command) profileLimits() *sampleprof.ReadOptions {
	return &sampleprof.ReadOptions{
		MaxLineLength:       c.count.Read.MaxLineLength,
		MaxDepth:            c.count.Read.MaxDepth,
		MaxDecompressedSize: c.count.Read.MaxDecompressedSize,
	}
}

// fromProfiles makes the output from the files of --llvm-sample-profile.
func (c command) fromProfiles(ctx context.Context, bin *elfload.File) error {
	var sum sampleprof.Profile
	err := c.readEach(c.profiles, func(r io.Reader) error {
		profile, err := sampleprof.Read(r, c.profileLimits())
		if err != nil {
			return err
		}
		return sum.Merge(profile, 1)
	})
	if err != nil {
		return err
	}
	for kind := range sum.SkippedSections() {
		c.Warnf("skipped a section of the unsupported type %d", kind)
	}
	if hashes := slices.Collect(sum.SymbolHashes()); len(hashes) > 0 && c.format.Name == "extbinary" {
		return fmt.Errorf("%w: the symbol list has MD5 hashes, which LLVM 22 cannot read; "+
			"drop it first with profdata merge --sample --drop-profile-symbol-list", sampleprof.ErrUnsupported)
	}
	opts := c.profile
	opts.Note = func(text string) { c.Warnf("%s", text) }
	if sum.GCCRelease != 0 && !opts.GCC && c.format.Name != "text" {
		return errors.New("the input is a profile for GCC; pass --format=gcc, or convert it with profdata merge")
	}
	profile, err := profgen.Refine(ctx, &sum, bin, &opts)
	if err != nil {
		return err
	}
	return c.writeOutput(ctx, &output.Job{Path: c.output, Profile: profile, Binary: bin})
}
