package main

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw/profdata"
	"github.com/pgokit/pgokit/sampleprof"
)

// An overlapCommand prints in llvm-profdata's layout, which scripts parse.
type overlapCommand struct {
	*command
	base, test         string
	function           string
	cutoff, similarity uint64
	opts               profdata.OverlapOptions
}

const overlapTitle = "Profile overlap information for base_profile: %s and test_profile: %s\nProgram level:\n"

func (c *command) overlap(ctx context.Context, args []string) error {
	o := &overlapCommand{command: c}
	c.declareOutput(cli.Stdio)
	c.Flags.StringVar(&o.function, "function", "", "give details of the functions whose names hold `text`")
	c.Flags.Uint64Var(&o.cutoff, "value-cutoff", math.MaxUint64,
		"give details of the functions with a count of at least `n` in TEST")
	c.declareKinds(func(f *cli.FlagSet) {
		f.BoolVar(&o.opts.ContextSensitive, "cs", false, "compare the context-sensitive counts")
	}, func(f *cli.FlagSet) {
		f.Uint64Var(&o.similarity, "similarity-cutoff", 0,
			"give details of the functions less alike than `n` millionths")
	})
	files, err := c.parse("overlap [flags] BASE TEST", args, 2)
	if err != nil {
		return err
	}
	o.base, o.test = files[0], files[1]
	if c.sample {
		return o.compareSamples(ctx)
	}
	return o.compareCounters(ctx)
}

func readBoth[P, Options any](o *overlapCommand, read readFunc[P, Options], opts *Options) (base, test *P, err error) {
	base, err = readInput(o.command, o.base, read, opts)
	if err != nil {
		return nil, nil, err
	}
	test, err = readInput(o.command, o.test, read, opts)
	return base, test, err
}

// named reports whether --function asks for the details of a function.
func (o *overlapCommand) named(name string) bool {
	return o.function != "" && strings.Contains(name, o.function)
}

func (o *overlapCommand) compareCounters(ctx context.Context) error {
	opts, err := o.instrReadOptions(ctx)
	if err != nil {
		return err
	}
	base, test, err := readBoth(o, profdata.Read, opts)
	if err != nil {
		return err
	}
	o.warnOfOmissions(o.base, base)
	o.warnOfOmissions(o.test, test)
	overlap, err := base.Overlap(test, &o.opts)
	if err != nil {
		return fmt.Errorf("%s: %w", o.test, err)
	}
	return o.print(ctx, func(w *bufio.Writer) {
		if counters := overlap.Counters; counters.BaseTotal == 0 || counters.TestTotal == 0 {
			idle := o.base
			if counters.BaseTotal > 0 {
				idle = o.test
			}
			fmt.Fprintf(w, "Sum of edge counts for profile %s is 0.\n", idle)
			return
		}
		for _, fn := range overlap.Functions {
			if fn.MaxCount >= o.cutoff || o.named(fn.Name) {
				fmt.Fprintf(w, "Function level:\n  Function: %s (Hash=%d)\n", fn.Name, fn.Hash)
				fmt.Fprintf(w, "  # of edge counters overlap: %d\n", fn.NumCounters)
				printShares(w, fn.Shares, false, false)
			}
		}
		fmt.Fprintf(w, overlapTitle+"  # of functions overlap: %d\n", o.base, o.test, overlap.Matched)
		if overlap.Mismatched > 0 {
			fmt.Fprintf(w, "  # of functions mismatch: %d\n", overlap.Mismatched)
		}
		if overlap.Unique > 0 {
			fmt.Fprintf(w, "  # of functions only in test_profile: %d\n", overlap.Unique)
		}
		printShares(w, overlap.Shares, overlap.Mismatched > 0, overlap.Unique > 0)
	})
}

func printShares(w *bufio.Writer, shares profdata.Shares, mismatched, unique bool) {
	labels := [...]string{"Edge", "IndirectCall", "MemOP", "VTable"}
	for i, s := range [...]profdata.Share{shares.Counters, shares.Calls, shares.Sizes, shares.VTables} {
		if s.BaseTotal == 0 && s.TestTotal == 0 {
			continue
		}
		fmt.Fprintf(w, "  %s profile overlap: %.3f%%\n", labels[i], 100*s.Overlap)
		if mismatched {
			fmt.Fprintf(w, "  Mismatched count percentage (%s): %.3f%%\n", labels[i], 100*s.Mismatched)
		}
		if unique {
			fmt.Fprintf(w, "  Percentage of %s profile only in test_profile: %.3f%%\n", labels[i], 100*s.Unique)
		}
		fmt.Fprintf(w, "  %s profile base count sum: %d\n", labels[i], s.BaseTotal)
		fmt.Fprintf(w, "  %s profile test count sum: %d\n", labels[i], s.TestTotal)
	}
}

