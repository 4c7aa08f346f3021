package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

// blendFlags are the flags that set the inputs' shares, and the output's range and size.
type blendFlags struct {
	normalize, agesFromFiles, fit bool
	halfLife                      time.Duration
	sizeLimit                     int64
}

func (o *blendFlags) declare(f *cli.FlagSet) {
	f.BoolVar(&o.normalize, "normalize", false,
		"give each input a share in proportion to its weight, whatever its unit or length")
	f.Func("half-life", "halve an input's weight for each `duration` of its age, such as 7d", func(value string) error {
		halfLife, err := parseAge(value)
		if err != nil || halfLife == 0 {
			return errors.New("expected a positive duration, such as 7d or 36h")
		}
		o.halfLife = halfLife
		return nil
	})
	f.BoolVar(&o.agesFromFiles, "age-from-mtime", false,
		"take an input without @AGE to be as old as its file was when the newest was written")
	f.BoolVar(&o.fit, "fit-32-bits", false, "scale the output down if its counts exceed what compilers keep")
	cli.Number(f, &o.sizeLimit, "output-size-limit",
		"drop the coldest functions until the output takes at most `bytes` (default: no limit)",
		cli.Range{Min: 0, Max: math.MaxInt64})
}

// setAges completes the ages of the inputs, and checks that a half-life has some to work on.
func (m *mergeCommand) setAges() error {
	o := &m.sampleOpts.blend
	if o.agesFromFiles {
		return m.setAgesFromFiles()
	}
	hasAge := func(in input) bool { return in.hasAge }
	if o.halfLife > 0 && !slices.ContainsFunc(m.inputs, hasAge) {
		return cli.Usagef("--half-life needs ages: pass --weighted-input=1@3d,FILE or --age-from-mtime")
	}
	return nil
}

func (m *mergeCommand) setAgesFromFiles() error {
	written := make(map[int]time.Time)
	var newest time.Time
	for i, in := range m.inputs {
		if in.hasAge {
			continue
		}
		if in.path == cli.Stdio {
			return cli.Usagef("standard input has no time of modification; give its age, as in --weighted-input=1@0d,-")
		}
		info, err := os.Stat(in.path)
		if err != nil {
			continue // the merge reports it, as --failure-mode says
		}
		written[i] = info.ModTime()
		if info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	for i, t := range written {
		m.inputs[i].age = newest.Sub(t)
		m.inputs[i].hasAge = true
	}
	return nil
}

// warnOfSwamping names the input that the largest outweighs most.
func (m *mergeCommand) warnOfSwamping(report *sampleprof.MergeReport) {
	if len(report.Swamped) == 0 {
		return
	}
	shares := report.Shares
	largest := slices.Index(shares, slices.Max(shares))
	smallest := report.Swamped[0]
	for _, i := range report.Swamped {
		if shares[i] < shares[smallest] {
			smallest = i
		}
	}
	others := ""
	if more := len(report.Swamped) - 1; more > 0 {
		others = fmt.Sprintf(", and %d more of the inputs", more)
	}
	m.Warnf("%s swamps %s, which has %.2g%% of the samples%s; if they differ in unit or length, "+
		"pass --normalize, so that the weights alone set their shares",
		m.inputs[largest].path, m.inputs[smallest].path, 100*shares[smallest], others)
}

// fitCounts scales the output to what compilers keep, or says how to.
func (m *mergeCommand) fitCounts(p *sampleprof.Profile) {
	o := &m.sampleOpts.blend
	isSaturated := p.Saturated()
	if isSaturated {
		m.Warnf("some counts have stopped at the limit of 64 bits, so their shares are wrong, " +
			"and no scaling afterwards restores them; lower the weights, or pass --normalize")
	}
	if o.fit || o.normalize {
		if factor := p.Fit32Bits(); factor != 1 {
			m.Logf("scaled all counts by %.4g, to fit 32 bits", factor)
		}
		return
	}
	if p.GCCRelease != 0 {
		return // GCC keeps 61 bits.
	}
	if peak := p.PeakCount(); peak > math.MaxUint32 && !isSaturated {
		m.Warnf("counts reach %d, and compilers keep only 32 bits, so hot branches would look even or inverted; "+
			"pass --fit-32-bits to scale the profile that is to be compiled with", peak)
	}
}

// limitSize applies --output-size-limit, and says what that cost.
func (m *mergeCommand) limitSize(p *sampleprof.Profile) error {
	limit := m.sampleOpts.blend.sizeLimit
	if limit == 0 {
		return nil
	}
	before := p.Len()
	report, err := p.TrimToSize(limit, &m.sampleOpts.write)
	if err != nil {
		return fmt.Errorf("--output-size-limit: %w", err)
	}
	if report.Removed == 0 {
		return nil
	}
	what := "functions"
	if p.Flags&sampleprof.ContextSensitive != 0 {
		what = "contexts"
	}
	m.Warnf("dropped the coldest %d of %d %s, with %.3g%% of the samples, to fit %d bytes",
		report.Removed, before, what, 100*report.RemovedShare, limit)
	return nil
}
