// Package build turns counts into LLVM's sample profiles. It has four ways, since
// a profile is flat or has calling contexts, and goes by source lines or by
// pseudo probes:
//
//	          by lines           by probes
//	flat      flatlines.go       flatprobes.go
//	contexts  linecontexts.go    probecontexts.go
//
// A flat profile is whole when it leaves this package. Contexts leave it as a
// tree, which package refine makes a profile of.
package build

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/discriminator"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/unfold"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// Config has the fields of profgen's ProfileOptions and ContextOptions that
// apply here, with the defaults filled in. A negative limit is none.
type Config struct {
	ZeroFill, SumTotals bool

	// Survey is of the sampled addresses that the counts were made from, or nil.
	Survey *callstacks.Survey

	// These are for a part of a kernel. FlowSensitive holds even if the binary does not
	// show it, and OutsideCalls are added to a flat profile.
	FlowSensitive bool
	OutsideCalls  []OutsideCall

	MaxCycle, MaxDepth, MaxCallDepth, MaxTailCalls int
}

// A Builder makes one profile. Errors are kept by its table.
type Builder struct {
	table   *symtab.Table
	config  Config
	names   ctxtree.Names
	callees map[uint64]*ctxtree.Name // see [Builder.calleeAt]

	// flowSensitive says that the binary has flow-sensitive discriminators, which
	// a profile has whole.
	flowSensitive bool

	foldingNotes []string
}

// New returns a Builder for the program of a table.
func New(table *symtab.Table, config Config) *Builder {
	return &Builder{
		table:         table,
		config:        config,
		callees:       make(map[uint64]*ctxtree.Name),
		flowSensitive: config.FlowSensitive || IsFlowSensitive(table.File()),
	}
}

// IsFlowSensitive reports whether a binary, which may be nil, has flow-sensitive discriminators.
func IsFlowSensitive(file symtab.File) bool {
	if file == nil {
		return false
	}
	_, isMarked := file.Symbol("__llvm_fs_discriminator__")
	return isMarked
}

// Flags returns the flags that the binary gives a profile.
func (b *Builder) Flags() sampleprof.Flags {
	var flags sampleprof.Flags
	if b.table.ByProbes() {
		flags |= sampleprof.ProbeBased
	}
	if b.flowSensitive {
		flags |= sampleprof.FlowSensitive
	}
	return flags
}

// Flat makes a profile without contexts, whose inlinees are as the binary has them.
func (b *Builder) Flat(counts *lbr.Context) *sampleprof.Profile {
	if unfolded := b.unfold(slices.Values([]*lbr.Context{counts}), counts); unfolded != nil {
		counts = unfolded.Total()
	}
	profile := &sampleprof.Profile{Flags: b.Flags()}
	filled := b.functionsToFill(counts)
	stop := b.table.Prefetch(filled)
	defer stop()
	ranges := lbr.Disjoint(rangesWithZeros(counts, filled))
	if b.table.ByProbes() {
		var hit symtab.FunctionSet
		hit.AddHit(b.table, counts)
		index := b.indexProbes(hit.List())
		b.addProbes(profile, index, ranges, counts.Branches())
		b.addOutsideCallsByProbes(profile, index, counts)
	} else {
		b.addLines(profile, ranges)
		b.addCalls(profile, counts.Branches())
		b.addOutsideCallsByLines(profile, counts)
	}
	for f := range profile.Functions() {
		raiseToCalls(f)
		if b.config.SumTotals {
			f.RecomputeTotal()
		}
	}
	return profile
}

// FoldingNotes say what identical code folding has left in doubt in the last profile.
func (b *Builder) FoldingNotes() []string { return b.foldingNotes }

// HitsFolds reports whether any counts are in folded code.
func (b *Builder) HitsFolds(total *lbr.Context) bool { return unfold.Hits(b.table, total) }

// unfold returns the counts of some contexts, whose sum is total, with each twin's in its own
// copy of the code. It returns nil if none of them are in folded code.
func (b *Builder) unfold(contexts iter.Seq[*lbr.Context], total *lbr.Context) (unfolded *lbr.Counts) {
	if u := unfold.New(b.table, total, b.config.Survey); u != nil {
		unfolded, b.foldingNotes = u.Counts(contexts)
	}
	return unfolded
}

// functionsToFill returns the functions whose lines all get a count, if only of 0. To the
// compiler a line with the count 0 is cold, and a missing one is unknown.
func (b *Builder) functionsToFill(counts *lbr.Context) []*symtab.Function {
	var filled symtab.FunctionSet
	if b.config.ZeroFill {
		for _, f := range b.table.AllFunctions() {
			filled.Add(f)
		}
	}
	for r := range counts.Ranges() {
		filled.Add(b.table.FunctionAt(r.Start))
	}
	return filled.List()
}

// rangesWithZeros yields the ranges, and each of the functions as a range with the count 0.
func rangesWithZeros(counts *lbr.Context, filled []*symtab.Function) rangeCounts {
	return func(yield func(lbr.Range, uint64) bool) {
		for _, f := range filled {
			for span := range f.Spans() {
				if !yield(lbr.Range{Start: span.Start, End: span.End - 1}, 0) {
					return
				}
			}
		}
		counts.Ranges()(yield)
	}
}

func (b *Builder) newFinder(root *ctxtree.Node) ctxtree.Finder {
	return ctxtree.Finder{Root: root, MaxCycle: b.config.MaxCycle, MaxDepth: b.config.MaxDepth}
}

// rawLocation returns a frame's location with its discriminator still packed.
func rawLocation(f *elfload.Frame) sampleprof.Location {
	return sampleprof.Location{Line: f.LineOffset(), Discriminator: f.Discriminator}
}

// location returns a raw location as a profile has it.
func (b *Builder) location(raw sampleprof.Location) sampleprof.Location {
	if !b.flowSensitive {
		raw.Discriminator = discriminator.LLVM(raw.Discriminator).Base()
	}
	return raw
}

// lineCount returns the line of an instruction that ran n times, and how often that makes
// the line run. A line ran as often as its hottest instruction.
func (b *Builder) lineCount(raw sampleprof.Location, n uint64) (sampleprof.Location, uint64) {
	if !b.flowSensitive {
		n = sat.Mul(n, discriminator.LLVM(raw.Discriminator).Factor())
	}
	return b.location(raw), n
}

// calleeAt returns the function that a branch to vaddr enters, or nil.
func (b *Builder) calleeAt(vaddr uint64) *ctxtree.Name {
	callee, isKnown := b.callees[vaddr]
	if !isKnown {
		if text := b.table.CalleeAt(vaddr); text != "" {
			callee = b.names.Of(text)
		}
		b.callees[vaddr] = callee
	}
	return callee
}
