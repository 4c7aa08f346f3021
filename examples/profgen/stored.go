package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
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
	err := c.readEach(c.unsymbolized, func(r io.Reader) error { return c.readCounts(&counts, r, bin) })
	if err != nil {
		return err
	}
	job := &output.Job{Path: c.output, Binary: bin}
	switch {
	case c.format.From == output.Counts:
		job.Counts = counts.Flat()
	case c.count.IgnoreStacks:
		job.Profile, err = profgen.Symbolize(ctx, counts.Flat(), bin, &c.profile)
	default:
		job.Profile, err = counts.Symbolize(ctx, bin, &c.profile)
	}
	if err != nil {
		return err
	}
	return c.writeOutput(ctx, job)
}

// readCounts refuses counts that do not fit the binary, with one exception.
// --offset-base=page asks for what llvm-profgen 22 does, and that reads any
// counts. Where the flag cannot be at fault, because both bases are the same for
// this binary, a mismatch is only a warning.
func (c command) readCounts(counts *profgen.Unsymbolized, r io.Reader, bin *elfload.File) error {
	lenient := c.text
	lenient.Base = profgen.FileBase
	lenient.AllowMismatch = true
	onlyWarn := c.text.Base == profgen.PageBase && c.text.BaseOf(bin) == lenient.BaseOf(bin)
	if !onlyWarn {
		return counts.Read(r, bin, &c.text)
	}
	var text bytes.Buffer // for a second reading, since r may be a pipe
	err := counts.Read(io.TeeReader(r, &text), bin, &c.text)
	if errors.Is(err, profgen.ErrMismatch) {
		c.Warnf("%v", err)
		return counts.Read(&text, bin, &lenient)
	}
	return err
}

// fromProfiles makes the output from the files of --llvm-sample-profile.
func (c command) fromProfiles(ctx context.Context, bin *elfload.File) error {
	limits := &sampleprof.ReadOptions{
		MaxLineLength:       c.count.Read.MaxLineLength,
		MaxDepth:            c.count.Read.MaxDepth,
		MaxDecompressedSize: c.count.Read.MaxDecompressedSize,
	}
	var sum sampleprof.Profile
	err := c.readEach(c.profiles, func(r io.Reader) error {
		profile, err := sampleprof.Read(r, limits)
		if err != nil {
			return err
		}
		return sum.Merge(profile, 1)
	})
	if err != nil {
		return err
	}
	profile, err := profgen.Refine(ctx, &sum, bin, &c.profile)
	if err != nil {
		return err
	}
	return c.writeOutput(ctx, &output.Job{Path: c.output, Profile: profile, Binary: bin})
}
