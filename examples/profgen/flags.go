package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

const (
	million    = 1_000_000 // cutoffs are in millionths of all samples
	maxThreads = 1024
	noLimit    = -1
)

func (s *settings) declareInputs(f *cli.FlagSet) {
	f.Repeated(&s.binaries, "binary", "the profiled executable, kernel module or shared `library`")
	f.StringVar(&s.binaryDir, "binary-dir", "",
		"take every sampled binary from this `directory` or perf build-id cache")
	f.StringVar(&s.load.DebugFile, "debug-binary", "", "the `file` with the binary's debug information")
	f.Sets("debug-binary", "Options.DebugFile")
	f.StringVar(&s.load.DWP, "dwp", "", "the `file` with the binary's split DWARF")
	f.Sets("dwp", "Options.DWP")
	f.Repeated(&s.load.DebugDirs, "debug-file-directory", "a `directory` of debug files (default /usr/lib/debug)")
	f.Sets("debug-file-directory", "Options.DebugDirs")

	f.Repeated(&s.recordings, "perfdata",
		"a recording: perf.data, perf script text or a pprof profile, told by the `file`'s content")
	f.Alias("perfdata", "pd", "perfscript", "ps", "pprof")
	f.Func("weighted-input", "a recording whose counts are multiplied, as `weight,file`; may be repeated",
		s.addWeightedRecording)
	f.Repeated(&s.unsymbolized, "unsymbolized-profile",
		"a `file` of counts from --format=counts or --skip-symbolization")
	f.Alias("unsymbolized-profile", "up")
	f.Repeated(&s.profiles, "llvm-sample-profile", "a sample `profile` to pre-inline, trim or nest")
}

// addWeightedRecording takes a value such as "0.5,perf.data".
func (s *settings) addWeightedRecording(value string) error {
	number, path, _ := strings.Cut(value, ",")
	weight, err := strconv.ParseFloat(number, 64)
	isPositive := weight > 0 && !math.IsInf(weight, 0)
	if err != nil || !isPositive || path == "" {
		return errors.New("want a weight above 0, a comma and a recording, such as 0.5,perf.data")
	}
	if s.weights == nil {
		s.weights = make(map[int]float64)
	}
	s.weights[len(s.recordings)] = weight
	s.recordings = append(s.recordings, path)
	return nil
}

// declareLimits stores the limits for recordings. The readers of all other
// inputs are given the same ones.
func (s *settings) declareLimits(f *cli.FlagSet) {
	read := &s.count.Read
	cli.Number(f, &read.MaxLineLength, "max-line-length",
		"the most `bytes` in a line of text (default 16 MiB)", cli.AtLeast(1))
	f.Sets("max-line-length", "ReadOptions.MaxLineLength", "TextOptions.MaxLineLength")
	cli.Number(f, &read.MaxDepth, "max-depth", "the deepest nesting of `frames` in any input", cli.AtLeast(1))
	f.Sets("max-depth", "ReadOptions.MaxDepth", "TextOptions.MaxDepth", "Options.MaxDepth")
	cli.Number(f, &read.MaxDecompressedSize, "max-decompressed-size",
		"the most `bytes` that any input may decompress to", cli.Range{Min: 1, Max: math.MaxInt64})
	f.Sets("max-decompressed-size", "ReadOptions.MaxDecompressedSize", "Options.MaxDecompressedSize")
}

func (s *settings) declareCounting(f *cli.FlagSet) {
	c := &s.count
	cli.NumberFunc(f, "pid", "count only this `process`; may be repeated", cli.AtLeast(0), func(pid mmap.PID) {
		c.PIDs = append(c.PIDs, pid)
	})
	f.Sets("pid", "CountOptions.PIDs")
	f.Repeated(&c.Events, "event",
		"count this `event`; may be repeated (default: the one with branch stacks, else with most samples)")
	f.Sets("event", "CountOptions.Event", "CountOptions.Events")
	f.BoolVar(&c.Kernel, "kernel", false,
		"the binaries are the recorded kernel's vmlinux and modules, which get one sample profile")
	f.Sets("kernel", "CountOptions.Kernel", "TextOptions.Kernel")
	f.BoolVar(&c.IgnoreStacks, "ignore-stack-samples", false, "make a flat profile even from samples with call stacks")
	f.Sets("ignore-stack-samples", "CountOptions.IgnoreStacks")
	cli.Number(f, &c.MaxStackFrames, "max-stack-frames",
		"for pprof, fold the stacks of time samples beyond this `number` of frames; -1 for none (default 2000000)",
		cli.AtLeast(-1))
	f.Sets("max-stack-frames", "CountOptions.MaxStackFrames")
	f.BoolVar(&c.RequireBranches, "require-branches", false, "fail rather than count sampled addresses")
	f.Sets("require-branches", "CountOptions.RequireBranches")
	f.BoolVar(&c.AllowMismatch, "allow-mismatch", false,
		"count samples even if they do not fit the binary's instructions")
	f.Sets("allow-mismatch", "CountOptions.AllowMismatch", "TextOptions.AllowMismatch")
	f.Func("branch-filter", "the `filter` (perf record -j) that text was recorded with",
		func(value string) (err error) {
			c.Read.BranchFilter, err = perf.ParseBranchFilter(value)
			return err
		})
	f.Sets("branch-filter", "ReadOptions.BranchFilter")
	f.Func("min-used", "fail if less than this `share` of the samples is used, such as 0.5 or 50%",
		func(value string) (err error) {
			c.MinUsed, err = parseShare(value)
			return err
		})
	f.Sets("min-used", "CountOptions.MinUsed")
	cli.Number(f, &c.Workers, "num-threads",
		"the `number` of goroutines that count (default: one for each core)", cli.Range{Max: maxThreads})
}

