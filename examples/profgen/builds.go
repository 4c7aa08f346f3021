package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// manyFromCounts makes a directory with an output for each build that has stored counts.
// As with recordings, only the binaries that were named must get one.
func (c command) manyFromCounts(ctx context.Context, named []*elfload.File) error {
	sums, err := c.sumsByBuild()
	if err != nil {
		return err
	}
	results, err := takeNamed(sums, named)
	if err != nil {
		return err
	}
	dir := new(profgen.Dir)
	if c.binaryDir != "" {
		dir, err = profgen.OpenDir(c.binaryDir, &c.load)
		if err != nil {
			return err
		}
		defer dir.Close()
	}
	for _, build := range slices.Sorted(maps.Keys(sums)) {
		bin, err := dir.FindOrigin(sums[build].Origin())
		switch {
		case errors.Is(err, fs.ErrNotExist):
			c.Logf("skipped: no binary is build %s of %s", build, sums[build].Origin().Binary)
		case err != nil:
			return err
		default:
			results = append(results, resultOf(bin, sums[build]))
		}
	}
	return c.writeBuilds(ctx, results, len(named))
}

func (c command) sumsByBuild() (map[lbr.Build]*lbr.Counts, error) {
	sums := make(map[lbr.Build]*lbr.Counts)
	err := c.readEach(c.unsymbolized, func(r io.Reader) error {
		for counts, err := range lbr.ReadEach(r) {
			if err != nil {
				return err
			}
			build := counts.Origin().Build
			if build == "" {
				return errors.New("the counts name no build, so they need a single --binary")
			}
			if sums[build] == nil {
				sums[build] = counts
			} else if err := sums[build].Merge(counts); err != nil {
				return err
			}
		}
		return nil
	})
	return sums, err
}

// takeNamed returns a result for each of the binaries, and removes their counts from the sums.
func takeNamed(sums map[lbr.Build]*lbr.Counts, bins []*elfload.File) ([]*profgen.Result, error) {
	var results []*profgen.Result
	for _, bin := range bins {
		key, err := bin.BuildKey()
		if err != nil {
			return nil, err
		}
		counts := sums[lbr.Build(key)]
		if counts == nil {
			return nil, fmt.Errorf("%w: none of the counts is of %s, whose build id is %s",
				profgen.ErrNoSamples, bin.Name(), key)
		}
		delete(sums, lbr.Build(key))
		results = append(results, resultOf(bin, counts))
	}
	return results, nil
}

// resultOf returns a result with as much of a report as names its output.
func resultOf(bin *elfload.File, counts *lbr.Counts) *profgen.Result {
	recorded := []profgen.MatchedFile{{Path: counts.Origin().Binary}}
	report := &profgen.Report{BuildID: mmap.BuildID(bin.BuildID()), Matched: recorded}
	return &profgen.Result{Binary: bin, Counts: counts, Report: report}
}

func (c command) writeBuilds(ctx context.Context, results []*profgen.Result, numNamed int) error {
	var failures []error
	written := 0
	for i, name := range c.format.NamesWithFound(results, numNamed) {
		err := c.writeBuild(ctx, name, results[i])
		switch {
		case err == nil:
			written++
		case i >= numNamed && (errors.Is(err, elfload.ErrNoDebugInfo) || errors.Is(err, profgen.ErrNoSamples)):
			c.Logf("skipped: %v", err)
		default:
			failures = append(failures, err)
		}
	}
	if written == 0 && len(failures) == 0 {
		return fmt.Errorf("%s has no usable binary that the counts are of", c.binaryDir)
	}
	return errors.Join(failures...)
}

func (c command) writeBuild(ctx context.Context, name string, r *profgen.Result) (err error) {
	if c.count.IgnoreStacks {
		r.Counts.Flatten()
	}
	job := &output.Job{
		Path: filepath.Join(c.output, name), Binary: r.Binary, Counts: r.Counts, FromTime: r.Counts.AddressesOnly(),
	}
	if c.format.From == output.SampleProfile {
		opts := c.profile
		opts.Note = func(text string) { c.Warnf("%s: %s", name, text) }
		job.Profile, err = profgen.Symbolize(ctx, r.Counts, r.Binary, &opts)
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.output, 0o777); err != nil {
		return err
	}
	return c.writeOutput(ctx, job)
}
