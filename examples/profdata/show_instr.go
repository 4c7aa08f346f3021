package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func (s *showCommand) declareInstr(f *cli.FlagSet) {
	f.BoolVar(&s.calls, "ic-targets", false, "show the targets of indirect calls")
	f.BoolVar(&s.sizes, "memop-sizes", false, "show the sizes of memory operations")
	f.BoolVar(&s.vtables, "show-vtables", false, "show virtual tables")
	f.BoolVar(&s.text, "text", false, "show functions in the text format")
	f.BoolVar(&s.covered, "covered", false, "list only the names of the functions that ran")
	f.BoolVar(&s.cs, "showcs", false, "show the context-sensitive counts")
	f.Uint64Var(&s.cutoff, "value-cutoff", 0, "pass over functions whose counters are all below `n`")
	f.BoolVar(&s.below, "list-below-cutoff", false, "list just those functions")
	f.BoolVar(&s.binaryIDs, "binary-ids", false, "show the build ids")
	f.BoolVar(&s.version, "profile-version", false, "show the header's version word")
	f.BoolVar(&s.traces, "temporal-profile-traces", false, "show the traces")
	f.Func("detailed-summary-cutoffs",
		"the `shares` of the detailed summary, in millionths, with commas between", s.addShares)
}

func (s *showCommand) addShares(list string) error {
	const maxShare = million - 1
	for field := range strings.SplitSeq(list, ",") {
		share, err := strconv.ParseUint(field, 10, 32)
		if err != nil || share > maxShare {
			return fmt.Errorf("expected numbers up to %d", maxShare)
		}
		s.shares = append(s.shares, uint32(share))
	}
	return nil
}

func (s *showCommand) showCounters(ctx context.Context, path string) error {
	if s.json {
		return cli.Usagef("--show-format=json needs --sample")
	}
	opts, err := s.instrReadOptions(ctx)
	if err != nil {
		return err
	}
	p, err := readInput(s.command, path, profdata.Read, opts)
	if err != nil {
		return err
	}
	s.warnOfOmissions(path, p)
	if p.Flags&profraw.IR == 0 {
		s.cs = false // only IR-level profiles have context-sensitive counts
	}
	if !s.text {
		return s.print(ctx, func(w *bufio.Writer) { s.printProfile(w, p) })
	}
	p.Functions = slices.DeleteFunc(p.Functions, func(fn profdata.Function) bool {
		return !s.selects(fn.Name) || p.IsContextSensitive(&fn) != s.cs
	})
	return s.WriteFile(ctx, s.output, func(w io.Writer) error {
		return p.Write(w, &profdata.WriteOptions{Format: profdata.Text, MaxLineLength: s.limits.lineLength})
	})
}

// selects reports whether the flags ask for the details of a function.
func (s *showCommand) selects(name string) bool {
	return s.all || (s.function != "" && strings.Contains(name, s.function))
}

// A listing is the functions that each part of the output is about.
type listing struct {
	shown   []*profdata.Function // in detail, or by name for --covered
	below   []*profdata.Function // for --value-cutoff
	hottest []*profdata.Function // for --topn
}

func (s *showCommand) list(p *profdata.Profile) (l listing) {
	for i := range p.Functions {
		fn := &p.Functions[i]
		// A larger first counter only marks the function as hot or warm.
		counted := fn.Counters[0] <= profdata.MaxCount
		switch {
		case p.IsContextSensitive(fn) != s.cs:
			continue
		case s.covered:
			if slices.Max(fn.Counters) > 0 {
				l.shown = append(l.shown, fn)
			}
			continue
		case counted && slices.Max(fn.Counters) < s.cutoff:
			l.below = append(l.below, fn)
			continue
		case s.below:
			continue
		case counted && s.top > 0:
			l.hottest = append(l.hottest, fn)
		}
		if s.selects(fn.Name) {
			l.shown = append(l.shown, fn)
		}
	}
	slices.SortStableFunc(l.hottest, func(a, b *profdata.Function) int {
		return cmp.Compare(slices.Max(b.Counters), slices.Max(a.Counters))
	})
	l.hottest = firstN(l.hottest, s.top)
	return l
}

