package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// readEach calls read with each input in turn, and names it in any error.
func (c command) readEach(paths []string, read func(io.Reader) error) error {
	for _, path := range paths {
		if path == "-" {
			if err := read(c.std.In); err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			continue
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(read(f), f.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (c command) fromCounts(ctx context.Context, bin *elfload.File) error {
	var counts profgen.Unsymbolized
	if err := c.readEach(c.unsymbolized, func(r io.Reader) error { return c.readCounts(&counts, r, bin) }); err != nil {
		return err
	}
	if c.format.pprof {
		return c.writePprof(ctx, c.output, counts.Flat(), bin)
	}
	symbolize := counts.Symbolize
	if c.count.IgnoreStacks {
		symbolize = func(ctx context.Context, sym profgen.Symbolizer, opts *profgen.ProfileOptions) (*sampleprof.Profile, error) {
			return profgen.Symbolize(ctx, counts.Flat(), sym, opts)
		}
	}
	profile, err := symbolize(ctx, bin, &c.profile)
	if err != nil {
		return err
	}
	return c.writeProfile(ctx, c.output, profile)
}

// readCounts refuses counts that do not fit the binary, with one exception.
// --offset-base=page asks for what llvm-profgen 22 does, which reads any counts;
// so where that flag moves nothing, and cannot be at fault, this only warns.
func (c command) readCounts(counts *profgen.Unsymbolized, r io.Reader, bin *elfload.File) error {
	other := c.text
	other.Base, other.AllowMismatch = profgen.FileBase, true
	if c.text.Base != profgen.PageBase || c.text.BaseOf(bin) != other.BaseOf(bin) {
		return counts.Read(r, bin, &c.text)
	}
	var text bytes.Buffer
	err := counts.Read(io.TeeReader(r, &text), bin, &c.text)
	if errors.Is(err, profgen.ErrMismatch) {
		fmt.Fprintf(c.std.Err, "profgen: warning: %v\n", err)
		return counts.Read(&text, bin, &other)
	}
	return err
}

func (c command) fromProfiles(ctx context.Context, bin *elfload.File) error {
	limits := &sampleprof.ReadOptions{
		MaxLineLength: c.count.Read.MaxLineLength, MaxDepth: c.count.Read.MaxDepth, MaxDecompressedSize: c.count.Read.MaxDecompressedSize,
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
	return c.writeProfile(ctx, c.output, profile)
}