// parseShare parses a number from 0 to 1, which may be given as a percentage.
func parseShare(text string) (float64, error) {
	digits, isPercentage := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(digits, 64)
	if isPercentage {
		share /= 100
	}
	if err == nil && share >= 0 && share <= 1 {
		return share, nil
	}
	return 0, errors.New("want a share from 0 to 1, or from 0% to 100%")
}

func (s *settings) declareProfile(f *cli.FlagSet) {
	p := &s.profile
	f.BoolVar(&p.IgnoreProbes, "use-dwarf-correlation", false,
		"go by source lines even if the binary has pseudo probes")
	f.Sets("use-dwarf-correlation", "ProfileOptions.IgnoreProbes")
	f.Inverted(&p.IgnoreSymbols, "load-function-from-symbol",
		"with pseudo probes, take functions that DWARF lacks from the symbols (default true)")
	f.BoolVar(&p.RawWeights, "raw-weights", false,
		"take the weights of time samples for counts, and estimate no executions")
	f.BoolVar(&p.ZeroFill, "fill-zero-for-all-funcs", false, "give functions that never ran counts of 0")
	f.BoolVar(&p.SumTotals, "update-total-samples", false, "make a function's total the sum of its lines")
	f.BoolVar(&p.SymbolList, "populate-profile-symbol-list", false,
		"list all of the binary's functions in an extbinary profile")
	f.BoolVar(&p.TrimCold, "trim-cold-profile", false, "leave out cold functions and contexts")
	f.BoolVar(&p.MarkPreInlined, "mark-all-context-preinlined", false,
		"ask the compiler to repeat every inlining in the profile")

	counts := cli.Range{Max: math.MaxInt64}
	cli.OptionalNumber(f, &p.HotCount, "profile-summary-hot-count", "the `count` from which code is hot", counts)
	cli.OptionalNumber(f, &p.ColdCount, "profile-summary-cold-count", "the `count` up to which code is cold", counts)
	cutoffs := cli.Range{Min: 1, Max: million - 1}
	cli.Number(f, &p.HotCutoff, "profile-summary-cutoff-hot",
		"the `millionths` of all samples that are hot (default 990000)", cutoffs)
	cli.Number(f, &p.ColdCutoff, "profile-summary-cutoff-cold",
		"the `millionths` of all samples that are not cold (default 999999)", cutoffs)
}

func (s *settings) declareContexts(f *cli.FlagSet) {
	c := &s.profile.Contexts
	cli.OptionalNumber(f, &c.MaxCycle, "compress-recursion",
		"remove repeated runs of up to this many `frames` (default -1: any)", cli.AtLeast(noLimit))
	cli.OptionalNumber(f, &c.MaxDepth, "csprof-max-context-depth",
		"keep this many `callers` in a context (default -1: all)", cli.AtLeast(noLimit))
	cli.OptionalNumber(f, &c.MaxCallDepth, "csprof-max-unsymbolized-context-depth",
		"with pseudo probes, keep this many real `calls` (default -1: all)", cli.AtLeast(noLimit))

	f.BoolVar(&s.inferFrames, "infer-missing-frames", true, "put back the frames that tail calls removed")
	// llvm-profgen takes any uint32 here, which may not fit an int.
	cli.NumberFunc(f, "max-search-depth", "put back chains of up to this many tail `calls`",
		cli.Range{Max: math.MaxUint32}, func(n int64) { c.MaxTailCalls = new(int(min(n, math.MaxInt32))) })

	f.Switch("csprof-merge-cold-context", "merge cold contexts (default: if the pre-inliner is off)", func(on bool) {
		c.MergeCold = &on
	})
	cli.Number(f, &c.ColdDepth, "csprof-max-cold-context-depth",
		"keep this many `frames` of a cold context (default 1)", cli.AtLeast(1))
	f.Inverted(&c.NoNesting, "gen-cs-nested-profile", "write contexts as inlinees of their callers (default true)")
	f.BoolVar(&c.DuplicateIntoBase, "generate-merged-base-profiles", false,
		"also add each nested context to its function's own samples")
}

