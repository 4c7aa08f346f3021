package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/output"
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
	c.count.Find = dir.Find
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
	var parts []*profgen.Result
	for _, bin := range named {
		if !bin.HasProbes() {
			if err := bin.CheckDebugInfo(); err != nil {
				return err
			}
		}
		own, err := takeNamed(sums, []*elfload.File{bin})
		isIdleModule := errors.Is(err, profgen.ErrNoSamples) && isModule(bin)
		if err != nil && !isIdleModule {
			return err
		}
		parts = append(parts, own...)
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
	parts = append(parts, slices.DeleteFunc(found, isOfProgram)...)
	if c.count.IgnoreStacks {
		for _, part := range parts {
			part.Counts.Flatten()
		}
	}

	job := &output.Job{Path: c.output}
	job.FromTime = slices.ContainsFunc(parts, func(r *profgen.Result) bool { return r.Counts.AddressesOnly() })
	err = c.completeJob(job, "", func(opts *profgen.ProfileOptions) (*sampleprof.Profile, error) {
		return profgen.SymbolizeKernel(ctx, parts, opts)
	})
	if err != nil {
		return err
	}
	return c.writeOutput(ctx, job)
}

func isModule(bin *elfload.File) bool {
	_, ok := bin.Module()
	return ok
}

// isOfProgram reports whether some counts are of neither vmlinux nor a module.
func isOfProgram(r *profgen.Result) bool {
	return !isModule(r.Binary) && !strings.HasPrefix(r.Counts.Origin().Binary, "vmlinux")
}
