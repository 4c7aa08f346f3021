package main

import (
	"bufio"
	"context"
	"fmt"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A showCommand prints in llvm-profdata's layout, which scripts parse.
type showCommand struct {
	*command
	function              string
	all, counts, detailed bool
	top                   uint

	// for instrumentation profiles
	calls, sizes, vtables      bool
	text, covered, cs, below   bool
	binaryIDs, version, traces bool
	cutoff                     uint64
	shares                     []uint32

	// for sample profiles
	hotList, symbols, json bool
	view                   viewFlags
}

// A showFormat is a value of --show-format.
type showFormat string

const (
	showAsText  showFormat = "text"
	showAsJSON  showFormat = "json"
	showAsPprof showFormat = "pprof"
)

func (c *command) show(ctx context.Context, args []string) error {
	s := &showCommand{command: c}
	format := showAsText
	c.declareOutput(cli.Stdio)
	c.Flags.StringVar(&s.function, "function", "",
		"show the functions whose names hold `text`; with --sample, the one of that name")
	c.Flags.BoolVar(&s.all, "all-functions", false, "show every function")
	c.Flags.BoolVar(&s.counts, "counts", false, "show the counters of those functions, as --sample always does")
	c.Flags.BoolVar(&s.detailed, "detailed-summary", false, "show how the counts are distributed")
	c.Flags.UintVar(&s.top, "topn", 0, "list the `n` hottest functions")
	cli.Choice(c.Flags, &format, "show-format",
		"print `text` (the default), or with --sample json or pprof", showAsText, showAsJSON, showAsPprof)
	c.declareKinds(s.declareInstr, s.declareSample)
	files, err := c.parse("show [flags] FILE", args, 1)
	if err != nil {
		return err
	}
	if format == showAsJSON {
		s.json = true
	}
	s.view.pprof = format == showAsPprof
	if err := s.checkViewFlags(); err != nil {
		return err
	}
	if s.view.overview || s.view.pprof {
		return s.showView(ctx, files[0])
	}
	if c.sample {
		return s.showSamples(ctx, files[0])
	}
	return s.showCounters(ctx, files[0])
}

// summaryFormat and printCutoff serve both kinds of profile.
const summaryFormat = `Total functions: %d
Maximum function count: %d
Maximum internal block count: %d
Total number of blocks: %d
Total count: %d
`

func printCutoff(w *bufio.Writer, share uint32, minCount uint64, blocks, total int) {
	fmt.Fprintf(w, "%d blocks (%.2f%%) with count >= %d account for %.6g%% of the total counts.\n",
		blocks, percent(uint64(blocks), uint64(total)), minCount, float64(share)/(million/100))
}
