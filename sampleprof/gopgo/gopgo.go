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
// A binary without debug information is an [elfload.ErrNoDebugInfo], and counts
// that fall in no function are an [ErrNoSamples]. Counts whose [lbr.Origin] names another
// build are an [github.com/pgokit/pgokit/mmap.ErrOtherBuild].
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
	var fullWeight uint64 // that stands for all of the time
	if counts.AddressesOnly() {
		work = typeOfEvent(opts.Event)
		survey := callstacks.NewSurvey(table, counts)
		addAddresses(b, survey)
		calls = sampledCalls(table, survey).asWritten()
		fullWeight = totalWeight(counts)
		if !keepsWeights {
			// Only the proportions of the estimate matter, so the finest unit is best.
			executions := estimate.Executions(ctx, survey, time.Nanosecond)
			calls.raiseToShares(executedCalls(table, executions.Counts.Total()).asWritten(), fullWeight)
		}
	} else {
		addRanges(b, counts)
		calls = executedCalls(table, counts.Total()).asWritten()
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
	return prof, nil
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
