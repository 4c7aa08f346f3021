package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// joinsKernel reports whether the output is one profile of vmlinux and its modules.
// Counts are of one binary each, and so are the formats that are made of them.
func (s *settings) joinsKernel() bool {
	return s.count.Kernel && s.manyBinaries() && s.format.From == output.SampleProfile
}

// kernelFromRecordings makes the profile of the binaries that were named, and of
// those parts of the kernel that --binary-dir has.
func (c command) kernelFromRecordings(ctx context.Context, named []*elfload.File) error {
	dir, err := c.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	c.count.Find = dir.FindKernel
	r := new(profgen.Result)
	r.Profile, r.Report, r.Err = profgen.GenerateKernel(ctx, named, c.sources(), c.generateOptions())
	return c.finishOne(ctx, r)
}

// kernelFromCounts is the same for stored counts.
func (c command) kernelFromCounts(ctx context.Context, named []*elfload.File) error {
	sums, mixed, err := c.sumsByBuild()
	if err := errors.Join(mixed, err); err != nil {
		return err
	}
	dir, err := c.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	counts := slices.Collect(maps.Values(sums))
	if c.count.IgnoreStacks {
		for _, sum := range counts {
			sum.Flatten()
		}
	}

	job := &output.Job{Path: c.output, FromTime: slices.ContainsFunc(counts, (*lbr.Counts).AddressesOnly)}
	err = c.completeJob(job, "", func(profileOptions *profgen.ProfileOptions) (*sampleprof.Profile, error) {
		opts := &profgen.SymbolizeKernelOptions{Profile: *profileOptions}
		if c.binaryDir != "" {
			opts.Find = dir.FindOrigin
		}
		return profgen.SymbolizeKernel(ctx, named, counts, opts)
	})
	if err != nil {
		return err
	}
	return c.writeOutput(ctx, job)
}
