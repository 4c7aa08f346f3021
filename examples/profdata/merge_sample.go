package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

// A layout is a value of --convert-sample-profile-layout.
type layout string

const (
	nestedLayout layout = "nest"
	flatLayout   layout = "flat"
)

// sampleMergeFlags are the flags for merging sample profiles.
type sampleMergeFlags struct {
	write                sampleprof.WriteOptions
	trim                 sampleprof.TrimOptions
	layout               layout
	symbolList           string
	partial, dropSymbols bool
	blend                blendFlags
	forGCC               int
}

const extBinaryFlags = "--compress-all-sections, --use-md5, --md5-prof-sym-list, --gen-partial-profile " +
	"and --prof-sym-list need --extbinary"

func (o *sampleMergeFlags) needsExtBinary() bool {
	return o.write.Compress || o.write.MD5 || o.write.MD5Symbols || o.partial || o.symbolList != ""
}

func (o *sampleMergeFlags) declare(f *cli.FlagSet) {
	f.BoolVar(&o.write.Compress, "compress-all-sections", false, "compress the extensible binary format")
	f.Sets("compress-all-sections", "WriteOptions.Compress")
	f.BoolVar(&o.write.MD5, "use-md5", false, "write names as hashes in the extensible binary format")
	f.Sets("use-md5", "WriteOptions.MD5")
	f.BoolVar(&o.partial, "gen-partial-profile", false, "mark the profile as covering only part of the program")
	f.StringVar(&o.symbolList, "prof-sym-list", "", "add the names in `file` to the symbol list")
	f.BoolVar(&o.dropSymbols, "drop-profile-symbol-list", false, "drop the inputs' symbol lists")
	f.Sets("drop-profile-symbol-list", "Profile.ClearSymbols")
	f.BoolVar(&o.write.MD5Symbols, "md5-prof-sym-list", false, "write the symbol list as hashes, for LLVM after 22")
	f.Sets("md5-prof-sym-list", "WriteOptions.MD5Symbols")
	cli.Choice(f, &o.layout, "convert-sample-profile-layout",
		"`nest` contexts as inlinees, or make the profile flat", nestedLayout, flatLayout)
	f.BoolVar(&o.trim.Merge, "sample-merge-cold-context", false, "merge cold contexts")
	f.BoolVar(&o.trim.Drop, "sample-trim-cold-context", false, "drop cold contexts")
	f.IntVar(&o.trim.Depth, "sample-frame-depth-for-cold-context", 1, "keep `n` frames of merged cold contexts")
	f.IntVar(&o.forGCC, "for-gcc", 0, "adapt the inputs to this `release` of GCC (default: the latest of theirs)")
	f.Sets("for-gcc", "MergeOptions.ForGCC")
	o.blend.declare(f)
}

func (m *mergeCommand) mergeSamples(ctx context.Context) error {
	o := &m.sampleOpts
	o.write.Format = m.format
	o.write.MaxLineLength = m.limits.lineLength
	o.write.MaxDepth = m.limits.depth
	if o.needsExtBinary() && m.format != sampleprof.ExtBinary {
		return cli.Usagef(extBinaryFlags)
	}
	if err := m.checkRelease(); err != nil {
		return err
	}
	p, err := m.addSamples(ctx)
	if err != nil {
		return err
	}
	if err := m.chooseFormat(p); err != nil {
		return err
	}

	// These steps are in llvm-profdata's order.
	if err := m.updateSymbols(p); err != nil {
		return err
	}
	if err := m.trimContexts(p); err != nil {
		return err
	}
	if err := m.convertLayout(p); err != nil {
		return err
	}
	if err := m.adaptAgain(p); err != nil {
		return err
	}
	m.filterSamples(p)
	if o.partial {
		p.Flags |= sampleprof.Partial
	}
	m.fitCounts(p)
	if err := m.limitSize(p); err != nil {
		return err
	}
	if p.Len() == 0 {
		m.Warnf("the output holds no function")
	}
	return m.WriteFile(ctx, m.output, func(w io.Writer) error { return p.Write(w, &o.write) })
}

