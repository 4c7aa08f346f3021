package gopgo

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/unfold"
)

// ErrNoSamples reports that nothing was counted in code with a source position.
// It is the same error as package profgen's.
var ErrNoSamples = symtab.ErrNoSamples

// A Symbolizer tells where a program's instructions came from. An
// *[elfload.File] is one, and its methods state the contracts; a JIT can be
// another. The profile's file name and build id, the names of code without
// debug information, and telling which functions have no frame need an
// *elfload.File, or a type that embeds one.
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

// Options configure [Symbolize]. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// Event is the event whose periods weigh sampled addresses, as package
	// profgen reports it, and names their sample type. The clocks cpu-clock,
	// task-clock and cpu give cpu/nanoseconds, any other event NAME/count. The
	// default is the first event of the counts' [lbr.Origin], and without one
	// events/count. Counts of branch records ignore it.
	Event string

	// RawWeights leaves the weights of the calls as they were counted: from branch
	// records the number of calls that were seen, and from sampled addresses the
	// weight of the samples in the callee's own code. Such a profile must not be
	// merged with one from runtime/pprof, which it would drown.
	//
	// The weights are also left if nothing tells how much CPU time they stand for:
	// neither an Event that is a clock, nor [lbr.Counts.Sampling], which the counts
	// from package profgen always have.
	RawWeights bool

	// Note, if set, is called with each remark on what the profile had to leave in
	// doubt, such as which of several identical functions ran. The wording may change.
	Note func(text string)
}

// Symbolize makes a pprof profile from a binary's counts, which it leaves as
// they are. The same counts always give the same profile. It shares nothing
// with the counts or the binary, and its addresses are the binary's virtual
// addresses.
//
// Branch records with contexts give one sample for each source line in each
// context; all other counts give one for each instruction. If the values of a
// sample type would overflow their sum, they are all scaled down alike, and a
// comment in the profile says so.
//
// Counts in code that several functions share, after identical code folding, go to the
// function that the caller names. [Options.Note] tells of the others.
//
// A binary without debug information is an [elfload.ErrNoDebugInfo], and counts
// that fall in no function are an [ErrNoSamples]. Counts whose [lbr.Origin] names another
// build are an [lbr.ErrOtherBuild].
func Symbolize(ctx context.Context, counts *lbr.Counts, sym Symbolizer, opts *Options) (*profile.Profile, error) {
	opts = new(*cmp.Or(opts, new(Options)))
	opts.Event = cmp.Or(opts.Event, cmp.Or(counts.Origin().Events...))
	if err := symtab.CheckOrigin(counts, sym); err != nil {
		return nil, err
	}
	table := symtab.New(ctx, sym, symtab.Options{})
	if err := table.CheckDebugInfo(); err != nil {
		return nil, err
	}
	b := newBuilder(table, sym)
	work := profile.ValueType{Type: "instructions", Unit: "count"}
	samples := runtimeSamples(counts, opts)
	keepsWeights := opts.RawWeights || samples == 0
	var calls callGraph
	var notes []string
	var fullWeight uint64 // that stands for all of the time
	if counts.AddressesOnly() {
		work = typeOfEvent(opts.Event)
		survey := callstacks.NewSurvey(table, counts)
		executed := executionsOf(ctx, survey, keepsWeights)
		unfolder := newUnfolder(table, executed, survey)
		notes = unfolder.Stacks(survey.Stacks(), b.addStack)
		calls = sampledCalls(survey, unfolder).asWritten()
		fullWeight = totalWeight(counts)
		if !keepsWeights {
			executed, _ = unfolded(unfolder, executed)
			calls.raiseToShares(executedCalls(table, executed.Total()).asWritten(), fullWeight)
		}
	} else {
		var executed *lbr.Counts
		executed, notes = unfolded(newUnfolder(table, counts, nil), counts)
		addRanges(b, executed)
		calls = executedCalls(table, executed.Total()).asWritten()
		fullWeight = calls.total()
	}
	if err := table.Err(); err != nil {
		return nil, err
	}
	if !b.hasSource {
		return nil, fmt.Errorf("%w: nothing was counted in a function of %s that has debug information",
			ErrNoSamples, table.Name())
	}
	if !keepsWeights {
		calls.scale(fullWeight, samples)
	}
	for _, c := range calls.sorted() {
		b.addCall(c, calls[c])
	}
	prof := b.profile(work)
	if !keepsWeights {
		// Pprof merges only profiles with the same type of period.
		prof.PeriodType = &profile.ValueType{Type: "cpu", Unit: timeUnit}
		prof.Period = runtimeInterval.Nanoseconds()
	}
	if opts.Note != nil {
		for _, note := range notes {
			opts.Note(note)
		}
	}
	return prof, nil
}

// executionsOf returns how often the code ran, from time samples.
func executionsOf(ctx context.Context, survey *callstacks.Survey, keepsWeights bool) *lbr.Counts {
	if keepsWeights {
		return estimate.RawWeights(survey)
	}
	// Only the proportions of the estimate matter, so the finest unit is best.
	return estimate.Executions(ctx, survey, time.Nanosecond).Counts
}

func newUnfolder(table *symtab.Table, executed *lbr.Counts, survey *callstacks.Survey) *unfold.Unfolder {
	u := unfold.New(table, executed.Total(), survey)
	if u != nil {
		u.KeepsStacks = true
	}
	return u
}

// unfolded returns counts as they are if the unfolder is nil.
func unfolded(u *unfold.Unfolder, counts *lbr.Counts) (_ *lbr.Counts, notes []string) {
	if u == nil {
		return counts, nil
	}
	return u.Counts(counts.Contexts())
}

const timeUnit = "nanoseconds"

func typeOfEvent(event string) profile.ValueType {
	name, _, _ := strings.Cut(event, ":")
	switch name {
	case "cpu-clock", "task-clock", "cpu":
		return profile.ValueType{Type: "cpu", Unit: timeUnit}
	case "", callsType:
		return profile.ValueType{Type: "events", Unit: "count"}
	}
	return profile.ValueType{Type: event, Unit: "count"}
}
