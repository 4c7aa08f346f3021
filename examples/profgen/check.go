package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof/fit"
)

func (s *settings) declareCheck(f *cli.FlagSet) {
	f.Repeated(&s.checked, "check-profile", "print how much of this sample or Go `profile` still fits the binary")
	f.Func("min-fit", "with --check-profile, fail if less than this `share` fits, such as 0.8 or 80%",
		func(value string) (err error) {
			s.minFit, err = parseShare(value)
			return err
		})
}

// checkFlags are all the flags that mean something in a run with --check-profile.
var checkFlags = []string{
	"check-profile", "min-fit", "binary", "debug-binary", "dwp", "debug-file-directory", "report", "quiet",
	"num-threads", "max-line-length", "max-depth", "max-decompressed-size",
}

// checkConflictsOfCheck is checkConflicts for a run with --check-profile.
func (s *settings) checkConflictsOfCheck(f *cli.FlagSet) error {
	var foreign []string
	f.Visit(func(given *flag.Flag) {
		if !slices.Contains(checkFlags, given.Name) {
			foreign = append(foreign, given.Name)
		}
	})
	debugFiles := []string{s.load.DebugFile, s.load.DWP}
	switch {
	case len(foreign) > 0:
		return cli.Usagef("--check-profile only compares a profile with a binary, and takes no --%s", foreign[0])
	case len(s.checked) > 1:
		return cli.Usagef("--check-profile takes one profile; merge several first, with profdata merge --sample")
	case len(s.binaries) == 0:
		return cli.Usagef("--binary is required")
	case s.manyBinaries() && (s.load.DebugFile != "" || s.load.DWP != ""):
		return cli.Usagef("--debug-binary and --dwp need a single --binary")
	case overwrites(s.report, slices.Concat(s.checked, s.binaries, debugFiles)):
		return cli.Usagef("--report names an input")
	}
	return nil
}

// checkProfile prints how much of a profile fits the binaries, for --check-profile.
func (c command) checkProfile(ctx context.Context, bins []*elfload.File) error {
	opts := &fit.Options{Workers: c.count.Workers, Read: c.profileLimits()}
	var report *fit.Report
	err := c.readEach(c.checked, func(r io.Reader) (err error) {
		report, err = fit.CheckReader(ctx, r, bins, opts)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.showFit(ctx, report); err != nil {
		return err
	}
	if report.Share < c.minFit {
		return fmt.Errorf("the profile is stale: less of it fits than --min-fit=%.6g%%; record a new one", 100*c.minFit)
	}
	return nil
}

func (c command) showFit(ctx context.Context, report *fit.Report) error {
	out := c.Out
	if c.report == cli.Stdio {
		out = c.Err
	}
	if !c.quiet {
		if _, err := io.WriteString(out, report.String()); err != nil {
			return err
		}
	}
	return writeReport(ctx, c, report)
}
