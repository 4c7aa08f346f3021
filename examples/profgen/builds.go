package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// manyFromCounts makes a directory with an output for each build that has stored counts.
// As with recordings, only the binaries that were named must get one.
func (c command) manyFromCounts(ctx context.Context, named []*elfload.File) error {
	sums, mixed, err := c.sumsByBuild()
	if err != nil {
		return err
	}
	results, err := takeNamed(sums, named)
	if err != nil {
		return errors.Join(mixed, err)
	}
	dir, err := c.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	found, err := c.findBuilds(dir, sums)
	if err != nil {
		return err
	}
	return errors.Join(mixed, c.writeBuilds(ctx, append(results, found...), len(named)))
}

// findBuilds returns a result for each of the sums whose binary the directory has.
func (c command) findBuilds(dir *profgen.Dir, sums map[lbr.Build]*lbr.Counts) ([]*profgen.Result, error) {
	var results []*profgen.Result
	for _, build := range slices.Sorted(maps.Keys(sums)) {
		bin, err := dir.FindOrigin(sums[build].Origin())
		switch {
		case errors.Is(err, fs.ErrNotExist):
			c.Logf("skipped: no binary is build %s of %s", build, sums[build].Origin().Binary)
		case err != nil:
			return nil, err
		default:
			results = append(results, &profgen.Result{Binary: bin, Counts: sums[build]})
		}
	}
	return results, nil
}

// sumsByBuild adds up the inputs. A build whose counts do not add up is left out, and
// mixed says why.
func (c command) sumsByBuild() (sums map[lbr.Build]*lbr.Counts, mixed, err error) {
	sums = make(map[lbr.Build]*lbr.Counts)
	failed := make(map[lbr.Build]bool)
	err = c.readEach(c.unsymbolized, func(r io.Reader) error {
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
			} else if err := sums[build].Merge(counts); err != nil && !failed[build] {
				failed[build] = true
				mixed = errors.Join(mixed, fmt.Errorf("build %s of %s: %w", build, counts.Origin().Binary, err))
			}
		}
		return nil
	})
	maps.DeleteFunc(sums, func(build lbr.Build, _ *lbr.Counts) bool { return failed[build] })
	return sums, mixed, err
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
		results = append(results, &profgen.Result{Binary: bin, Counts: counts})
	}
	return results, nil
}

// outputName is NAME.BUILD and a suffix, so that a name stands for one build from run to run.
// The counts come from other machines, and must not lead out of the directory.
func (c command) outputName(r *profgen.Result) string {
	origin := r.Counts.Origin()
	name := origin.Binary
	if !filepath.IsLocal(name) || name != filepath.Base(name) {
		name = filepath.Base(r.Binary.Name())
	}
	return name + "." + string(origin.Build) + c.format.Suffix
}

func (c command) writeBuilds(ctx context.Context, results []*profgen.Result, numNamed int) error {
	var failures []error
	written := 0
	for i, r := range results {
		err := c.writeBuild(ctx, c.outputName(r), r)
		switch {
		case err == nil:
			written++
		case i >= numNamed && (output.IsUnfitBinary(err) || errors.Is(err, profgen.ErrNoSamples)):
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

func (c command) writeBuild(ctx context.Context, name string, r *profgen.Result) error {
	if c.count.IgnoreStacks {
		r.Counts.Flatten()
	}
	job := newCountsJob(filepath.Join(c.output, name), r.Binary, r.Counts)
	if err := c.completeJob(job, name+": ", symbolizerOf(ctx, job)); err != nil {
		return err
	}
	return c.inOutputDir(func() error { return c.writeOutput(ctx, job) })
}