func (o *overlapCommand) compareSamples(ctx context.Context) error {
	base, test, err := readBoth(o, sampleprof.Read, o.limits.ofSamples())
	if err != nil {
		return err
	}
	o.warnOfSkippedSections(base)
	o.warnOfSkippedSections(test)
	if base.GCCRelease != test.GCCRelease {
		o.Warnf("%s is for %s and %s for %s, so lines with several blocks may differ by their discriminators alone",
			o.base, compilerOf(base), o.test, compilerOf(test))
	}
	overlap, err := base.Overlap(test)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", o.base, o.test, err)
	}
	return o.print(ctx, func(w *bufio.Writer) {
		s := overlap.Samples
		fmt.Fprintf(w, overlapTitle, o.base, o.test)
		fmt.Fprintf(w, "  Whole program profile similarity: %.3f%%\n", 100*overlap.Similarity)
		fmt.Fprintf(w, "  Whole program sample overlap: %.3f%%\n", 100*s.Ratio())
		fmt.Fprintf(w, "    percentage of samples unique in base profile: %.3f%%\n", percent(s.BaseOnly, s.Base))
		fmt.Fprintf(w, "    percentage of samples unique in test profile: %.3f%%\n", percent(s.TestOnly, s.Test))
		fmt.Fprintf(w, "    total samples in base profile: %d\n    total samples in test profile: %d\n", s.Base, s.Test)
		printIntersection(w, "Function", "functions", overlap.Functions)
		printIntersection(w, "Hot-function", "hot functions", overlap.HotFunctions)
		printIntersection(w, "Hot-block", "hot blocks", overlap.HotLines)
		o.printSampleDetails(w, overlap)
	})
}

func printIntersection(w *bufio.Writer, title, things string, x sampleprof.Intersection) {
	fmt.Fprintf(w, "  %s overlap: %.3f%%\n    overlap %s: %d\n", title, 100*x.Ratio(), things, x.Both)
	fmt.Fprintf(w, "    %s unique in base profile: %d\n", things, x.BaseOnly)
	fmt.Fprintf(w, "    %s unique in test profile: %d\n", things, x.TestOnly)
}

func (o *overlapCommand) printSampleDetails(w *bufio.Writer, overlap *sampleprof.Overlap) {
	const row = "%-14v %-14v %-12v %-9v %-13v %-13v %-14v %-14v %v\n"
	share := func(percentage float64) string { return fmt.Sprintf("%.2f%%", percentage) }
	started := false
	for f := range overlap.Details() {
		if !o.wantsDetails(f) {
			continue
		}
		if !started {
			fmt.Fprintf(w, "Function-level details:\n"+row, "Base weight", "Test weight", "Similarity", "Overlap",
				"Base unique", "Test unique", "Base samples", "Test samples", "Function name")
			started = true
		}
		s := f.Samples
		fmt.Fprintf(w, row, share(percent(s.Base, overlap.Samples.Base)), share(percent(s.Test, overlap.Samples.Test)),
			share(100*f.Similarity), share(100*s.Ratio()),
			share(percent(s.BaseOnly, s.Base)), share(percent(s.TestOnly, s.Test)),
			s.Base, s.Test, f.Test)
	}
}

// wantsDetails reports whether a function of the test profile is hot enough,
// differs enough from the base, or was asked for by name.
func (o *overlapCommand) wantsDetails(f sampleprof.FunctionOverlap) bool {
	switch {
	case f.Test == nil:
		return false
	case maxSamples(f.Test) >= o.cutoff:
		return true
	case f.Base == nil:
		return false
	}
	return f.Similarity < float64(o.similarity)/million || o.named(f.Base.String())
}

func compilerOf(p *sampleprof.Profile) string {
	switch p.GCCRelease {
	case 0:
		return "LLVM"
	case 13, 14, 15: // Their files are alike.
		return "GCC 13 to 15"
	}
	return fmt.Sprintf("GCC %d", p.GCCRelease)
}
