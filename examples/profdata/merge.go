package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgokit/pgokit/profraw/profdata"
)

// maxWarnings of one sort are printed: a rebuilt program has thousands.
const maxWarnings = 20

type mergeCommand struct {
	*command
	inputs      []profdata.Input
	format      string
	failureMode string
	only, skip  pattern
	workers     uint

	instr  instrMerge
	sample sampleMerge
}

func (c *command) merge(ctx context.Context, args []string) error {
	m := &mergeCommand{command: c, format: "extbinary", failureMode: "any"}
	var weighted []profdata.Input
	c.outputFlag("-")
	c.flags.Func("weighted-input", "an input whose counts are multiplied, as `weight,file`", func(s string) error {
		in, err := parseWeighted(s)
		weighted = append(weighted, in)
		return err
	})
	list := c.flags.String("input-files", "", "take inputs from `file`, each line [WEIGHT,]FILE")
	c.alias("f", "input-files")
	dumpList := c.flags.Bool("dump-input-file-list", false, "print the inputs and their weights, and merge nothing")
	c.selector("text", "write the text format", func() { m.format = "text" })
	c.selector("extbinary", "write the indexed format, or with --sample the extensible binary one (the default)", func() { m.format = "extbinary" })
	c.selector("binary", "write the indexed format, or with --sample the older binary one", func() { m.format = "binary" })
	c.choice(&m.failureMode, "failure-mode", "fail if `any` input is bad (the default), if all are, or only warn", "any", "all", "warn")
	c.flags.Var(&m.only, "function", "keep only the functions that match `regexp`")
	c.flags.Var(&m.skip, "no-function", "drop the functions that match `regexp`")
	c.flags.UintVar(&m.workers, "num-threads", 0, "read at most `n` inputs at a time (default: one for each core)")
	c.alias("j", "num-threads")
	c.kindFlags(m.instr.define, func(*flag.FlagSet) { m.sample.define(c) })

	files, err := c.parse("merge [flags] FILE|DIRECTORY...", args, -1)
	if err != nil {
		return err
	}
	if m.format != "text" && !*dumpList && !c.given("o") && !c.given("output") {
		return usagef("no output; name one with -o, or pass --text")
	}
	if m.inputs, err = c.listInputs(files, weighted, *list); err != nil {
		return err
	}
	switch {
	case *dumpList:
		var b strings.Builder
		for _, in := range m.inputs {
			fmt.Fprintf(&b, "%d,%s\n", in.Weight, in.Path)
		}
		_, err := io.WriteString(c.Out, b.String())
		return err
	case c.sample:
		return m.mergeSamples(ctx)
	}
	return m.mergeCounters(ctx)
}

// A pattern is a flag that matches names.
type pattern struct {
	text string
	re   *regexp.Regexp
}

func (p *pattern) String() string { return p.text }

func (p *pattern) Set(s string) (err error) {
	if p.text = s; strings.HasPrefix(s, "?") { // no regexp begins so, but MSVC's names do
		s = regexp.QuoteMeta(s)
	}
	p.re, err = regexp.Compile(s)
	return err
}

// unwanted applies --function and --no-function, by a way of matching.
func (m *mergeCommand) unwanted(matches func(*pattern) bool) bool {
	return m.only.text != "" && !matches(&m.only) || m.skip.text != "" && matches(&m.skip)
}

// checkYield keeps a merge that found nothing from passing for a success.
func (m *mergeCommand) checkYield(merged, functions int) error {
	switch {
	case functions > 0 || m.failureMode == "warn":
		return nil
	case merged == 0:
		return errors.New("no input could be merged")
	}
	return errors.New("the inputs hold no function; --failure-mode=warn writes the empty profile")
}

func warnEach[T any](c *command, format string, items []T) {
	for _, item := range items[:min(len(items), maxWarnings)] {
		c.warnf(format, item)
	}
	if len(items) > maxWarnings {
		c.warnf("and %d more like that", len(items)-maxWarnings)
	}
}

