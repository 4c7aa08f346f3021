package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/pgokit/pgokit/sampleprof"
)

// sampleMerge is the flags for merging sample profiles.
type sampleMerge struct {
	write                sampleprof.WriteOptions
	trim                 sampleprof.TrimOptions
	layout, symbolList   string
	partial, dropSymbols bool
}

func (o *sampleMerge) define(c *command) {
	f := c.flags
	f.BoolVar(&o.write.Compress, "compress-all-sections", false, "compress the extensible binary format")
	f.BoolVar(&o.write.MD5, "use-md5", false, "write names as hashes in the extensible binary format")
	f.BoolVar(&o.partial, "gen-partial-profile", false, "mark the profile as covering only part of the program")
	f.StringVar(&o.symbolList, "prof-sym-list", "", "add the names in `file` to the symbol list")
	f.BoolVar(&o.dropSymbols, "drop-profile-symbol-list", false, "drop the inputs' symbol lists")
	c.choice(&o.layout, "convert-sample-profile-layout", "`nest` contexts as inlinees, or make the profile flat", "nest", "flat")
	f.BoolVar(&o.trim.Merge, "sample-merge-cold-context", false, "merge cold contexts")
	f.BoolVar(&o.trim.Drop, "sample-trim-cold-context", false, "drop cold contexts")
	f.IntVar(&o.trim.Depth, "sample-frame-depth-for-cold-context", 1, "keep `n` frames of merged cold contexts")
}

func (m *mergeCommand) mergeSamples(ctx context.Context) error {
	o := &m.sample
	o.write.Format = map[string]sampleprof.Format{"extbinary": sampleprof.ExtBinary, "text": sampleprof.Text, "binary": sampleprof.Binary}[m.format]
	if o.write.Format != sampleprof.ExtBinary && (o.write.Compress || o.write.MD5 || o.partial || o.symbolList != "") {
		return usagef("--compress-all-sections, --use-md5, --gen-partial-profile and --prof-sym-list need --extbinary")
	}
	p, err := m.addSamples(ctx)
	if err != nil {
		return err
	}
	if o.dropSymbols {
		p.ClearSymbols()
	}
	if o.symbolList != "" {
		if err := m.eachLine(o.symbolList, func(name string) error { p.AddSymbols(name); return nil }); err != nil {
			return err
		}
	}
	if err := m.reshape(p); err != nil {
		return err
	}
	if o.partial {
		p.Flags |= sampleprof.Partial
	}
	if p.Len() == 0 {
		m.warnf("the output holds no function")
	}
	return m.Write(ctx, m.output, func(w io.Writer) error { return p.Write(w, &o.write) })
}

// addSamples reads a few inputs at a time, and adds them in order.
func (m *mergeCommand) addSamples(ctx context.Context) (*sampleprof.Profile, error) {
	sum, merged := &sampleprof.Profile{}, 0
	for batch := range slices.Chunk(m.inputs, cmp.Or(max(int(m.workers), 0), runtime.GOMAXPROCS(0))) {
		profiles, errs := make([]*sampleprof.Profile, len(batch)), make([]error, len(batch))
		var readers sync.WaitGroup
		for i, in := range batch {
			readers.Go(func() { profiles[i], errs[i] = readInput(m.command, in.Path, sampleprof.Read, nil) })
		}
		readers.Wait()
		for i, in := range batch {
			err := errs[i]
			if err == nil {
				err = m.tolerate(in.Path, sum.Merge(profiles[i], in.Weight))
			}
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case err == nil:
				merged++
			case m.failureMode == "any":
				return nil, err
			default:
				m.warnf("%v", err)
			}
		}
	}
	return sum, m.checkYield(merged, sum.Len())
}

// tolerate turns samples that were left out for their checksums into a warning.
func (m *mergeCommand) tolerate(where string, err error) error {
	if errors.Is(err, sampleprof.ErrChecksumMismatch) {
		m.warnf("%s: %v", where, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// reshape trims, converts and filters, in llvm-profdata's order.
func (m *mergeCommand) reshape(p *sampleprof.Profile) error {
	o := &m.sample
	if p.Flags&sampleprof.ContextSensitive != 0 && (o.trim.Merge || o.trim.Drop) {
		o.trim.Threshold = p.Summary().ColdThreshold()
		if err := m.tolerate("trimming contexts", p.TrimContexts(&o.trim)); err != nil {
			return err
		}
	}
	var err error
	switch o.layout {
	case "flat":
		err = p.Flatten()
	case "nest":
		err = p.Nest(nil)
	}
	unwanted := map[*sampleprof.Function]bool{}
	for fn := range p.Functions() {
		unwanted[fn] = m.unwanted(func(pat *pattern) bool {
			return pat.re.MatchString(fn.String()) ||
				p.Flags&sampleprof.MD5Names != 0 && fn.Name() == strconv.FormatUint(sampleprof.GUID(pat.text), 10)
		})
	}
	p.DeleteFunc(func(fn *sampleprof.Function) bool { return unwanted[fn] })
	return m.tolerate("converting the layout", err)
}
