package profgen

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/sampleprof"
)

// Refine applies to an existing profile of a binary the last steps of
// [Symbolize]: pre-inlining, merging, trimming and nesting, and the symbol
// list. So the contexts of many hosts can be merged before any is given up. It
// returns a new profile, and leaves the old one as it was.
func Refine(ctx context.Context, profile *sampleprof.Profile, sym Symbolizer, opts *ProfileOptions) (*sampleprof.Profile, error) {
	opts = orZero(opts)
	p := newProgram(ctx, sym, opts)
	if profile.Flags&sampleprof.ContextSensitive == 0 {
		copied := new(sampleprof.Profile)
		p.Fail(copied.Merge(profile, 1))
		return finishProfile(p, trimFlat(copied, opts), opts)
	}
	if !opts.PreInline.Off && !opts.PreInline.SizeByLines {
		p.Fail(p.checkDebugInfo())
	}
	p.hashedNames = profile.Flags&sampleprof.MD5Names != 0
	root := new(contextTree)
	var functions functionSet
	for f := range profile.Functions() {
		copied := samplesOf(p.nodeOf(root, f.Context()))
		copied.Attributes = f.Attributes
		p.Fail(copied.Merge(f, 1))
	}
	if p.hashedNames && p.file != nil {
		for sym := range p.file.SymbolsIn(0, math.MaxUint64) {
			if p.names[hashedName(withoutCloneSuffix(sym.Name))] != nil {
				functions.add(p.functionAt(sym.Addr))
			}
		}
	}
	for node := range root.all() {
		functions.add(p.functionNamed(node.fn.text))
	}
	refined := refineContexts(p, root, profile.Flags, startMeasuring(p, functions.list, &opts.PreInline), opts)
	for symbol := range profile.Symbols() {
		refined.AddSymbols(symbol)
	}
	return finishProfile(p, refined, opts)
}

// trimFlat trims a profile without contexts, in place.
func trimFlat(profile *sampleprof.Profile, opts *ProfileOptions) *sampleprof.Profile {
	if opts.TrimCold {
		_, cold := opts.thresholds(profile.Summary())
		profile.TrimCold(cold)
	}
	return profile
}

func (o *ProfileOptions) thresholds(summary *sampleprof.Summary) (hot, cold uint64) {
	return or(o.HotCount, summary.MinCount(cmp.Or(o.HotCutoff, 990_000))),
		or(o.ColdCount, summary.MinCount(cmp.Or(o.ColdCutoff, 999_999)))
}

// refineContexts turns a context tree into a profile.
func refineContexts(p *program, root *contextTree, flags sampleprof.Flags, sizes func() *sizeTree, opts *ProfileOptions) *sampleprof.Profile {
	var summary *sampleprof.Summary
	var group sync.WaitGroup
	group.Go(func() { summary = summarize(root) })
	in := preInliner{p: p, opts: &opts.PreInline, root: root}
	if !opts.PreInline.Off {
		in.survey()
	}
	group.Wait()
	hot, cold := opts.thresholds(summary)
	if !opts.PreInline.Off {
		// The top tenth of all samples varies less than the single hottest line.
		in.sizes, in.cold, in.hottest = sizes(), cold, summary.MinCount(100_000)
		in.run()
		flags |= sampleprof.PreInlined
	}

	profile := &sampleprof.Profile{Flags: flags | sampleprof.ContextSensitive}
	var frames []sampleprof.Frame
	root.each(func(node *contextTree) {
		if from := node.value.Function; from != nil {
			frames = node.appendContext(frames[:0])
			f := profile.AddContext(frames)
			f.Attributes = from.Attributes
			p.Fail(f.Merge(from, 1))
			node.value.Function = nil
		}
	})
	p.Fail(profile.TrimContexts(&sampleprof.TrimOptions{
		Threshold: hot,
		Merge:     or(opts.Contexts.MergeCold, opts.PreInline.Off),
		Depth:     opts.Contexts.ColdDepth,
		Drop:      opts.TrimCold,
		BaseOnly:  !opts.PreInline.Off,
	}))
	if !opts.Contexts.NoNesting {
		p.Fail(profile.Nest(&sampleprof.NestOptions{DuplicateIntoBase: opts.Contexts.DuplicateIntoBase}))
	}
	return profile
}

// summarize adds up each function's contexts first: apart, all would look cold.
func summarize(root *contextTree) *sampleprof.Summary {
	var flat sampleprof.Profile
	sums := make(map[*name]*sampleprof.Function)
	root.each(func(node *contextTree) {
		if f := node.value.Function; f != nil {
			sum := sums[node.fn]
			if sum == nil {
				sum = flat.AddFunction(node.fn.text)
				sums[node.fn] = sum
			}
			for loc, n := range f.Lines() {
				sum.AddSamples(loc, n)
			}
		}
	})
	return flat.Summary()
}

// finishProfile takes the steps that every kind of profile ends with.
func finishProfile(p *program, profile *sampleprof.Profile, opts *ProfileOptions) (*sampleprof.Profile, error) {
	// Every file has its own initializers under these names, so their samples
	// would be applied to the wrong code.
	profile.DeleteFunc(func(f *sampleprof.Function) bool {
		return strings.HasPrefix(f.Name(), "__cxx_global_var_init") || strings.HasPrefix(f.Name(), "__tls_init")
	})
	if opts.MarkPreInlined {
		profile.Flags |= sampleprof.PreInlined
		for f := range profile.Functions() {
			markPreInlined(f)
		}
	}
	if opts.SymbolList {
		for _, f := range p.allFunctions() {
			profile.AddSymbols(f.name)
		}
	}
	if profile.Len() == 0 {
		p.Fail(fmt.Errorf("%w: no function is left after trimming, and an empty profile would make the compiler take all code for cold", ErrNoSamples))
	}
	if err := p.Finish(p.file); err != nil {
		return nil, err
	}
	return profile, nil
}

func markPreInlined(f *sampleprof.Function) {
	f.Attributes |= sampleprof.ShouldBeInlined
	for _, inlinee := range f.Inlinees() {
		markPreInlined(inlinee)
	}
}
