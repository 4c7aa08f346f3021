package profgen_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

var lateSuffix = regexp.MustCompile(`\.(resume|destroy|cleanup|cold|specialized)`)

func TestNoNameIsMadeAfterTheProfileIsLoaded(t *testing.T) {
	for _, build := range []string{"pieces-lines", "pieces-probes"} {
		a := loadNames(t, build)
		for _, event := range []*perf.Event{branches, hybrid, clock, stacks} {
			opts := &profgen.Options{Profile: profgen.ProfileOptions{SymbolList: true}}
			profile, _ := generate(t, a.Bin, asData(t, a.record(event)), opts)
			symbols := slices.Collect(profile.Symbols())
			profile.ClearSymbols()
			if all := text(t, profile) + strings.Join(symbols, "\n"); lateSuffix.MatchString(all) {
				t.Errorf("%s with %+v:\n%s", build, event, all)
			}
			if churn := profile.Function("op_churn"); churn == nil || churn.Total == 0 {
				t.Errorf("%s with %+v: op_churn has no samples:\n%s", build, event, text(t, profile))
			}
		}
	}
}

func TestOnlyTrueCallsAreCounted(t *testing.T) {
	for _, build := range []string{"pieces-lines", "pieces-probes"} {
		a := loadNames(t, build)
		profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		start := profile.Function("_start")
		clones := a.entriesOf(t, "apply.specialized.1") + a.entriesOf(t, "apply.specialized.2")
		if got := callsTo(start, "apply"); got != clones || got == 0 {
			t.Errorf("%s: apply has %d calls, want the %d of its clones", build, got, clones)
		}
		if a.entriesOf(t, "op_churn.resume") == 0 {
			t.Fatalf("%s: the coroutine was never resumed", build)
		}
		// A probe's count lacks the calls that are the newest branch of a sample, so it can only be less.
		if head, calls := profile.Function("op_churn").Head, a.entriesOf(t, "op_churn"); head > calls || head == 0 {
			t.Errorf("%s: op_churn has %d head samples, and was called %d times", build, head, calls)
		}
		if got, calls := callsTo(start, "op_churn"), a.entriesOf(t, "op_churn"); got > calls {
			t.Errorf("%s: op_churn is the target of %d calls, and was called %d times", build, got, calls)
		}
	}
}

func TestPiecesHaveTheLinesOfTheirFunction(t *testing.T) {
	a := loadNames(t, "pieces-lines")
	profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	for _, tt := range []struct {
		name   string
		line   uint32
		callee string
	}{
		{"op_churn", 3, "leaf"},
		{"_ZL5smallj", 3, "leaf"},
		{"split", 3, "rare"},
	} {
		f := profile.Function(tt.name)
		if f == nil || f.CallCount(sampleprof.Location{Line: tt.line}, tt.callee) == 0 {
			t.Errorf("want line %d of %s to call %s:\n%s", tt.line, tt.name, tt.callee, text(t, profile))
		}
	}
	if split := profile.Function("split"); split.Head != a.entriesOf(t, "split") || callsTo(split, "split") != 0 {
		t.Errorf("the outlined piece was taken for a call of split:\n%s", text(t, profile))
	}
}

func TestAResumptionBeginsAContext(t *testing.T) {
	for _, build := range []string{"pieces-lines", "pieces-probes"} {
		a := loadNames(t, build)
		profile, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), allContexts())
		profile.DeleteFunc(func(f *sampleprof.Function) bool { return f.Name() != "leaf" && f.Name() != "rare" })
		var got []string
		for _, context := range slices.Sorted(maps.Keys(contextNames(profile))) {
			got = append(got, regexp.MustCompile(`\.__uniq\.\d+`).ReplaceAllString(context, ""))
		}
		if diff := cmp.Diff([]string{"_ZL5smallj leaf", "_start split rare", "op_churn leaf"}, got); diff != "" {
			t.Errorf("%s: the contexts of leaf and rare (-want +got):\n%s", build, diff)
		}
	}
}

func TestClangAppliesTheCountsOfPieces(t *testing.T) {
	clang := testenv.Tool(t, "clang++-22")
	for build, flag := range map[string]string{
		"pieces-lines":  "-fdebug-info-for-profiling",
		"pieces-probes": "-fpseudo-probe-for-profiling",
	} {
		a := loadNames(t, build)
		for _, event := range []*perf.Event{branches, hybrid} {
			profile, _ := generate(t, a.Bin, asData(t, a.record(event)), nil)
			path := filepath.Join(t.TempDir(), "pieces.prof")
			if err := profile.WriteFile(path, nil); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), clang, "-std=c++20", "-O2", "-g", "-fno-exceptions", flag,
				"-fprofile-sample-use="+path, "-Rpass-analysis=sample-profile", "-c", "pieces.cpp", "-o", path+".o")
			cmd.Dir = filepath.Join("testdata", "names")
			_, remarks := testenv.RunCmd(t, cmd)
			// These lines are in the loops of the two coroutines, and in split's condition.
			for _, line := range []string{"42", "51", "6[2-5]"} {
				if !regexp.MustCompile(`pieces.cpp:` + line + `:.*Applied [1-9]`).MatchString(remarks) {
					t.Errorf("%s with %+v: nothing was applied to line %s", build, event, line)
				}
			}
		}
	}
}
