package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"
)

// The settings are what the command line asks for.
type settings struct {
	dir        string
	toolsDir   string
	llvm       string
	probes     bool
	recordings int
	runs       int
	training   time.Duration
	ways       []way
	optimizers []optimizer // If there are none, the ways to record are compared.
	sources    []string
}

const usage = `Usage: go run ./internal/pgobench [flags] [SOURCE...]

Measures how true each kind of profile is and what it gains, and prints Markdown tables.
A SOURCE is a C or C++ program that takes a number of rounds and prints a checksum.
The default is the programs in internal/pgobench/testdata.
The figures are explained by: go doc ./internal/pgobench

Ways to record, which are compared with an instrumented and an exact profile:
`

// parseFlags reads the command line. It reports a mistake to stderr, and also returns it.
func parseFlags(args []string, stderr io.Writer) (*settings, error) {
	s := &settings{ways: allWays}
	flags := flag.NewFlagSet("pgobench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		for _, w := range allWays {
			fmt.Fprintf(stderr, "  %-13s%s\n", w.name, w.title)
		}
		fmt.Fprint(stderr, "\nOptimizers, each of which is compared with its own plain build:\n")
		for _, o := range allOptimizers {
			fmt.Fprintf(stderr, "  %-13s%s\n", o.name, o.title)
		}
		fmt.Fprint(stderr, "\nFlags:\n")
		flags.PrintDefaults()
	}
	flags.StringVar(&s.dir, "dir", "",
		"work in this `directory`, and reuse what an earlier run has left there (default a temporary one)")
	flags.StringVar(&s.toolsDir, "tools", "",
		"take profgen and stepprof from this `directory` (default build them from this checkout)")
	flags.StringVar(&s.llvm, "llvm", "22", "the `version` in the names of LLVM's tools, as in clang-22")
	flags.BoolVar(&s.probes, "probes", false, "profile by pseudo probes, and not by lines")
	flags.IntVar(&s.recordings, "recordings", 5, "the `number` of recordings of each program in each way")
	flags.IntVar(&s.runs, "runs", 30, "the `number` of timed runs of each build; 0 leaves out the timing")
	flags.DurationVar(&s.training, "training", 5*time.Second, "the CPU `time` of the work that is recorded")
	flags.Func("ways", "the `names` of the ways to record, separated by commas (default all)", func(list string) error {
		var err error
		s.ways, err = chooseWays(list)
		return err
	})
	flags.Func("optimizers", "compare the optimizers of these `names`, separated by commas, or all",
		func(list string) error {
			var err error
			s.optimizers, err = chooseOptimizers(list)
			return err
		})
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	s.sources = flags.Args()
	given := make(map[string]bool)
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if s.optimizers != nil && !given["recordings"] {
		s.recordings = 1
	}
	if s.optimizers != nil && !given["ways"] {
		s.ways = slices.DeleteFunc(slices.Clone(allWays), func(w way) bool { return !w.recommended })
	}
	if err := s.check(); err != nil {
		fmt.Fprintln(stderr, err)
		return nil, err
	}
	return s, nil
}

func (s *settings) check() error {
	switch {
	case s.recordings < 1:
		return errors.New("-recordings must be at least 1")
	case s.runs < 0:
		return errors.New("-runs must not be negative")
	case s.training <= 0:
		return errors.New("-training must be positive")
	case s.optimizers != nil && (s.probes || s.recordings != 1):
		return errors.New("-optimizers takes one recording for each way, and no -probes")
	}
	return nil
}

// wants reports whether the program is in a language that is to be measured.
func (s *settings) wants(p program) bool {
	if s.optimizers == nil {
		return slices.Contains(cExtensions, filepath.Ext(p.source))
	}
	return slices.ContainsFunc(s.optimizers, func(o optimizer) bool { return o.takes(p) })
}
