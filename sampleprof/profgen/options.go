package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// Options configure [Generate] and [GenerateAll]. Nil and the zero value mean
// llvm-profgen's defaults.
type Options struct {
	_       [0]func()
	Count   CountOptions
	Profile ProfileOptions
}

// CountOptions say which samples are counted. Nil and the zero value mean the
// defaults.
type CountOptions struct {
	_ [0]func()

	// Read configures the reading of each recording.
	Read perf.ReadOptions

	// PIDs, if not empty, are the only processes whose samples count. A sample
	// without a pid is read by the mappings of the first of them that has any.
	PIDs []mmap.PID

	// Event names the event whose samples count, with or without its PMU and
	// modifiers: "cycles" also finds "cycles:u" and "cpu_core/cycles/u". The
	// default is the event with branch stacks, or else the one with most samples.
	//
	// Events are not mixed unless Events says so. But an event that was opened
	// once for each kind of core, or once for user code and once for the kernel,
	// is one event.
	Event string

	// Events names more events, in the same way as Event, and the samples of all of them
	// are added up. Each recording must have at least one of them, and each of them must be
	// in at least one recording.
	Events []string

	// Kernel says that the binary is the recorded kernel's vmlinux. That is
	// assumed of a binary that is linked into the upper half of memory. Modules
	// are known as such either way. With it, a note names the parts of the kernel
	// that were sampled and have no binary.
	Kernel bool

	// IgnoreStacks gives flat counts even if samples have call stacks.
	IgnoreStacks bool

	// FlatBranches counts branch stacks as if they had been recorded without call stacks.
	// It is for optimizers that have no use for calling contexts. It differs from
	// IgnoreStacks in two ways: samples in a prologue count too, and samples without branch
	// stacks keep their call stacks, which the estimate needs.
	FlatBranches bool

	// MaxStackFrames bounds the memory that the call stacks of sampled addresses
	// take. Beyond so many frames in all distinct stacks, the deepest are folded
	// as [github.com/pgokit/pgokit/lbr.Counts.FoldStacks] describes, and
	// the report says so. 0 means two million, and a negative number no bound.
	// [Generate] keeps only what a sample profile needs, whatever the bound.
	MaxStackFrames int

	// RequireBranches makes a recording whose branch stacks give no ranges an
	// [ErrNoBranches]. By default its sampled addresses are counted.
	RequireBranches bool

	// AllowMismatch counts a file of the binary's name even if, with no build
	// id of its own to go by, its samples do not fit the binary's code or it was
	// replaced during the recording. It also counts a kernel that does not fit.
	AllowMismatch bool

	// MinUsed, from 0 to 1, is the least share of all samples that a binary
	// must get. Less is an [ErrTooFewUsed].
	MinUsed float64

	// Match, if set, decides which mappings are a binary's, in place of build
	// ids and names. It also says at what offset in the mapped file the binary
	// begins: 0, unless it is stored in an archive such as an APK. It is called
	// from one goroutine at a time, possibly often for one mapping. It is not
	// asked about the binaries that Find adds.
	Match func(bin *elfload.File, m mmap.Mapping) (at mmap.Offset, ok bool)

	// Find, if set, lets [CountAll] and [GenerateAll] take on more binaries:
	// it is asked once for each sampled file that is none of theirs, and returns
	// the binary or nil. It is called from one goroutine at a time. See [Dir].
	//
	// With Kernel, an [elfload.FormatError] for a module does not end the run: a note
	// says why it was left out. See [Dir.FindKernel].
	Find func(mmap.File) (*elfload.File, error)

	// KeepPartial changes what happens when the context ends. The run then stops reading
	// its recordings but does not fail. It finishes with what it has counted, and
	// [Report.Partial] says so.
	KeepPartial bool

	// Workers is the number of goroutines that count; 0 means GOMAXPROCS.
	// Results do not depend on it.
	Workers int

	// Progress, if set, is called often while recordings are read, from one
	// goroutine at a time. It holds up the work, and so should be quick.
	Progress func(Progress)
}

// eventNames returns all that Event and Events name.
func (o *CountOptions) eventNames() []string {
	return slices.DeleteFunc(append([]string{o.Event}, o.Events...), func(name string) bool { return name == "" })
}

// Progress says how far the reading of the recordings has got. It is a plain,
// comparable value, and zero before anything is read.
type Progress struct {
	_ struct{}
	// Recording is the name of the one being read.
	Recording string
	// Bytes is how much of it has been read, or 0 for a [Source].
	Bytes int64
	// Samples is the number read so far, of all recordings.
	Samples uint64
}

