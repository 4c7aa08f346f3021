package main

import (
	"context"
	"io"
	"math"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/view"
)

// viewFlags are the flags for the two views of a sample profile that are not LLVM's.
type viewFlags struct {
	overview, pprof bool
	inferCallers    bool
	width           int
	symbolList      string
}

func (o *viewFlags) declare(f *cli.FlagSet) {
	f.BoolVar(&o.overview, "overview", false,
		"show the hottest functions, lines and calls on one screen; --topn sets the rows")
	cli.Number(f, &o.width, "width", "let the overview's lines take `n` characters (default 80)", cli.AtLeast(60))
	f.BoolVar(&o.inferCallers, "infer-callers", false,
		"for pprof, guess the callers that the profile does not name from its numbers of calls")
	f.StringVar(&o.symbolList, "prof-sym-list", "",
		"for the overview and pprof, turn MD5 hashes back into the names in `file`")
}

// checkViewFlags refuses flags that would have no effect.
func (s *showCommand) checkViewFlags() error {
	o := &s.view
	asksForLLVMs := s.json || s.symbols || s.detailed || s.hotList || s.all || s.function != ""
	switch {
	case o.pprof && !s.sample:
		return cli.Usagef("--show-format=pprof needs --sample")
	case o.overview && (o.pprof || asksForLLVMs):
		return cli.Usagef("--overview shows the whole profile, and goes with no other list or format")
	case o.pprof && (asksForLLVMs || s.top > 0):
		return cli.Usagef("--show-format=pprof converts the whole profile, and goes with no list")
	case o.pprof && !s.Flags.Given("o", "output"):
		return cli.Usagef("no output for the pprof profile; name one with -o")
	case o.width > 0 && !o.overview:
		return cli.Usagef("--width needs --overview")
	case o.inferCallers && !o.pprof:
		return cli.Usagef("--infer-callers needs --show-format=pprof")
	case o.symbolList != "" && !o.overview && !o.pprof:
		return cli.Usagef("--prof-sym-list needs --overview or --show-format=pprof")
	}
	return nil
}

func (s *showCommand) showView(ctx context.Context, path string) error {
	if err := s.checkStdin(path); err != nil {
		return err
	}
	symbols, err := s.readSymbols()
	if err != nil {
		return err
	}
	p, err := readInput(s.command, path, sampleprof.Read, s.limits.ofSamples())
	if err != nil {
		return err
	}
	s.warnOfSkippedSections(p)
	if s.view.overview {
		opts := &view.OverviewOptions{Rows: int(min(s.top, math.MaxInt32)), Width: s.view.width, Symbols: symbols}
		return s.WriteFile(ctx, s.output, func(w io.Writer) error { return view.WriteOverview(w, p, opts) })
	}
	converted := view.Pprof(p, &view.PprofOptions{InferCallers: s.view.inferCallers, Symbols: symbols})
	if len(converted.Sample) == 0 {
		s.Warnf("%s holds no sample", path)
	}
	return s.WriteFile(ctx, s.output, converted.Write)
}

func (s *showCommand) readSymbols() ([]string, error) {
	if s.view.symbolList == "" {
		return nil, nil
	}
	var symbols []string
	err := s.readList(s.view.symbolList, func(name string) error {
		symbols = append(symbols, name)
		return nil
	})
	return symbols, err
}
