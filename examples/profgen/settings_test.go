package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// parse returns the settings of a command line, or nil and the complaint.
func parse(t *testing.T, args ...string) (s *settings, complaint string) {
	t.Helper()
	program := func(_ context.Context, cmd *cli.Command, args []string) (err error) {
		s, err = parseFlags(cmd, args)
		return err
	}
	var stderr strings.Builder
	cli.Run(t.Context(), "profgen", program, args, cli.Streams{Err: &stderr})
	return s, stderr.String()
}

func TestFlagsReachEveryReader(t *testing.T) {
	s, complaint := parse(t, strings.Fields("--binary=b --pd=d -o out --max-depth=1 --max-line-length=2 "+
		"--max-decompressed-size=3 --kernel --allow-mismatch --use-dwarf-correlation --min-used=80% "+
		"--use-offset=0 --offset-base=page --skip-symbolization --infer-missing-frames=0 --max-search-depth=5")...)
	if s == nil {
		t.Fatal(complaint)
	}
	for option, ok := range map[string]bool{
		"load.MaxDepth":            s.load.MaxDepth == 1,
		"load.MaxDecompressedSize": s.load.MaxDecompressedSize == 3,
		"text.MaxDepth":            s.text.MaxDepth == 1,
		"text.MaxLineLength":       s.text.MaxLineLength == 2,
		"text.Kernel":              s.text.Kernel,
		"text.AllowMismatch":       s.text.AllowMismatch,
		"text.Profile":             s.text.Profile.IgnoreProbes,
		"text.Base":                s.text.Base == profgen.NoBase,
		"count.MinUsed":            s.count.MinUsed == 0.8,
		"count.RequireBranches":    s.count.RequireBranches,
		"profile.Contexts":         cmp.Equal(s.profile.Contexts.MaxTailCalls, new(0)),
	} {
		if !ok {
			t.Errorf("%s is wrong in %+v", option, s)
		}
	}
}

func TestConflicts(t *testing.T) {
	for _, tt := range []struct{ args, says string }{
		{"--pd=d", "--output is required"},
		{"--pd=- --ps=- -o out", "only once"},
		{"--pd=- --show-mmap-events -o out", "only once"},
		{"--up=c --skip-symbolization -o out", "--skip-symbolization, --show-mmap-events and --report need"},
		{"--up=c --pid=1 -o out", "--min-used need --perfdata"},
		{"--pd=d --binary=c -o -", "need a single --binary"},
		{"--pd=d --binary-dir=dir --dwp=x -o out", "need a single --binary"},
		{"--pd=d --list --event=cycles", "takes no --pid"},
		{"--pd=d -o ./d", "--output names an input"},
		{"--pd=d -o out --report=out", "or the report"},
		{"--pd=d --list --report=out", "needs a run that makes a profile"},
		{"--pd=d -o - --show-density", "no room"},
		{"--llvm-sample-profile=p --format=pprof -o out", "neither --skip-symbolization nor --llvm-sample-profile"},

		{"--llvm-sample-profile=p -o p", ""},
		{"--up=c --format=pprof -o out", ""},
	} {
		s, complaint := parse(t, strings.Fields("--binary=b "+tt.args)...)
		if accepted := s != nil; accepted != (tt.says == "") || !strings.Contains(complaint, tt.says) {
			t.Errorf("%s: got %q, want %q", tt.args, complaint, tt.says)
		}
	}
}

func TestOutputMayNotBeAnotherNameOfAnInput(t *testing.T) {
	data := testenv.WriteFile(t, "perf.data", nil)
	link := filepath.Join(filepath.Dir(data), "link")
	if err := os.Link(data, link); err != nil {
		t.Skipf("the file system has no links: %v", err)
	}
	_, complaint := parse(t, "--binary=b", "--perfdata="+data, "--output="+link)
	if !strings.Contains(complaint, "--output names an input") {
		t.Errorf("got %q", complaint)
	}
}