// ProfileOptions say what profile is made from counts. Nil and the zero value
// mean llvm-profgen's defaults; its flag is named beside each field.
type ProfileOptions struct {
	_ [0]func()

	// IgnoreProbes goes by source lines even if the binary has pseudo probes
	// (--use-dwarf-correlation).
	IgnoreProbes bool

	// IgnoreSymbols uses only the pseudo probes of functions that DWARF
	// describes (--load-function-from-symbol=0).
	IgnoreSymbols bool

	// RawWeights puts the weights of sampled addresses, such as nanoseconds, into the
	// profile as if they were numbers of executions. By default, profgen estimates from the
	// weights how often the code ran, which llvm-profgen does not do. The option has no
	// effect on counts of branch stacks.
	RawWeights bool

	// ZeroFill gives a flat profile every function of the binary, those that
	// never ran with counts of 0 (--fill-zero-for-all-funcs).
	ZeroFill bool

	// SumTotals makes a function's total the sum of its lines, not of its
	// instructions (--update-total-samples).
	SumTotals bool

	// SymbolList adds the names of all the binary's functions to the profile
	// (--populate-profile-symbol-list).
	SymbolList bool

	// TrimCold leaves out cold functions and contexts (--trim-cold-profile).
	TrimCold bool

	// MarkPreInlined asks the compiler to repeat every inlining in the profile
	// (--mark-all-context-preinlined).
	MarkPreInlined bool

	// HotCount and ColdCount, if set, replace the thresholds of the profile's
	// summary (--profile-summary-hot-count, --profile-summary-cold-count).
	HotCount, ColdCount *uint64

	// HotCutoff and ColdCutoff are the shares of all samples, in millionths, at
	// which the summary gives those thresholds; 0 means 990000 and 999999
	// (--profile-summary-cutoff-hot, --profile-summary-cutoff-cold).
	HotCutoff, ColdCutoff uint32

	// Contexts and PreInline apply to counts that have calling contexts.
	Contexts  ContextOptions
	PreInline PreInlineOptions

	// Note, if set, is called by [Symbolize] and [Unsymbolized.Symbolize] with each note
	// that [Generate] would put in its report, such as that of too few samples.
	Note func(text string)

	// GCC makes a profile for gcc -fauto-profile, to be written in the format
	// [github.com/pgokit/pgokit/sampleprof.GCC]. It is for the release that built most of
	// the code that ran; if GCC built none of it, the error is [ErrWrongCompiler]. Such a
	// profile is flat and goes by lines. Of the other fields it heeds only RawWeights,
	// ZeroFill, TrimCold with its thresholds, and Note.
	GCC bool

	// ForGCC, if not 0, is the release of GCC that the profile is for, from 11 on, whatever
	// built the binary. It implies GCC.
	ForGCC int
}

func (o *ProfileOptions) isForGCC() bool { return o.GCC || o.ForGCC != 0 }

// ContextOptions shape calling contexts. Where a limit is a pointer, nil or a
// negative number means none. The zero value means llvm-profgen's defaults.
type ContextOptions struct {
	_ [0]func()

	// MaxCycle is the longest run of frames whose repetition is removed
	// (--compress-recursion).
	MaxCycle *int

	// MaxDepth is the most callers that a context keeps, inlined ones included
	// (--csprof-max-context-depth).
	MaxDepth *int

	// MaxCallDepth is the most real calls that a context keeps, with pseudo
	// probes (--csprof-max-unsymbolized-context-depth).
	MaxCallDepth *int

	// MaxTailCalls is the longest chain of tail calls whose frames are put
	// back, with pseudo probes; 0 puts back none (--max-search-depth,
	// --infer-missing-frames=0).
	MaxTailCalls *int

	// MergeCold says whether cold contexts are cut to their last ColdDepth
	// frames and added up. Nil means only if the pre-inliner is off
	// (--csprof-merge-cold-context).
	MergeCold *bool

	// ColdDepth is that number of frames; 0 means 1
	// (--csprof-max-cold-context-depth).
	ColdDepth int

	// NoNesting keeps each context as a function of its own, and not as an
	// inlinee of its caller (--gen-cs-nested-profile=0).
	NoNesting bool

	// DuplicateIntoBase also adds each nested context to the top-level function
	// of its name (--generate-merged-base-profiles).
	DuplicateIntoBase bool
}

// PreInlineOptions steer the pre-inliner, which keeps the contexts that the
// compiler should inline, and adds the others to their functions' own samples.
// Sizes are in bytes of code. A nil field has the default that is stated.
type PreInlineOptions struct {
	_ [0]func()

	// Off keeps all contexts (--csspgo-preinliner=0).
	Off bool

	// Replay inlines just what the profiled binary had inlined
	// (--csspgo-replay-preinline).
	Replay bool

	// SizeByLines takes a function's number of sampled lines as its size
	// (--use-context-cost-for-preinliner=0).
	SizeByLines bool

	// HotSize, times 100, is the largest callee inlined at the hottest calls;
	// 1500 (--sample-profile-hot-inline-threshold).
	HotSize *int

	// ColdSize is the size from which a callee is not inlined at a cold call;
	// 0 (--sample-profile-cold-inline-threshold).
	ColdSize *int

	// InlinedBonus multiplies the size allowed to a callee that the profiled
	// binary had inlined; 100
	// (--csspgo-preinliner-multiplier-for-previous-inlining).
	InlinedBonus *int

	// A function may grow to Growth times its size, but always to MinSize and
	// never past MaxSize; 12, 100 and 50000 (--sample-profile-inline-growth-limit,
	// --sample-profile-inline-limit-min, --sample-profile-inline-limit-max).
	Growth, MinSize, MaxSize *int
}
