package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

// A failureMode says how many bad inputs fail a merge.
type failureMode string

const (
	failIfAny failureMode = "any"
	failIfAll failureMode = "all"
	onlyWarn  failureMode = "warn"
)

type mergeCommand struct {
	*command
	inputs      []input
	failureMode failureMode
	only, skip  pattern
	workers     uint
	// For instrumentation profiles, both binary formats mean the indexed one.
	format sampleprof.Format

	instrOpts  instrMergeFlags
	sampleOpts sampleMergeFlags
}

func (c *command) merge(ctx context.Context, args []string) error {
	m := &mergeCommand{command: c, format: sampleprof.ExtBinary, failureMode: failIfAny}
	f := c.Flags
	var weighted []input
	const weightedHelp = "an input whose counts are multiplied, as `weight,file`; " +
		"with --sample the weight may be a fraction, and have an age, as in 0.5@3d"
	f.Func("weighted-input", weightedHelp, func(value string) error {
		in, err := parseWeighted(value)
		weighted = append(weighted, in)
		return err
	})
	listPath := f.String("input-files", "", "take inputs from `file`, each line [WEIGHT,]FILE")
	f.Alias("input-files", "f")
	dumpList := f.Bool("dump-input-file-list", false, "print the inputs and their weights, and merge nothing")
	m.declare(f)

	files, err := c.parse("merge [flags] FILE|DIRECTORY...", args, anyNumber)
	if err != nil {
		return err
	}
	// A binary profile goes to standard output only if the user says so.
	writesBinary := m.format != sampleprof.Text && !*dumpList
	if writesBinary && !f.Given("o", "output") {
		return cli.Usagef("no output; name one with -o, or pass --text")
	}
	m.inputs, err = c.gatherInputs(files, weighted, *listPath)
	if err != nil {
		return err
	}
	if err := m.checkWeights(); err != nil {
		return err
	}
	if err := m.setAges(); err != nil {
		return err
	}
	switch {
	case *dumpList:
		return m.printInputs()
	case c.sample:
		return m.mergeSamples(ctx)
	}
	return m.mergeCounters(ctx)
}

func (m *mergeCommand) declare(f *cli.FlagSet) {
	m.declareOutput(cli.Stdio)
	cli.Selector(f, &m.format, sampleprof.Text, "text", "write the text format")
	cli.Selector(f, &m.format, sampleprof.ExtBinary, "extbinary",
		"write the indexed format, or with --sample the extensible binary one (the default)")
	cli.Selector(f, &m.format, sampleprof.Binary, "binary",
		"write the indexed format, or with --sample the older binary one")
	cli.Choice(f, &m.failureMode, "failure-mode",
		"fail if `any` input is bad (the default), if all are, or only warn", failIfAny, failIfAll, onlyWarn)
	f.Var(&m.only, "function", "keep only the functions that match `regexp`")
	f.Var(&m.skip, "no-function", "drop the functions that match `regexp`")
	f.UintVar(&m.workers, "num-threads", 0, "read at most `n` inputs at a time (default: one for each core)")
	f.Alias("num-threads", "j")
	m.declareKinds(m.instrOpts.declare, func(f *cli.FlagSet) {
		cli.Selector(f, &m.format, sampleprof.GCC, "gcc", "write GCC's AutoFDO format (the default for such inputs)")
		m.sampleOpts.declare(f)
	})
}

// checkWeights refuses, for instrumentation profiles, what only sample profiles can have.
func (m *mergeCommand) checkWeights() error {
	for _, in := range m.inputs {
		if !m.sample && (in.factor > 0 || in.hasAge) {
			return cli.Usagef("%v: a fractional weight or an age needs --sample; "+
				"instrumentation profiles take whole weights, such as 3 and 1 for 0.75 and 0.25", in)
		}
	}
	return nil
}

func (m *mergeCommand) printInputs() error {
	var b strings.Builder
	for _, in := range m.inputs {
		fmt.Fprintln(&b, in)
	}
	_, err := io.WriteString(m.Out, b.String())
	return err
}

// A pattern is a flag that matches names.
type pattern struct {
	text string
	re   *regexp.Regexp
}

func (p *pattern) String() string { return p.text }

func (p *pattern) Set(text string) (err error) {
	p.text = text
	// No regular expression begins with "?", but MSVC's mangled names do.
	if strings.HasPrefix(text, "?") {
		text = regexp.QuoteMeta(text)
	}
	p.re, err = regexp.Compile(text)
	return err
}

// isFilteredOut applies --function and --no-function to one function. matches
// reports whether a pattern matches that function.
func (m *mergeCommand) isFilteredOut(matches func(*pattern) bool) bool {
	if m.only.text != "" && !matches(&m.only) {
		return true
	}
	return m.skip.text != "" && matches(&m.skip)
}

// checkNotEmpty keeps a merge that found nothing from passing for a success. Only
// inputs that are sound, and hold no function, may give an empty profile.
func (m *mergeCommand) checkNotEmpty(mergedInputs, functions int, anyLeftOut bool) error {
	switch {
	case functions > 0:
		return nil
	case mergedInputs == 0:
		return errors.New("no input could be merged")
	case anyLeftOut:
		return errors.New("what could be merged holds no function")
	case m.failureMode == onlyWarn:
		return nil
	}
	return errors.New("the inputs hold no function; --failure-mode=warn writes the empty profile")
}
