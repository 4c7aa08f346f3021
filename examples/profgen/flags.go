package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const usage = `Usage:
  profgen --binary=FILE --perfdata=FILE --output=FILE      make a profile
  profgen --binary-dir=DIR --perfdata=FILE --output=DIR    make one for each sampled binary
  profgen --list --perfdata=FILE                           print what a recording holds
  profgen --binary=FILE --show-disassembly-only            print instructions and their frames

Inputs and --binary may be repeated. "-" is standard input or output.
`

// A format is a kind of output.
type format struct {
	sample sampleprof.Format
	pprof  bool
}

// flags are the parsed command line.
type flags struct {
	binaries, recordings, unsymbolized, profiles []string
	binaryDir, output, report                    string

	load    elfload.Options
	count   profgen.CountOptions
	profile profgen.ProfileOptions
	text    profgen.TextOptions
	write   sampleprof.WriteOptions
	format  format

	list, skipSymbolization, quiet, detailed, showMmaps bool

	showDensity      bool
	densityThreshold float64
	densityCutoff    uint32

	disassemble, showProbes, canonicalNames bool
	functions                               []string
}

func parseFlags(args []string, std cli.Streams) (*flags, error) {
	f := &flags{densityCutoff: 990_000}
	s := flagSet{flag.NewFlagSet("profgen", flag.ContinueOnError)}
	f.declareInputs(s)
	f.declareCounting(s)
	f.declareProfile(s)
	f.declareContexts(s)
	f.declareOutputs(s)
	useOffset := s.Bool("use-offset", true, "unsymbolized counts have offsets from a base, not virtual addresses")
	inferFrames := s.Bool("infer-missing-frames", true, "put back the frames that tail calls removed")
	showSource := s.Bool("show-source-locations", false, "with --show-disassembly-only, which always shows them")
	rest, err := std.Parse(s.FlagSet, usage, args)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, cli.Usage(fmt.Sprintf("unexpected argument %q; name a recording with --perfdata or --perfscript", rest[0]))
	}
	if !f.disassemble && (*showSource || f.showProbes || f.canonicalNames || len(f.functions) > 0) {
		return nil, cli.Usage("--show-source-locations, --show-pseudo-probe, --show-canonical-fname and --disassemble-functions need --show-disassembly-only")
	}
	if !*useOffset {
		f.text.Base = profgen.NoBase
	}
	if !*inferFrames {
		f.profile.Contexts.MaxTailCalls = new(0)
	}
	f.write.Format = f.format.sample
	f.count.RequireBranches = f.count.RequireBranches || f.skipSymbolization
	f.text.Kernel, f.text.AllowMismatch, f.text.Profile = f.count.Kernel, f.count.AllowMismatch, f.profile
	f.text.MaxLineLength, f.text.MaxDepth = f.count.Read.MaxLineLength, f.count.Read.MaxDepth
	if problem := f.conflict(); problem != "" {
		return nil, cli.Usage(problem)
	}
	return f, nil
}

func (f *flags) declareInputs(s flagSet) {
	s.paths(&f.binaries, "the profiled executable or shared `library`", "binary")
	s.StringVar(&f.binaryDir, "binary-dir", "", "take every sampled binary from this `directory` or perf build-id cache")
	s.StringVar(&f.load.DebugFile, "debug-binary", "", "the `file` with the binary's debug information")
	s.StringVar(&f.load.DWP, "dwp", "", "the `file` with the binary's split DWARF")
	s.paths(&f.load.DebugDirs, "a `directory` of debug files (default /usr/lib/debug)", "debug-file-directory")
	s.paths(&f.recordings, "a recording: perf.data, perf script text or a pprof profile, told by the `file`'s content", "perfdata", "pd", "perfscript", "ps", "pprof")
	s.paths(&f.unsymbolized, "a `file` of counts from --skip-symbolization", "unsymbolized-profile", "up")
	s.paths(&f.profiles, "a sample `profile` to pre-inline, trim or nest", "llvm-sample-profile")
	number(s, "max-line-length", "the most `bytes` in a line of text (default 16 MiB)", 1, maxInt32, func(n int) { f.count.Read.MaxLineLength = n })
	number(s, "max-depth", "the deepest nesting of `frames` in any input", 1, maxInt32, func(n int) { f.count.Read.MaxDepth, f.load.MaxDepth = n, n })
	number(s, "max-decompressed-size", "the most `bytes` that any input may decompress to", 1, maxInt64, func(n int64) {
		f.count.Read.MaxDecompressedSize, f.load.MaxDecompressedSize = n, n
	})
}

