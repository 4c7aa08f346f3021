package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func (c command) sources() []profgen.Recording {
	recordings := profgen.Files(c.recordings...)
	for i, r := range recordings {
		if r.Name == cli.Stdio {
			recordings[i] = profgen.Recording{Name: "standard input", Reader: c.In}
		}
		recordings[i].Weight = c.weights[i]
	}
	return recordings
}

func (c command) generateOptions() *profgen.Options {
	return &profgen.Options{Count: c.count, Profile: c.profile}
}

// openDir returns the binaries of --binary-dir, which are none without that flag.
func (c command) openDir() (*profgen.Dir, error) {
	if c.binaryDir == "" {
		return new(profgen.Dir), nil
	}
	return profgen.OpenDir(c.binaryDir, &c.load)
}

// oneFromRecordings makes the output for a single binary.
func (c command) oneFromRecordings(ctx context.Context, bin *elfload.File) error {
	if err := c.format.CheckBinary(bin); err != nil {
		return err
	}
	r := &profgen.Result{Binary: bin}
	switch c.format.From {
	case output.Counts:
		r.Counts, r.Report, r.Err = profgen.Count(ctx, bin, c.sources(), &c.count)
	case output.SampleProfile:
		r.Profile, r.Report, r.Err = profgen.Generate(ctx, bin, c.sources(), c.generateOptions())
	}
	return c.finishOne(ctx, r)
}

// finishOne writes the report and the output of a run that has only one.
func (c command) finishOne(ctx context.Context, r *profgen.Result) error {
	c.endProgress()
	if r.Report != nil {
		c.rewordNotes(r.Report.Notes)
		// The report comes first, so that a failure to write it leaves an earlier output in place.
		r.Err = errors.Join(r.Err, writeReport(ctx, c, r.Report))
	}
	if r.Err != nil {
		return r.Err
	}
	return c.writeResult(ctx, c.output, r)
}

// manyFromRecordings makes a directory with an output for each binary: those
// that were named, and those of --binary-dir that were sampled.
func (c command) manyFromRecordings(ctx context.Context, named []*elfload.File) error {
	dir, err := c.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	switch {
	case c.binaryDir == "":
	case c.count.Kernel:
		c.count.Find = dir.FindKernel
	default:
		c.count.Find = dir.Find
	}
	var results []*profgen.Result
	switch c.format.From {
	case output.Counts:
		results, err = profgen.CountAll(ctx, named, c.sources(), &c.count)
	case output.SampleProfile:
		results, err = profgen.GenerateAll(ctx, named, c.sources(), c.generateOptions())
	}
	c.endProgress()
	if err != nil {
		return err
	}
	reports := make([]*profgen.Report, len(results))
	for i, r := range results {
		c.rewordNotes(r.Report.Notes)
		reports[i] = r.Report
	}
	if err := writeReport(ctx, c, reports); err != nil {
		return err
	}
	return c.writeResults(ctx, results, len(named))
}

// writeResults writes what it can. Only the binaries that were named, which come
// first, must get a profile: a directory may well hold stale or stripped ones.
func (c command) writeResults(ctx context.Context, results []*profgen.Result, numNamed int) error {
	var failures, skipped []error
	written := 0
	for i, name := range c.format.NamesWithFound(results, numNamed) {
		r := results[i]
		err := r.Err
		if err == nil {
			err = c.inOutputDir(func() error { return c.writeResult(ctx, filepath.Join(c.output, name), r) })
		}
		isNamed := i < numNamed
		onlyOnCallStacks := errors.Is(r.Err, profgen.ErrNoSamples) && r.Report.DroppedFor(profgen.NoDebugInfo) == 0
		switch {
		case err == nil:
			written++
		case isNamed:
			failures = append(failures, err)
		case onlyOnCallStacks:
			// There is nothing to write, and nothing to tell.
		case r.Err != nil, output.IsUnfitBinary(err):
			skipped = append(skipped, err)
		default:
			failures = append(failures, err)
		}
	}
	for _, err := range skipped {
		c.Logf("skipped: %v", err)
	}
	if written == 0 && len(failures) == 0 {
		return fmt.Errorf("%s has no usable binary that was sampled; --list shows what the recording holds",
			c.binaryDir)
	}
	return errors.Join(failures...)
}

// inOutputDir makes the directory of outputs for a write, and does not leave it behind if that fails.
func (c command) inOutputDir(write func() error) error {
	_, statErr := os.Lstat(c.output)
	if err := os.MkdirAll(c.output, 0o777); err != nil {
		return err
	}
	err := write()
	if err != nil && errors.Is(statErr, fs.ErrNotExist) {
		_ = os.Remove(c.output) // It stays if anything is in it.
	}
	return err
}