// addSamples adds up the inputs, and warns of what was left out.
func (m *mergeCommand) addSamples(ctx context.Context) (*sampleprof.Profile, error) {
	inputs := make([]sampleprof.Input, len(m.inputs))
	for i, in := range m.inputs {
		inputs[i] = sampleprof.Input{
			Path: in.path, Open: m.opener(in), Weight: in.weight, Factor: in.factor, Age: in.age,
		}
	}
	p, report, err := sampleprof.Merge(ctx, inputs, &sampleprof.MergeOptions{
		Read:          m.limits.ofSamples(),
		SkipBadInputs: m.failureMode != failIfAny,
		Workers:       int(m.workers),
		Normalize:     m.sampleOpts.blend.normalize,
		HalfLife:      m.sampleOpts.blend.halfLife,
		ForGCC:        m.sampleOpts.forGCC,
	})
	inInputOrder := func(a, b *sampleprof.InputError) int { return cmp.Compare(a.Index, b.Index) }
	problems := slices.Concat(report.Failed, report.Mismatched)
	slices.SortStableFunc(problems, inInputOrder)
	for _, problem := range problems {
		m.Warnf("%v", advise(problem))
	}
	if err != nil {
		return nil, advise(err)
	}
	for _, note := range report.Notes {
		m.Warnf("%s", note)
	}
	m.warnOfSkippedSections(p)
	m.warnOfSwamping(report)
	hadSamples := slices.Max(report.Shares) > 0
	if p.Len() == 0 && hadSamples && m.failureMode != onlyWarn {
		return nil, errors.New("the weights round every count to 0, which leaves no function; " +
			"raise them, or pass --normalize")
	}
	return p, m.checkNotEmpty(report.Merged, p.Len(), report.Merged < len(m.inputs))
}

func (m *mergeCommand) updateSymbols(p *sampleprof.Profile) error {
	if m.sampleOpts.dropSymbols {
		p.ClearSymbols()
	}
	if m.sampleOpts.symbolList == "" {
		return nil
	}
	return m.readList(m.sampleOpts.symbolList, func(name string) error {
		p.AddSymbols(name)
		return nil
	})
}

func (m *mergeCommand) trimContexts(p *sampleprof.Profile) error {
	trim := m.sampleOpts.trim
	wanted := trim.Merge || trim.Drop
	if !wanted || p.Flags&sampleprof.ContextSensitive == 0 {
		return nil
	}
	trim.Threshold = p.Summary().ColdThreshold()
	return m.warnOfMismatch("trimming contexts", p.TrimContexts(&trim))
}

func (m *mergeCommand) convertLayout(p *sampleprof.Profile) error {
	var err error
	switch m.sampleOpts.layout {
	case flatLayout:
		err = p.Flatten()
	case nestedLayout:
		err = p.Nest(nil)
	}
	return m.warnOfMismatch("converting the layout", err)
}

// warnOfMismatch turns a step's error into a warning, if it says only that
// samples were left out for their checksums.
func (m *mergeCommand) warnOfMismatch(step string, err error) error {
	if errors.Is(err, sampleprof.ErrChecksumMismatch) {
		m.Warnf("%s: %v", step, err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	return nil
}

// filterSamples applies --function and --no-function. Where names are hashes, a
// pattern also matches the function whose whole name it is.
func (m *mergeCommand) filterSamples(p *sampleprof.Profile) {
	namesAreHashes := p.Flags&sampleprof.MD5Names != 0
	// DeleteFunc also asks about inlinees, but the flags are only for the top level.
	filteredOut := make(map[*sampleprof.Function]bool)
	for fn := range p.Functions() {
		filteredOut[fn] = m.isFilteredOut(func(pat *pattern) bool {
			if namesAreHashes && fn.Name() == strconv.FormatUint(sampleprof.GUID(pat.text), 10) {
				return true
			}
			return pat.re.MatchString(fn.String())
		})
	}
	p.DeleteFunc(func(fn *sampleprof.Function) bool { return filteredOut[fn] })
}