func (f *flags) declareCounting(s flagSet) {
	c := &f.count
	number(s, "pid", "count only this `process`; may be repeated", 0, maxInt32, func(pid mmap.PID) { c.PIDs = append(c.PIDs, pid) })
	s.StringVar(&c.Event, "event", "", "count this `event` (default: the one with branch stacks, else with most samples)")
	s.BoolVar(&c.Kernel, "kernel", false, "the binary is the recorded kernel's vmlinux")
	s.BoolVar(&c.IgnoreStacks, "ignore-stack-samples", false, "make a flat profile even from samples with call stacks")
	s.BoolVar(&c.RequireBranches, "require-branches", false, "fail rather than count sampled addresses")
	s.BoolVar(&c.AllowMismatch, "allow-mismatch", false, "count samples even if they do not fit the binary's instructions")
	s.Func("branch-filter", "the `filter` (perf record -j) that text was recorded with", func(v string) (err error) {
		c.Read.BranchFilter, err = perf.ParseBranchFilter(v)
		return err
	})
	s.Func("min-used", "fail if less than this `share` of the samples is used, such as 0.5 or 50%", func(v string) (err error) {
		digits, percent := strings.CutSuffix(v, "%")
		if c.MinUsed, err = strconv.ParseFloat(digits, 64); percent {
			c.MinUsed /= 100
		}
		if err == nil && c.MinUsed >= 0 && c.MinUsed <= 1 {
			return nil
		}
		return errors.New("want a share from 0 to 1, or from 0% to 100%")
	})
	number(s, "num-threads", "the `number` of goroutines that count (default: one for each core)", 0, 1024, func(n int) { c.Workers = n })
}

func (f *flags) declareProfile(s flagSet) {
	p := &f.profile
	s.BoolVar(&p.IgnoreProbes, "use-dwarf-correlation", false, "go by source lines even if the binary has pseudo probes")
	s.on("load-function-from-symbol", "with pseudo probes, take functions that DWARF lacks from the symbols (default true)", func(b bool) { p.IgnoreSymbols = !b })
	s.BoolVar(&p.ZeroFill, "fill-zero-for-all-funcs", false, "give functions that never ran counts of 0")
	s.BoolVar(&p.SumTotals, "update-total-samples", false, "make a function's total the sum of its lines")
	s.BoolVar(&p.SymbolList, "populate-profile-symbol-list", false, "list all of the binary's functions in an extbinary profile")
	s.BoolVar(&p.TrimCold, "trim-cold-profile", false, "leave out cold functions and contexts")
	s.BoolVar(&p.MarkPreInlined, "mark-all-context-preinlined", false, "ask the compiler to repeat every inlining in the profile")
	number(s, "profile-summary-hot-count", "the `count` from which code is hot", 0, maxInt64, func(n uint64) { p.HotCount = &n })
	number(s, "profile-summary-cold-count", "the `count` up to which code is cold", 0, maxInt64, func(n uint64) { p.ColdCount = &n })
	number(s, "profile-summary-cutoff-hot", "the `millionths` of all samples that are hot (default 990000)", 1, 999_999, func(n uint32) { p.HotCutoff = n })
	number(s, "profile-summary-cutoff-cold", "the `millionths` of all samples that are not cold (default 999999)", 1, 999_999, func(n uint32) { p.ColdCutoff = n })
}