func (s *settings) declarePreInliner(f *cli.FlagSet) {
	p := &s.profile.PreInline
	f.Inverted(&p.Off, "csspgo-preinliner", "keep only the contexts that are worth inlining (default true)")
	f.BoolVar(&p.Replay, "csspgo-replay-preinline", false, "pre-inline just what the binary had inlined")
	f.Inverted(&p.SizeByLines, "use-context-cost-for-preinliner",
		"measure callees in bytes of code, not in lines (default true)")
	cli.OptionalNumber(f, &p.HotSize, "sample-profile-hot-inline-threshold",
		"a hundredth of the `size` inlined at the hottest calls (default 1500)", cli.AtLeast(0))
	cli.OptionalNumber(f, &p.ColdSize, "sample-profile-cold-inline-threshold",
		"the `size` below which cold calls are inlined (default 0)", cli.AtLeast(0))
	cli.OptionalNumber(f, &p.InlinedBonus, "csspgo-preinliner-multiplier-for-previous-inlining",
		"the `factor` on those for what was inlined before (default 100)", cli.AtLeast(0))
	cli.OptionalNumber(f, &p.Growth, "sample-profile-inline-growth-limit",
		"the `factor` by which a function may grow (default 12)", cli.AtLeast(0))
	cli.OptionalNumber(f, &p.MinSize, "sample-profile-inline-limit-min",
		"the `size` to which any function may grow (default 100)", cli.AtLeast(0))
	cli.OptionalNumber(f, &p.MaxSize, "sample-profile-inline-limit-max",
		"the `size` past which none may (default 50000)", cli.AtLeast(0))
}

func (s *settings) declareOutput(f *cli.FlagSet) {
	f.StringVar(&s.output, "output", "",
		"the profile's `path`; with several binaries, a directory, unless --kernel joins them")
	f.Alias("output", "o")
	s.selection = output.DeclareFlags(f)
	f.BoolVar(&s.write.MD5, "use-md5", false, "write names as MD5 hashes (extbinary)")
	f.Sets("use-md5", "WriteOptions.MD5")
	f.BoolVar(&s.write.Compress, "compress-all-sections", false, "compress the profile (extbinary)")
	f.Sets("compress-all-sections", "WriteOptions.Compress")

	cli.Choice(f, &s.offsetBase, "offset-base",
		"what offsets count from: `file` (default), or page as in LLVM up to 22", fileBase, pageBase)
	f.Sets("offset-base", "TextOptions.Base")
	f.Sets("offset-base=file", "TextOptions.Base=FileBase")
	f.Sets("offset-base=page", "TextOptions.Base=PageBase")
	f.BoolVar(&s.useOffset, "use-offset", true, "unsymbolized counts have offsets from a base, not virtual addresses")
	f.Sets("use-offset=0", "TextOptions.Base=NoBase")
	f.BoolVar(&s.text.FirstSegment, "use-first-loadable-segment-as-base", false,
		"count offsets from the first segment, not the first executable one")
	f.Sets("use-first-loadable-segment-as-base", "TextOptions.FirstSegment")
}

func (s *settings) declareMessages(f *cli.FlagSet) {
	f.StringVar(&s.report, "report", "", "write the account of all samples, or of a check, to this `file`, as JSON")
	f.BoolVar(&s.quiet, "quiet", false, "print no report")
	f.BoolVar(&s.detailed, "show-detailed-warning", false, "also print the files that were read")
	f.BoolVar(&s.list, "list", false,
		"print the recordings' events, processes and binaries, or what stored counts are of")
	f.BoolVar(&s.showMmaps, "show-mmap-events", false, "print the recordings' mappings")
	f.BoolVar(&s.showDensity, "show-density", false, "print the profile's density")
	f.Float64Var(&s.densityThreshold, "profile-density-threshold", 50, "advise more samples below this `density`")
	s.densityCutoff = 990_000
	cli.Number(f, &s.densityCutoff, "profile-density-cutoff-hot",
		"the `millionths` of all samples that density covers (default 990000)", cli.Range{Max: million})
}

func (s *settings) declareListing(f *cli.FlagSet) {
	f.BoolVar(&s.disassemble, "show-disassembly-only", false, "print instructions with their inline frames, and stop")
	f.BoolVar(&s.showSource, "show-source-locations", false, "with --show-disassembly-only, which always shows them")
	f.BoolVar(&s.showProbes, "show-pseudo-probe", false, "print pseudo probes among them")
	f.BoolVar(&s.canonicalNames, "show-canonical-fname", false, "print names as profiles have them")
	f.Func("disassemble-functions", "print only these `functions`, mangled or not, separated by commas",
		func(value string) error {
			s.functions = append(s.functions, splitNames(value)...)
			return nil
		})
}

// splitNames splits at the commas that are not inside a C++ name's brackets.
func splitNames(list string) []string {
	var names []string
	var depth, start int
	for i, c := range list {
		switch {
		case c == '(' || c == '<':
			depth++
		case c == ')' || c == '>':
			depth = max(depth-1, 0) // operator> closes nothing
		case c == ',' && depth == 0:
			names = append(names, list[start:i])
			start = i + 1
		}
	}
	return append(names, list[start:])
}
