package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func (c command) sources() []profgen.Recording {
	recordings := profgen.Files(c.recordings...)
	for i, r := range recordings {
		if r.Name == "-" {
			recordings[i] = profgen.Recording{Name: "standard input", Reader: c.std.In}
		}
	}
	return recordings
}

// wantsCounts reports whether the output is made from counts, not a profile.
func (c command) wantsCounts() bool { return c.skipSymbolization || c.format.pprof }

func (c command) oneFromRecordings(ctx context.Context, bin *elfload.File) error {
	r := &profgen.Result{Binary: bin}
	if c.wantsCounts() {
		r.Counts, r.Report, r.Err = profgen.Count(ctx, bin, c.sources(), &c.count)
	} else {
		r.Profile, r.Report, r.Err = profgen.Generate(ctx, bin, c.sources(), &profgen.Options{Count: c.count, Profile: c.profile})
	}
	c.endProgress()
	if r.Report != nil {
		// First, so that a report that cannot be written costs no earlier output.
		r.Err = errors.Join(r.Err, writeReport(ctx, c, r.Report))
	}
	if r.Err != nil {
		return r.Err
	}
	return c.writeResult(ctx, c.output, r)
}

// manyFromRecordings writes what it can. Only a binary that was named must get
// a profile; a directory may well hold some without debug information.
func (c command) manyFromRecordings(ctx context.Context, bins []*elfload.File) (err error) {
	if c.binaryDir != "" {
		dir, err := profgen.OpenDir(c.binaryDir, &c.load)
		if err != nil {
			return err
		}
		defer dir.Close()
		c.count.Find = dir.Find
	}
	var results []*profgen.Result
	if c.wantsCounts() {
		results, err = profgen.CountAll(ctx, bins, c.sources(), &c.count)
	} else {
		results, err = profgen.GenerateAll(ctx, bins, c.sources(), &profgen.Options{Count: c.count, Profile: c.profile})
	}
	if c.endProgress(); err != nil {
		return err
	}
	reports := []*profgen.Report{}
	for _, r := range results {
		reports = append(reports, r.Report)
	}
	if err := writeReport(ctx, c, reports); err != nil {
		return err
	}
	var failures []error
	written := 0
	for i, name := range c.outputNames(results) {
		r := results[i]
		if r.Err == nil {
			if r.Err = os.MkdirAll(c.output, 0o777); r.Err == nil {
				r.Err = c.writeResult(ctx, filepath.Join(c.output, name), r)
			}
		}
		switch {
		case r.Err == nil:
			written++
		case i >= len(bins) && errors.Is(r.Err, profgen.ErrNoSamples) && r.Report.DroppedFor(profgen.NoDebugInfo) == 0:
			// It was only on call stacks.
		case i >= len(bins) && (errors.Is(r.Err, elfload.ErrNoDebugInfo) || errors.Is(r.Err, profgen.ErrNoSamples) || errors.Is(r.Err, profgen.ErrTooFewUsed)):
			fmt.Fprintf(c.std.Err, "profgen: skipped: %v\n", r.Err)
		default:
			failures = append(failures, r.Err)
		}
	}
	if written == 0 && len(failures) == 0 {
		return fmt.Errorf("%s has no usable binary that was sampled; --list shows what the recording holds", c.binaryDir)
	}
	return errors.Join(failures...)
}

// outputNames names each profile after its binary, and numbers the later ones
// of one name.
func (c command) outputNames(results []*profgen.Result) []string {
	suffix := ".prof"
	if c.format.pprof {
		suffix = ".pprof"
	}
	names := make([]string, len(results))
	taken := make(map[string]bool)
	for i, r := range results {
		base := filepath.Base(r.Binary.Name())
		if base == "elf" && len(r.Report.Matched) > 0 { // in perf's cache
			base = filepath.Base(r.Report.Matched[0].Path)
		}
		names[i] = base + suffix
		for n := 2; taken[names[i]]; n++ {
			names[i] = fmt.Sprintf("%s.%s%s", base, cmp.Or(r.Report.BuildID, fmt.Sprint(n)), suffix)
			if n > 2 {
				names[i] = fmt.Sprintf("%s.%d%s", base, n, suffix)
			}
		}
		taken[names[i]] = true
	}
	return names
}

func writeReport[R *profgen.Report | []*profgen.Report](ctx context.Context, c command, report R) error {
	if c.report == "" {
		return nil
	}
	return c.std.Write(ctx, c.report, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	})
}

func (c command) writeResult(ctx context.Context, path string, r *profgen.Result) (err error) {
	switch {
	case c.skipSymbolization:
		err = c.std.Write(ctx, path, func(w io.Writer) error { return profgen.WriteUnsymbolized(ctx, w, r.Counts, r.Binary, &c.text) })
	case c.format.pprof:
		if len(r.Report.Events) > 0 {
			c.count.Event = r.Report.Events[0]
		}
		err = c.writePprof(ctx, path, r.Counts, r.Binary)
	default:
		err = c.writeProfile(ctx, path, r.Profile)
	}
	if err == nil {
		c.showReport(r.Report)
	}
	return err
}

func (c command) writeProfile(ctx context.Context, path string, profile *sampleprof.Profile) error {
	if c.write.Format != sampleprof.ExtBinary && (c.write.MD5 || c.write.Compress || c.profile.SymbolList) {
		fmt.Fprintln(c.std.Err, "profgen: warning: only --format=extbinary has MD5 names, compression and a symbol list")
		c.write.MD5, c.write.Compress = false, false
		profile.ClearSymbols()
	}
	if err := c.std.Write(ctx, path, func(w io.Writer) error { return profile.Write(w, &c.write) }); err != nil {
		return err
	}
	c.adviseOnDensity(profile)
	return nil
}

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