func (s *showCommand) printProfile(w *bufio.Writer, p *profdata.Profile) {
	l := s.list(p)
	if s.covered {
		for _, fn := range l.shown {
			fmt.Fprintln(w, fn.Name)
		}
		return
	}
	if s.below {
		fmt.Fprintf(w, "The list of functions with the maximum counter less than %d:\n", s.cutoff)
		for _, fn := range l.below {
			var sum uint64
			for _, n := range fn.Counters {
				sum = addCounts(sum, n)
			}
			fmt.Fprintf(w, "  %s: (Max = %d Sum = %d)\n", fn.Name, slices.Max(fn.Counters), sum)
		}
	}
	if len(l.shown) > 0 {
		fmt.Fprintln(w, "Counters:")
	}
	for _, fn := range l.shown {
		s.printFunction(w, fn, p.Flags&profraw.IR != 0)
	}
	s.printSummary(w, p, l)
	s.printExtras(w, p)
}

func (s *showCommand) printSummary(w *bufio.Writer, p *profdata.Profile, l listing) {
	if p.Flags&profraw.IR == 0 {
		fmt.Fprintln(w, "Instrumentation level: Front-end")
	} else {
		fmt.Fprintf(w, "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n",
			min(p.Flags&profraw.EntryFirst, 1), min(p.Flags&profraw.LoopEntries, 1))
	}
	if s.all || s.function != "" {
		fmt.Fprintf(w, "Functions shown: %d\n", len(l.shown))
	}
	summary := p.Summary(&profdata.SummaryOptions{ContextSensitive: s.cs, Cutoffs: s.shares})
	fmt.Fprintf(w, summaryFormat,
		summary.Functions, summary.MaxFirst, summary.MaxOther, summary.Counters, summary.Total)
	if s.cutoff > 0 {
		fmt.Fprintf(w, "Number of functions with maximum count (< %d): %d\n", s.cutoff, len(l.below))
		fmt.Fprintf(w, "Number of functions with maximum count (>= %d): %d\n", s.cutoff, summary.Functions-len(l.below))
	}
	if s.top > 0 {
		fmt.Fprintf(w, "Top %d functions with the largest internal block counts: \n", s.top)
		for _, fn := range l.hottest {
			fmt.Fprintf(w, "  %s, max count = %d\n", fn.Name, slices.Max(fn.Counters))
		}
	}
	s.printSiteStatistics(w, l.shown)
	if s.detailed {
		fmt.Fprintln(w, "Detailed summary:")
		for _, c := range summary.Cutoffs {
			printCutoff(w, c.Share, c.MinCount, c.Counters, summary.Counters)
		}
	}
}

func (s *showCommand) printExtras(w *bufio.Writer, p *profdata.Profile) {
	if s.binaryIDs && (len(p.BinaryIDs) > 0 || p.Format == profdata.Indexed) {
		fmt.Fprintln(w, "Binary IDs: ")
		for _, id := range p.BinaryIDs {
			fmt.Fprintln(w, id)
		}
	}
	if s.version {
		word := uint64(p.Version)
		if p.Format == profdata.Raw {
			word |= uint64(p.Flags) // as llvm-profdata prints it
		}
		fmt.Fprintf(w, "Profile version: %d\n", word)
	}
	if s.traces {
		fmt.Fprintf(w, "Temporal Profile Traces (samples=%d seen=%d):\n", len(p.Traces), p.TracesSeen)
		for i, t := range p.Traces {
			fmt.Fprintf(w, "  Temporal Profile Trace %d (weight=%d count=%d):\n", i, t.Weight, len(t.Functions))
			for _, name := range t.Functions {
				fmt.Fprintf(w, "    %s\n", name)
			}
		}
	}
}