func (f *flags) declareContexts(s flagSet) {
	c := &f.profile.Contexts
	s.limit(&c.MaxCycle, "compress-recursion", "remove repeated runs of up to this many `frames` (default -1: any)", -1)
	s.limit(&c.MaxDepth, "csprof-max-context-depth", "keep this many `callers` in a context (default -1: all)", -1)
	s.limit(&c.MaxCallDepth, "csprof-max-unsymbolized-context-depth", "with pseudo probes, keep this many real `calls` (default -1: all)", -1)
	number(s, "max-search-depth", "put back chains of up to this many tail `calls`", 0, 1<<32-1, func(n int64) { c.MaxTailCalls = new(int(min(n, maxInt32))) })
	s.on("csprof-merge-cold-context", "merge cold contexts (default: if the pre-inliner is off)", func(b bool) { c.MergeCold = &b })
	number(s, "csprof-max-cold-context-depth", "keep this many `frames` of a cold context (default 1)", 1, maxInt32, func(n int) { c.ColdDepth = n })
	s.on("gen-cs-nested-profile", "write contexts as inlinees of their callers (default true)", func(b bool) { c.NoNesting = !b })
	s.BoolVar(&c.DuplicateIntoBase, "generate-merged-base-profiles", false, "also add each nested context to its function's own samples")

	in := &f.profile.PreInline
	s.on("csspgo-preinliner", "keep only the contexts that are worth inlining (default true)", func(b bool) { in.Off = !b })
	s.BoolVar(&in.Replay, "csspgo-replay-preinline", false, "pre-inline just what the binary had inlined")
	s.on("use-context-cost-for-preinliner", "measure callees in bytes of code, not in lines (default true)", func(b bool) { in.SizeByLines = !b })
	s.limit(&in.HotSize, "sample-profile-hot-inline-threshold", "a hundredth of the `size` inlined at the hottest calls (default 1500)", 0)
	s.limit(&in.ColdSize, "sample-profile-cold-inline-threshold", "the `size` below which cold calls are inlined (default 0)", 0)
	s.limit(&in.InlinedBonus, "csspgo-preinliner-multiplier-for-previous-inlining", "the `factor` on those for what was inlined before (default 100)", 0)
	s.limit(&in.Growth, "sample-profile-inline-growth-limit", "the `factor` by which a function may grow (default 12)", 0)
	s.limit(&in.MinSize, "sample-profile-inline-limit-min", "the `size` to which any function may grow (default 100)", 0)
	s.limit(&in.MaxSize, "sample-profile-inline-limit-max", "the `size` past which none may (default 50000)", 0)
}

func (f *flags) declareOutputs(s flagSet) {
	s.StringVar(&f.output, "output", "", "the profile's `path`; with several binaries, a directory")
	s.StringVar(&f.output, "o", "", "the same as --output")
	choice(s, &f.format, "format", "the profile's `format`: extbinary (default), text, binary or pprof", map[string]format{
		"extbinary": {sample: sampleprof.ExtBinary}, "text": {sample: sampleprof.Text}, "binary": {sample: sampleprof.Binary}, "pprof": {pprof: true},
	})
	s.BoolVar(&f.write.MD5, "use-md5", false, "write names as MD5 hashes (extbinary)")
	s.BoolVar(&f.write.Compress, "compress-all-sections", false, "compress the profile (extbinary)")
	s.BoolVar(&f.skipSymbolization, "skip-symbolization", false, "write range and branch counts, which needs no debug information")
	choice(s, &f.text.Base, "offset-base", "what offsets count from: `file` (default), or page as in LLVM up to 22", map[string]profgen.OffsetBase{
		"file": profgen.FileBase, "page": profgen.PageBase,
	})
	s.BoolVar(&f.text.FirstSegment, "use-first-loadable-segment-as-base", false, "count offsets from the first segment, not the first executable one")

	s.StringVar(&f.report, "report", "", "write the account of all samples to this `file`, as JSON")
	s.BoolVar(&f.quiet, "quiet", false, "print no report")
	s.BoolVar(&f.detailed, "show-detailed-warning", false, "also print the files that were read")
	s.BoolVar(&f.list, "list", false, "print the recordings' events, processes and binaries")
	s.BoolVar(&f.showMmaps, "show-mmap-events", false, "print the recordings' mappings")
	s.BoolVar(&f.showDensity, "show-density", false, "print the profile's density")
	s.Float64Var(&f.densityThreshold, "profile-density-threshold", 50, "advise more samples below this `density`")
	number(s, "profile-density-cutoff-hot", "the `millionths` of all samples that density covers (default 990000)", 0, 1_000_000, func(n uint32) { f.densityCutoff = n })

	s.BoolVar(&f.disassemble, "show-disassembly-only", false, "print instructions with their inline frames, and stop")
	s.BoolVar(&f.showProbes, "show-pseudo-probe", false, "print pseudo probes among them")
	s.BoolVar(&f.canonicalNames, "show-canonical-fname", false, "print names as profiles have them")
	s.Func("disassemble-functions", "print only these `functions`, mangled or not, separated by commas", func(v string) error {
		f.functions = append(f.functions, splitNames(v)...)
		return nil
	})
}
