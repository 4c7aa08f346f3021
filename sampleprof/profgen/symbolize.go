package profgen

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/refine"
)

// A Symbolizer tells where a program's instructions came from. An
// [*elfload.File] is one, and its methods state the contracts; a JIT can be
// another. Its methods must be safe for concurrent use. Pseudo probes, zero fill
// of functions that never ran, and the symbol list need an *elfload.File, or a
// type that embeds one.
type Symbolizer interface {
	// Insts yields the instructions that begin in [start, end), by address.
	Insts(start, end uint64) iter.Seq[elfload.Inst]
	// FuncAt returns the function that holds vaddr, or nil. Its first span
	// begins at its entry.
	FuncAt(vaddr uint64) (*elfload.Func, error)
	// AppendFrames appends the frames of the instruction at vaddr, outermost
	// first, or none if it has no source position.
	AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error)
}

// Symbolize makes a profile from a binary's counts, which it leaves as they
// are. The profile is context-sensitive if branch stacks were counted with
// contexts, and goes by pseudo probes if the binary has them. It shares nothing
// with the counts or the binary.
//
// From sampled addresses it estimates how often the code ran, and makes a flat
// profile of that; see [ProfileOptions.RawWeights]. Two microseconds of CPU time
// count as one instruction. Counts that would exceed a compiler's 32 bits are all
// halved until they fit.
//
// Counts in code that several functions share, after identical code folding, go to the
// function that the caller names. The others stay with the first of those functions.
// [ProfileOptions.Note] tells of both.
//
// A binary without debug information is an [elfload.ErrNoDebugInfo], and counts
// that fall in no function are an [ErrNoSamples], unless zero fill was asked for.
// Counts whose [lbr.Origin] names another build are an [ErrOtherBuild].
func Symbolize(
	ctx context.Context, counts *lbr.Counts, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	opts = cmp.Or(opts, new(ProfileOptions))
	return symbolizeAndNote(ctx, input{counts: counts.Clone()}, sym, opts)
}

// symbolizeAndNote is symbolize for a caller who gets no report.
func symbolizeAndNote(
	ctx context.Context, in input, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	if err := symtab.CheckOrigin(in.counts, sym); err != nil {
		return nil, err
	}
	var notes []string
	if opts.Note != nil && in.counts.AddressesOnly() && in.counts.Sampling().Samples > 0 {
		if wanted := samplesWanted(in.counts); wanted > 0 {
			notes = append(notes, noteOnFewSamples(wanted, in.counts))
		}
	}
	profile, made, err := symbolize(ctx, in, sym, opts)
	if err == nil && opts.Note != nil {
		for _, note := range slices.Concat(notes, made.notes(), noteOnPeak(profile)) {
			opts.Note(note)
		}
	}
	return profile, err
}

// Refine applies to an existing profile of a binary the last steps of
// [Symbolize]: pre-inlining, merging, trimming and nesting, and the symbol
// list. So the contexts of many hosts can be merged before any is given up. It
// returns a new profile, and leaves the old one as it was.
//
// With [ProfileOptions.GCC] or ForGCC the profile is first adapted to that release, or else to
// its own, by [sampleprof.Profile.AdaptToGCC], whose notes go to [ProfileOptions.Note].
func Refine(
	ctx context.Context, profile *sampleprof.Profile, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	opts = cmp.Or(opts, new(ProfileOptions))
	if opts.isForGCC() {
		return refineForGCC(ctx, profile, sym, opts)
	}
	table := symtab.New(ctx, sym, opts.tableOptions())
	return refine.New(ctx, table, opts.refineConfig()).Copy(profile)
}

// An input is what a profile is made from.
type input struct {
	counts      *lbr.Counts         // by contexts of addresses; they are used up
	named       []build.NamedCounts // more, by contexts of names
	hasContexts bool                // even if the counts do not say so

	// These make the parts of a kernel agree.
	halvings      int // the least, for sampled addresses
	flowSensitive bool
	outsideCalls  []build.OutsideCall
}

// compromises are what a profile had to give up.
type compromises struct {
	halvings    int
	withoutFlow []string // the names of functions
	folding     []string // notes
	sourceNames []string // of functions that lack their linkage names
	compiler    []string // notes on what the compiler will make of the profile
}

func symbolize(
	ctx context.Context, in input, sym Symbolizer, opts *ProfileOptions,
) (_ *sampleprof.Profile, made compromises, _ error) {
	tableOptions := opts.tableOptions()
	if len(in.named) > 0 {
		tableOptions.UseProbes = false // Contexts of names have lines as their call sites.
	}
	if opts.isForGCC() {
		tableOptions = symtab.Options{}
	}
	table := symtab.New(ctx, sym, tableOptions)
	if err := table.CheckDebugInfo(); err != nil {
		return nil, made, err
	}
	if in.counts.Len() == 0 && len(in.named) == 0 && !opts.ZeroFill {
		return nil, made, fmt.Errorf("%w: the counts are empty", ErrNoSamples)
	}
	config := opts.buildConfig()
	config.FlowSensitive = in.flowSensitive
	config.OutsideCalls = in.outsideCalls
	if in.counts.AddressesOnly() {
		config.Survey = callstacks.NewSurvey(table, in.counts)
	}
	if opts.isForGCC() {
		return gccProfile(ctx, table, in, config.Survey, opts)
	}
	builder := build.New(table, config)
	refiner := refine.New(ctx, table, opts.refineConfig())

	var flat *sampleprof.Profile
	switch {
	case in.counts.AddressesOnly() && opts.RawWeights:
		flat, made.halvings = flatThatFits(builder, estimate.RawWeights(config.Survey).Total(), in.halvings)
	case in.counts.AddressesOnly():
		executions := estimate.Executions(ctx, config.Survey, estimate.CompilerUnit)
		made.withoutFlow = executions.WithoutFlow
		flat, made.halvings = flatThatFits(builder, executions.Counts.Total(), in.halvings)
	case in.counts.HasContexts() || in.hasContexts:
		profile, err := contextProfile(table, builder, refiner, in)
		made.folding = builder.FoldingNotes()
		made.sourceNames = table.WithoutLinkageNames()
		made.compiler = noteOnGCCBuild(table, profile)
		return profile, made, err
	default:
		flat = builder.Flat(in.counts.Total())
	}
	made.folding = builder.FoldingNotes()
	made.sourceNames = table.WithoutLinkageNames()
	made.compiler = noteOnGCCBuild(table, flat)
	if flat.Len() == 0 {
		failEmpty(table)
	}
	profile, err := refiner.Flat(flat)
	return profile, made, err
}

func contextProfile(
	table *symtab.Table, builder *build.Builder, refiner *refine.Refiner, in input,
) (*sampleprof.Profile, error) {
	contexts := builder.Contexts(in.counts, in.named)
	return refiner.Contexts(builder.Flags(), contexts.Functions(), func() *ctxtree.Node {
		root := contexts.Tree()
		if len(root.Children) == 0 {
			failEmpty(table)
		}
		return root
	})
}

// failEmpty says why counts gave no function, unless an earlier error does.
func failEmpty(table *symtab.Table) {
	if table.Err() != nil {
		return
	}
	needed := "debug information; " + table.DebugInfoAdvice()
	if table.ByProbes() {
		needed = "pseudo probes; build the code that runs with -fpseudo-probe-for-profiling, " +
			"or ignore the probes (ProfileOptions.IgnoreProbes)"
	}
	table.Fail(fmt.Errorf("%w: nothing was counted in a function of %s that has %s",
		ErrNoSamples, table.Name(), needed))
}
