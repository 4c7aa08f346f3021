package main

import (
	"context"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// A correlation is a value of --correlate.
type correlation string

const (
	byBinary    correlation = "binary"
	byDebugInfo correlation = "debug-info"
)

// declareBinaries declares llvm-profdata's flags for counters-only profiles. They
// all mean the same here, since a binary shows how it was built.
func (c *command) declareBinaries(f *cli.FlagSet) {
	f.Repeated(&c.binaries, "binary-file",
		"a binary, debug file or directory at `path` that describes counters-only profiles; may be repeated")
	f.Alias("binary-file", "debug-info", "debug-file-directory")
	f.Sets("binary-file", "ReadOptions.Binaries")
	cli.Choice(f, new(correlation), "correlate",
		"has no effect, since each binary shows its `kind` of correlation", byBinary, byDebugInfo)
}

func (c *command) openBinaries(ctx context.Context) (*correlate.Binaries, error) {
	return correlate.Open(ctx, c.binaries, &correlate.Options{MaxDecompressedSize: c.limits.decompressedSize})
}

// instrReadOptions returns the options for reading instrumentation profiles.
func (c *command) instrReadOptions(ctx context.Context) (*profdata.ReadOptions, error) {
	opts := c.limits.ofCounters()
	if len(c.binaries) == 0 {
		return opts, nil
	}
	binaries, err := c.openBinaries(ctx)
	opts.Binaries = binaries
	return opts, err
}

// correlateFile gives the profiles of a raw file the functions that the binaries describe.
func (c *command) correlateFile(ctx context.Context, path string, file *profraw.File) error {
	if len(c.binaries) == 0 {
		return nil
	}
	binaries, err := c.openBinaries(ctx)
	if err != nil {
		return err
	}
	for i, p := range file.Profiles {
		records, err := binaries.Records(p)
		if err != nil {
			return inputError(path, err)
		}
		if len(records) == 0 {
			continue
		}
		full, unclaimed, err := p.Correlate(records)
		if err != nil {
			return inputError(path, err)
		}
		if unclaimed > 0 {
			c.Warnf("%s: %d counts belong to no function of the binary, and are left out", path, unclaimed)
		}
		file.Profiles[i] = full
	}
	return nil
}

// warnOfOmissions says what reading left out of the profile at path.
func (c *command) warnOfOmissions(path string, p *profdata.Profile) {
	for _, omission := range p.Omissions {
		c.Warnf("%s: %v", path, omission)
	}
}
