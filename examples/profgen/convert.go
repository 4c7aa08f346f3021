package main

import (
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
	return c.writeResults(ctx, results, len(bins))
}

// writeResults writes what it can. Only the binaries that were named, which come
// first, must get a profile: a directory may well hold stale or stripped ones.
func (c command) writeResults(ctx context.Context, results []*profgen.Result, named int) error {
	var failures, skipped []error
	written := 0
	for i, name := range c.outputNames(results) {
		r := results[i]
		switch {
		case r.Err == nil:
			err := os.MkdirAll(c.output, 0o777)
			if err == nil {
				err = c.writeResult(ctx, filepath.Join(c.output, name), r)
			}
			if i >= named && errors.Is(err, elfload.ErrNoDebugInfo) {
				skipped = append(skipped, err)
			} else {
				written, failures = written+1, append(failures, err)
			}
		case i < named:
			failures = append(failures, r.Err)
		case errors.Is(r.Err, profgen.ErrNoSamples) && r.Report.DroppedFor(profgen.NoDebugInfo) == 0:
			// It was only on call stacks.
		default:
			skipped = append(skipped, r.Err)
		}
	}
	for _, err := range skipped {
		fmt.Fprintf(c.std.Err, "profgen: skipped: %v\n", err)
	}
	if written == 0 && len(failures) == 0 {
		return fmt.Errorf("%s has no usable binary that was sampled; --list shows what the recording holds", c.binaryDir)
	}
	return errors.Join(failures...)
}

// outputNames names each profile after its binary, with the build id or a number
// for the later ones of one name.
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
		if taken[names[i]] && r.Report.BuildID != "" {
			names[i] = base + "." + r.Report.BuildID.String() + suffix
		}
		for n := 2; taken[names[i]]; n++ {
			names[i] = fmt.Sprint(base, ".", n, suffix)
		}
		taken[names[i]] = r.Err == nil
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
