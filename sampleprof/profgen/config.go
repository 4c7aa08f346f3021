package profgen

import (
	"cmp"
	"math"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/preinline"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/refine"
)

// This file gives each internal package its part of the options. The defaults,
// which are llvm-profgen's, are all filled in here.
const (
	unlimited = -1

	defaultHotCutoff  = 990_000
	defaultColdCutoff = 999_999

	defaultHotSize      = 1500
	defaultColdSize     = 0
	defaultInlinedBonus = 100
	defaultGrowth       = 12
	defaultMinSize      = 100
	defaultMaxSize      = 50_000
)

// Bounds on the frames of sampled call stacks, which llvm-profgen does not have.
const (
	defaultStackFrames = 2_000_000
	// leastStackFrames folds every stack as far as it will go.
	leastStackFrames = 1
)

// valueOr returns what p points at, or else the fallback.
func valueOr[T int | uint64 | bool](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

func (o *CountOptions) matchConfig() match.Config {
	return match.Config{Kernel: o.Kernel, Match: o.Match, Find: o.Find}
}

func (o *CountOptions) countConfig() count.Config {
	config := count.Config{
		PIDs:            o.PIDs,
		Events:          o.eventNames(),
		IgnoreStacks:    o.IgnoreStacks,
		FlatBranches:    o.FlatBranches,
		RequireBranches: o.RequireBranches,
		AllowMismatch:   o.AllowMismatch,
		KeepPartial:     o.KeepPartial,
		Workers:         o.Workers,
		MaxStackFrames:  cmp.Or(o.MaxStackFrames, defaultStackFrames),
	}
	if o.MaxStackFrames < 0 {
		config.MaxStackFrames = math.MaxInt
	}
	if o.Progress != nil {
		config.Progress = func(recording string, bytes int64, samples uint64) {
			o.Progress(Progress{Recording: recording, Bytes: bytes, Samples: samples})
		}
	}
	return config
}

// goesByLines reports whether a binary's profile would go by source lines.
func (o *ProfileOptions) goesByLines(bin *elfload.File) bool {
	return o.IgnoreProbes || o.isForGCC() || !bin.HasProbes()
}

func (o *ProfileOptions) tableOptions() symtab.Options {
	return symtab.Options{UseProbes: !o.IgnoreProbes, UseSymbols: !o.IgnoreSymbols, CompilerNames: true}
}

func (o *ProfileOptions) buildConfig() build.Config {
	return build.Config{
		ZeroFill:     o.ZeroFill,
		SumTotals:    o.SumTotals,
		MaxCycle:     valueOr(o.Contexts.MaxCycle, unlimited),
		MaxDepth:     valueOr(o.Contexts.MaxDepth, unlimited),
		MaxCallDepth: valueOr(o.Contexts.MaxCallDepth, unlimited),
		MaxTailCalls: valueOr(o.Contexts.MaxTailCalls, unlimited),
	}
}

func (o *ProfileOptions) refineConfig() refine.Config {
	return refine.Config{
		TrimCold:          o.TrimCold,
		MarkPreInlined:    o.MarkPreInlined,
		SymbolList:        o.SymbolList,
		Thresholds:        o.thresholds,
		MergeCold:         valueOr(o.Contexts.MergeCold, o.PreInline.Off),
		ColdDepth:         o.Contexts.ColdDepth,
		Nest:              !o.Contexts.NoNesting,
		DuplicateIntoBase: o.Contexts.DuplicateIntoBase,
		PreInline:         !o.PreInline.Off,
		SizeByLines:       o.PreInline.SizeByLines,
		Limits:            o.PreInline.limits(),
	}
}

func (o *ProfileOptions) thresholds(summary *sampleprof.Summary) (hot, cold uint64) {
	hot = valueOr(o.HotCount, summary.MinCount(cmp.Or(o.HotCutoff, defaultHotCutoff)))
	cold = valueOr(o.ColdCount, summary.MinCount(cmp.Or(o.ColdCutoff, defaultColdCutoff)))
	return hot, cold
}

func (o *PreInlineOptions) limits() preinline.Limits {
	size := func(p *int, fallback int) uint64 { return uint64(max(valueOr(p, fallback), 0)) }
	return preinline.Limits{
		Replay:       o.Replay,
		HotSize:      size(o.HotSize, defaultHotSize),
		ColdSize:     size(o.ColdSize, defaultColdSize),
		InlinedBonus: size(o.InlinedBonus, defaultInlinedBonus),
		Growth:       size(o.Growth, defaultGrowth),
		MinSize:      size(o.MinSize, defaultMinSize),
		MaxSize:      size(o.MaxSize, defaultMaxSize),
	}
}
