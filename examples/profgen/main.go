// Profgen turns perf recordings into a profile for clang, GCC, rustc, Go, BOLT or
// Propeller. It takes llvm-profgen's flags, so that a build script can swap the two:
//
//	profgen --binary=app --perfdata=perf.data --output=app.prof
//
// Run it with --help for the rest. It exits with 0, with 1 for bad input or a
// profile that fits less than --min-fit, or with 2 for bad usage. It replaces an
// output only with a whole new one.
package main

import (
	"context"
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
)

func main() {
	cli.Main("profgen", run)
}

// A command is one invocation.
type command struct {
	*cli.Command
	*settings
}

func run(ctx context.Context, cmd *cli.Command, args []string) error {
	settings, err := parseFlags(cmd, args)
	if err != nil {
		return err
	}
	c := command{cmd, settings}
	if c.ErrIsTerminal() && !c.quiet {
		c.count.Progress = c.showProgress()
	}
	if c.showMmaps {
		if err := c.listMmaps(); err != nil {
			return err
		}
	}
	if c.list && len(c.unsymbolized) > 0 {
		return c.listCounts()
	}
	if c.list {
		return c.listRecordings(ctx)
	}

	if c.manyBinaries() {
		c.load.Descriptors = new(elfload.DescriptorPool)
	}
	var bins []*elfload.File
	for _, path := range c.binaries {
		bin, err := elfload.Open(path, &c.load)
		if err != nil {
			return fmt.Errorf("cannot use the binary: %w", err)
		}
		defer bin.Close()
		bins = append(bins, bin)
	}
	switch {
	case len(c.checked) > 0:
		return c.checkProfile(ctx, bins)
	case c.disassemble:
		return c.listInstructions(ctx, bins[0])
	case len(c.unsymbolized) > 0 && c.joinsKernel():
		return c.kernelFromCounts(ctx, bins)
	case len(c.unsymbolized) > 0 && c.manyBinaries():
		return c.manyFromCounts(ctx, bins)
	case len(c.unsymbolized) > 0:
		return c.fromCounts(ctx, bins[0])
	case len(c.profiles) > 0:
		return c.fromProfiles(ctx, bins[0])
	case c.joinsKernel():
		return c.kernelFromRecordings(ctx, bins)
	case c.manyBinaries():
		return c.manyFromRecordings(ctx, bins)
	}
	return c.oneFromRecordings(ctx, bins[0])
}
