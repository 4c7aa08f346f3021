package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw/profdata"
	"github.com/pgokit/pgokit/sampleprof"
)

const (
	// maxWarnings of one sort are printed: a rebuilt program has thousands.
	maxWarnings = 20
	// progressStep is the number of inputs between two lines of progress.
	progressStep = 500
)

// instrMergeFlags are the flags for merging instrumentation profiles.
type instrMergeFlags struct {
	sparse, keepVTables, repair, allowLoss bool
	version, llvm                          int
	traces, traceLength                    int
}

func (o *instrMergeFlags) declare(f *cli.FlagSet) {
	f.BoolVar(&o.sparse, "sparse", false, "leave out the functions that never ran")
	f.BoolVar(&o.keepVTables, "keep-vtable-symbols", false, "keep the names of virtual tables")
	f.BoolVar(&o.repair, "repair", false, "read raw profiles as 'rewrite --repair' does")
	f.Sets("repair", "ReadOptions.Repair")
	f.IntVar(&o.version, "indexed-version", 0,
		"write indexed version `n`, from 7 to 14 (default: the newest that the inputs' compilers read)")
	f.Sets("indexed-version", "WriteOptions.Version")
	f.IntVar(&o.llvm, "for-llvm", 0, "write the indexed version of LLVM `release`, from 13 to 23")
	f.BoolVar(&o.allowLoss, "allow-loss", false, "drop what that version has no place for")
	f.Sets("allow-loss", "WriteOptions.AllowLoss")
	f.IntVar(&o.traces, "temporal-profile-trace-reservoir-size", 100, "keep at most `n` traces")
	f.IntVar(&o.traceLength, "temporal-profile-max-trace-length", 10000, "keep at most `n` functions of a trace")
}

func (m *mergeCommand) mergeCounters(ctx context.Context) error {
	write, err := m.instrWriteOptions()
	if err != nil {
		return err
	}
	p, err := m.addCounters(ctx)
	if err != nil {
		return err
	}
	p.DeleteFunc(func(fn *profdata.Function) bool {
		return m.isFilteredOut(func(pat *pattern) bool { return pat.re.MatchString(fn.Name) })
	})
	if m.instrOpts.sparse {
		p.Sparsify()
	}
	if len(p.Functions) == 0 {
		m.Warnf("the output holds no function")
	}
	err = m.writeProfile(ctx, m.instrOpts.allowLoss, func(w io.Writer, allowLoss bool) error {
		write.AllowLoss = allowLoss
		return p.Write(w, write)
	})
	if err == nil && write.Format == profdata.Indexed && write.Version == 0 {
		m.noteUnsureVersion(p)
	}
	return err
}

// instrWriteOptions also checks the flags.
func (m *mergeCommand) instrWriteOptions() (*profdata.WriteOptions, error) {
	o := &m.instrOpts
	opts := &profdata.WriteOptions{
		Version:             o.version,
		OmitVTableNames:     !o.keepVTables,
		MaxLineLength:       m.limits.lineLength,
		MaxDecompressedSize: m.limits.decompressedSize,
	}
	asText := m.format == sampleprof.Text
	if asText {
		opts.Format = profdata.Text
	}
	byVersion := m.Flags.Given("indexed-version")
	byRelease := m.Flags.Given("for-llvm")
	if byRelease {
		opts.Version = profdata.VersionOfLLVM(o.llvm)
	}
	switch {
	case byVersion && byRelease, byVersion && asText, byRelease && asText:
		return nil, cli.Usagef("--indexed-version, --for-llvm and --text exclude one another")
	case byRelease && opts.Version == 0:
		return nil, cli.Usagef("LLVM %d is unknown; releases 13 to 23 are supported", o.llvm)
	case byVersion && (opts.Version < profdata.MinVersion || opts.Version > profdata.MaxVersion):
		return nil, cli.Usagef("indexed version %d is unknown; versions %d to %d are supported",
			opts.Version, profdata.MinVersion, profdata.MaxVersion)
	case o.traces <= 0 || o.traceLength <= 0:
		return nil, cli.Usagef("the limits on traces must be positive")
	}
	return opts, nil
}

// addCounters adds up the inputs, and warns of what was left out.
func (m *mergeCommand) addCounters(ctx context.Context) (*profdata.Profile, error) {
	inputs := make([]profdata.Input, len(m.inputs))
	for i, in := range m.inputs {
		inputs[i] = profdata.Input{Path: in.path, Weight: in.weight, Open: m.opener(in)}
	}
	read, err := m.instrReadOptions(ctx)
	if err != nil {
		return nil, err
	}
	read.Repair = m.instrOpts.repair
	read.SkipOverwritten = m.failureMode != failIfAny
	p, report, err := profdata.Merge(ctx, inputs, &profdata.MergeOptions{
		Read:           read,
		SkipBadInputs:  m.failureMode != failIfAny,
		Workers:        int(m.workers),
		MaxTraces:      m.instrOpts.traces,
		MaxTraceLength: m.instrOpts.traceLength,
		Progress:       m.progress(),
	})
	if err != nil {
		return nil, advise(err)
	}
	for _, failure := range report.Failed {
		m.Warnf("%v", advise(failure))
	}
	warnEach(m.command, "%s: the file is empty, and was passed over", report.Empty)
	warnEach(m.command, "%v", report.Omissions)
	warnEach(m.command, "%v", report.Conflicts)
	warnEach(m.command, "a counter of %q overflowed, and stays at the largest count", report.Saturated)
	sound := report.Merged - spoiledInputs(inputs, report)
	if err := m.checkNotEmpty(report.Merged, len(p.Functions), sound < len(inputs)); err != nil {
		return nil, err
	}
	if sound == 0 && m.failureMode == failIfAll {
		return nil, errors.New("no input is sound; --failure-mode=warn keeps the functions that are")
	}
	return p, nil
}

// spoiledInputs counts the inputs that were merged without an overwritten function.
func spoiledInputs(inputs []profdata.Input, report *profdata.Report) (n int) {
	isSpoiled := map[string]bool{}
	for _, omission := range report.Omissions {
		if omission.Kind == profdata.OverwrittenFunction {
			isSpoiled[omission.Path] = true
		}
	}
	for _, in := range inputs {
		if isSpoiled[in.Path] {
			n++
		}
	}
	return n
}

func warnEach[T any](c *command, format string, items []T) {
	for _, item := range items[:min(len(items), maxWarnings)] {
		c.Warnf(format, item)
	}
	if len(items) > maxWarnings {
		c.Warnf("and %d more like that", len(items)-maxWarnings)
	}
}

// progress shows how far a long merge is, on a terminal.
func (m *mergeCommand) progress() func(done, total int) {
	if !m.ErrIsTerminal() || len(m.inputs) < progressStep {
		return nil
	}
	return func(done, total int) {
		const clearToEndOfLine = "\x1b[K"
		if done == total {
			fmt.Fprint(m.Err, clearToEndOfLine)
		} else if done%progressStep == 0 {
			fmt.Fprintf(m.Err, "merged %d of %d\r", done, total)
		}
	}
}
