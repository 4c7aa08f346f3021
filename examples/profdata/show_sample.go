package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

func (s *showCommand) declareSample(f *cli.FlagSet) {
	f.BoolVar(&s.hotList, "hot-func-list", false, "list the hot functions")
	f.BoolVar(&s.symbols, "show-prof-sym-list", false, "show the symbol list")
	f.BoolVar(&s.json, "json", false, "the same as --show-format=json")
	s.view.declare(f)
}

func (s *showCommand) showSamples(ctx context.Context, path string) error {
	if s.json && (s.symbols || s.detailed || s.hotList || s.top > 0) {
		return cli.Usagef("JSON holds only the functions, and no summary or list")
	}
	p, err := readInput(s.command, path, sampleprof.Read, s.limits.ofSamples())
	if err != nil {
		return err
	}
	s.warnOfSkippedSections(p)
	hottestFirst := func(a, b *sampleprof.Function) int { return cmp.Compare(b.Total, a.Total) }
	functions := slices.SortedStableFunc(p.Functions(), hottestFirst)
	shown := functions
	if name := strings.Trim(s.function, "[]"); name != "" && !s.all {
		base := p.Function(name) // this also finds a name that is stored as a hash
		shown = slices.DeleteFunc(slices.Clone(shown), func(fn *sampleprof.Function) bool {
			isNumbered := strings.HasPrefix(fn.Name(), name+".lto_priv.") // one of several files' functions
			return fn != base && fn.Name() != name && fn.String() != name && !isNumbered
		})
		if len(shown) == 0 {
			s.Warnf("%s has no function %q at its top level", path, name)
		}
	}
	if s.json {
		return s.WriteFile(ctx, s.output, func(w io.Writer) error { return printJSON(w, shown) })
	}
	return s.print(ctx, func(w *bufio.Writer) {
		for _, fn := range shown {
			if file := p.SourceFile(fn.Name()); file != "" {
				fmt.Fprintf(w, "Source file: %s\n", file)
			}
			fmt.Fprintf(w, "Function: %v: ", fn)
			printSamples(w, fn, "")
		}
		s.printSampleSummary(w, p, functions)
	})
}

func (s *showCommand) printSampleSummary(w *bufio.Writer, p *sampleprof.Profile, functions []*sampleprof.Function) {
	if s.symbols {
		fmt.Fprintln(w, "======== Dump profile symbol list ========")
		for name := range p.Symbols() {
			fmt.Fprintln(w, name)
		}
		for guid := range p.SymbolHashes() {
			fmt.Fprintln(w, guid)
		}
	}
	summary := p.Summary()
	if s.detailed {
		fmt.Fprintf(w, summaryFormat, summary.Functions, summary.MaxHead, 0, summary.Lines, summary.Total)
		fmt.Fprintln(w, "Detailed summary:")
		for c := range summary.Cutoffs() {
			printCutoff(w, c.Share, c.MinCount, c.Lines, summary.Lines)
		}
	}
	if s.hotList || s.top > 0 {
		s.printHotFunctions(w, p, functions, summary.HotThreshold())
	}
}

// A call is a line's callee, in the shape of llvm-profdata's JSON.
type call struct {
	Function string `json:"function"`
	Samples  uint64 `json:"samples"`
}

func hottestCalls(fn *sampleprof.Function, loc sampleprof.Location) (calls []call) {
	for name, n := range fn.Calls(loc) {
		calls = append(calls, call{name, n})
	}
	slices.SortStableFunc(calls, func(a, b call) int { return cmp.Compare(b.Samples, a.Samples) })
	return calls
}

func printSamples(w *bufio.Writer, fn *sampleprof.Function, indent string) {
	var lines []string
	for loc, n := range fn.Lines() {
		var line strings.Builder
		fmt.Fprintf(&line, "%s  %v: %d", indent, loc, n)
		for i, c := range hottestCalls(fn, loc) {
			if i == 0 {
				line.WriteString(", calls:")
			}
			fmt.Fprintf(&line, " %s:%d", c.Function, c.Samples)
		}
		lines = append(lines, line.String())
	}
	if fn.Checksum != 0 {
		fmt.Fprintf(w, "CFG checksum %d\n", fn.Checksum)
	}
	fmt.Fprintf(w, "%d, %d, %d sampled lines\n", fn.Total, fn.Head, len(lines))
	if len(lines) == 0 {
		fmt.Fprintf(w, "%sNo samples collected in the function's body\n", indent)
	} else {
		fmt.Fprintf(w, "%sSamples collected in the function's body {\n%s\n%[1]s}\n", indent, strings.Join(lines, "\n"))
	}
	printInlinees(w, fn, indent)
	for loc := range fn.VTableSites() {
		fmt.Fprintf(w, "%s%v: vtables:", indent, loc)
		for name, n := range fn.VTables(loc) {
			fmt.Fprintf(w, " %s:%d", name, n)
		}
		fmt.Fprintln(w)
	}
}

func printInlinees(w *bufio.Writer, fn *sampleprof.Function, indent string) {
	hasInlinees := false
	for loc, inlinee := range fn.Inlinees() {
		if !hasInlinees {
			fmt.Fprintf(w, "%sSamples collected in inlined callsites {\n", indent)
			hasInlinees = true
		}
		fmt.Fprintf(w, "%s  %v: inlined callee: %s: ", indent, loc, inlinee.Name())
		printSamples(w, inlinee, indent+"    ")
	}
	if hasInlinees {
		fmt.Fprintf(w, "%s}\n", indent)
	} else {
		fmt.Fprintf(w, "%sNo inlined callsites in this function\n", indent)
	}
}

// maxSamples returns the count of the hottest line in a function or its inlinees.
func maxSamples(fn *sampleprof.Function) (most uint64) {
	for _, n := range fn.Lines() {
		most = max(most, n)
	}
	for _, inlinee := range fn.Inlinees() {
		most = max(most, maxSamples(inlinee))
	}
	return most
}

func (s *showCommand) printHotFunctions(
	w *bufio.Writer, p *sampleprof.Profile, functions []*sampleprof.Function, threshold uint64,
) {
	var hot []*sampleprof.Function
	var total, hotTotal uint64
	for _, fn := range functions {
		total = addCounts(total, fn.Total)
		if maxSamples(fn) >= threshold {
			hot = append(hot, fn)
			hotTotal = addCounts(hotTotal, fn.Total)
		}
	}
	fmt.Fprintf(w, "%d out of %d functions with profile (%.2f%%) are considered hot functions (max sample >= %d).\n",
		len(hot), len(functions), percent(uint64(len(hot)), uint64(len(functions))), threshold)
	fmt.Fprintf(w, "%d out of %d profile counts (%.2f%%) are from hot functions.\n",
		hotTotal, total, percent(hotTotal, total))
	const row = " %-22v %-17v %-15v %v\n"
	fmt.Fprintf(w, row, "Total sample (%)", "Max sample", "Entry sample", "Function name")
	if s.top > 0 {
		hot = firstN(hot, s.top)
	}
	for _, fn := range hot {
		entries := fn.EntryEstimate()
		if p.Flags&sampleprof.ContextSensitive != 0 && fn.Head > 0 {
			entries = fn.Head
		}
		samples := fmt.Sprintf("%d (%.2f%%)", fn.Total, percent(fn.Total, total))
		fmt.Fprintf(w, row, samples, maxSamples(fn), entries, fn)
	}
}