// progress shows how far the merge is, on a terminal.
func (m *mergeCommand) progress() func(done, total int) {
	const step = 500
	if !m.ErrIsTerminal() || len(m.inputs) < step {
		return nil
	}
	return func(done, total int) {
		if done == total {
			fmt.Fprint(m.Err, "\x1b[K")
		} else if done%step == 0 {
			fmt.Fprintf(m.Err, "merged %d of %d\r", done, total)
		}
	}
}

// instrMerge is the flags for merging instrumentation profiles.
type instrMerge struct {
	sparse, keepVTables, repair, allowLoss bool
	version, llvm                          int
	traces, traceLength                    int
}

func (o *instrMerge) define(f *flag.FlagSet) {
	f.BoolVar(&o.sparse, "sparse", false, "leave out the functions that never ran")
	f.BoolVar(&o.keepVTables, "keep-vtable-symbols", false, "keep the names of virtual tables")
	f.BoolVar(&o.repair, "repair", false, "read raw profiles as 'rewrite --repair' does")
	f.IntVar(&o.version, "indexed-version", profdata.DefaultVersion, "write indexed version `n`, from 7 to 14")
	f.IntVar(&o.llvm, "for-llvm", 0, "write the indexed version of LLVM `release`, from 13 to 23")
	f.BoolVar(&o.allowLoss, "allow-loss", false, "drop what that version has no place for")
	f.IntVar(&o.traces, "temporal-profile-trace-reservoir-size", 100, "keep at most `n` traces")
	f.IntVar(&o.traceLength, "temporal-profile-max-trace-length", 10000, "keep at most `n` functions of a trace")
}

func (m *mergeCommand) instrWriteOptions() (*profdata.WriteOptions, error) {
	o := &m.instr
	opts := &profdata.WriteOptions{Version: o.version, OmitVTableNames: !o.keepVTables}
	if m.format == "text" {
		opts.Format = profdata.Text
	}
	byVersion, byRelease := m.given("indexed-version"), m.given("for-llvm")
	if byRelease {
		opts.Version = profdata.VersionOfLLVM(o.llvm)
	}
	switch {
	case byVersion && byRelease, (byVersion || byRelease) && m.format == "text":
		return nil, usagef("--indexed-version, --for-llvm and --text exclude one another")
	case byRelease && opts.Version == 0:
		return nil, usagef("LLVM %d is unknown; releases 13 to 23 are supported", o.llvm)
	case opts.Version < profdata.MinVersion || opts.Version > profdata.MaxVersion:
		return nil, usagef("indexed version %d is unknown; versions %d to %d are supported", opts.Version, profdata.MinVersion, profdata.MaxVersion)
	case o.traces <= 0 || o.traceLength <= 0:
		return nil, usagef("the limits on traces must be positive")
	}
	return opts, nil
}

func (m *mergeCommand) mergeCounters(ctx context.Context) error {
	write, err := m.instrWriteOptions()
	if err != nil {
		return err
	}
	p, report, err := profdata.Merge(ctx, m.inputs, &profdata.MergeOptions{
		Read:           &profdata.ReadOptions{Repair: m.instr.repair},
		SkipBadInputs:  m.failureMode != "any",
		Workers:        int(m.workers),
		MaxTraces:      m.instr.traces,
		MaxTraceLength: m.instr.traceLength,
		Progress:       m.progress(),
	})
	if err != nil {
		return advise(err)
	}
	for _, failure := range report.Failed {
		m.warnf("%v", advise(failure))
	}
	warnEach(m.command, "%s: the file is empty, and was passed over", report.Empty)
	warnEach(m.command, "%v", report.Conflicts)
	warnEach(m.command, "a counter of %q overflowed, and stays at the largest count", report.Saturated)
	if err := m.checkYield(report.Merged, len(p.Functions)); err != nil {
		return err
	}
	p.DeleteFunc(func(fn *profdata.Function) bool {
		return m.unwanted(func(p *pattern) bool { return p.re.MatchString(fn.Name) })
	})
	if m.instr.sparse {
		p.Sparsify()
	}
	if len(p.Functions) == 0 {
		m.warnf("the output holds no function")
	}
	return m.writeProfile(ctx, m.instr.allowLoss, func(w io.Writer, allowLoss bool) error {
		write.AllowLoss = allowLoss
		return p.Write(w, write)
	})
}
