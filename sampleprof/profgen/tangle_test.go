package profgen_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func loadTangle(t *testing.T, build string) app {
	t.Helper()
	return load(t, "tangle/"+build).at("/opt/bin/" + build)
}

func (a app) entriesOf(t *testing.T, symbol string) uint64 {
	t.Helper()
	var entries uint64
	for _, s := range a.samples {
		for _, b := range s.Branches {
			if b.To == a.addr(t, symbol) {
				entries++
			}
		}
	}
	return entries
}

func TestAColdPartIsNoFunction(t *testing.T) {
	a := loadTangle(t, "lines")
	profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	split := profile.Function("split")
	if a.entriesOf(t, "split.cold") == 0 {
		t.Fatal("the cold part never ran")
	}
	if want := a.entriesOf(t, "split"); split.Head != want {
		t.Errorf("split has %d head samples, want its %d calls", split.Head, want)
	}
	if got, want := callsTo(split, "shared"), a.entriesOf(t, "shared"); got != want || want == 0 {
		t.Errorf("split calls shared %d times, want the %d calls in its cold part", got, want)
	}
	if profile.Function("split.cold") != nil || callsTo(split, "split") != 0 {
		t.Errorf("the cold part was taken for a function:\n%s", text(t, profile))
	}
}

// The compiler applies a profile to every function of its name, so the lines of
// one that never ran must be there, as cold.
func TestSameNamedStaticsAreOneFunction(t *testing.T) {
	a := loadTangle(t, "lines")
	profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	helper := profile.Function("helper")
	if want := a.entriesOf(t, "helper"); helper.Head != want || want == 0 {
		t.Errorf("helper has %d head samples, want %d", helper.Head, want)
	}
	if n, ok := helper.Samples(sampleprof.Location{Line: 4}); !ok || n != 0 {
		t.Errorf("want the count 0 on line 4, which only the other helper has:\n%s", text(t, profile))
	}
}

func TestTailCallsArePutBackOnlyByTheOneRoute(t *testing.T) {
	a := loadTangle(t, "probes")
	for _, tt := range []struct {
		name         string
		maxTailCalls *int
		want         []string
	}{
		{"no limit", nil, []string{"_start op_fork goal", "_start op_single single left goal"}},
		{"the route is as long as the limit", new(2), []string{"_start op_fork goal", "_start op_single single left goal"}},
		{"the route is too long", new(1), []string{"_start op_fork goal", "_start op_single goal"}},
	} {
		opts := allContexts()
		opts.Profile.Contexts.MaxTailCalls = tt.maxTailCalls
		profile, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), opts)
		profile.DeleteFunc(func(f *sampleprof.Function) bool { return f.Name() != "goal" })
		if diff := cmp.Diff(tt.want, slices.Sorted(maps.Keys(contextNames(profile)))); diff != "" {
			t.Errorf("%s: the contexts of goal (-want +got):\n%s", tt.name, diff)
		}
	}
}

// The tail calls after a call depend on the next call, which the context before may not have had.
func TestTailCallsAreFoundAgainForADeeperContext(t *testing.T) {
	a := loadTangle(t, "probes")
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(hybrid)), nil)
	if err != nil {
		t.Fatal(err)
	}
	goal := a.addr(t, "goal")
	for x, callers := range counts.Clone().ContextsWithCallers() {
		for b := range x.Branches() {
			if b.To == goal { // The jump is made a call, of which the stack would have a frame.
				counts.AddRange(append(callers, b.From), lbr.Range{Start: goal, End: a.addr(t, "left") - 1}, 1)
			}
		}
	}
	profile, err := profgen.Symbolize(t.Context(), counts, a.Bin, &allContexts().Profile)
	if err != nil {
		t.Fatal(err)
	}
	profile.DeleteFunc(func(f *sampleprof.Function) bool { return f.Name() != "goal" })
	want := []string{
		"_start op_fork fork_road left goal",
		"_start op_fork fork_road right goal",
		"_start op_fork goal",
		"_start op_single single left goal",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(contextNames(profile)))); diff != "" {
		t.Errorf("the contexts of goal (-want +got):\n%s", diff)
	}
}

func TestTangleEqualsLLVM(t *testing.T) {
	type profileOptions = profgen.ProfileOptions
	type preInlineOptions = profgen.PreInlineOptions
	for _, tt := range []struct {
		name  string
		event *perf.Event
		flags []string
		opts  profileOptions
	}{
		{"flat", branches, nil, profileOptions{}},
		{"zero fill", branches, []string{"--fill-zero-for-all-funcs"}, profileOptions{ZeroFill: true}},
		{"pre-inlined", hybrid, nil, profileOptions{}},
		{
			"all contexts", hybrid,
			[]string{"--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"},
			allContexts().Profile,
		},
		{
			"only the hottest calls are worth their size", hybrid,
			[]string{"--sample-profile-hot-inline-threshold=1", "--profile-summary-cold-count=20"},
			profileOptions{ColdCount: new(uint64(20)), PreInline: preInlineOptions{HotSize: new(1)}},
		},
		{
			"little room", hybrid,
			[]string{"--sample-profile-inline-limit-max=120", "--sample-profile-inline-limit-min=10"},
			profileOptions{PreInline: preInlineOptions{MaxSize: new(120), MinSize: new(10)}},
		},
	} {
		for _, build := range []string{"lines", "probes"} {
			t.Run(tt.name+"/"+build, func(t *testing.T) {
				a := loadTangle(t, build)
				script := testenv.WriteFile(t, "perf.txt", simulate.Text(a.record(tt.event)))
				args := []string{"--binary=" + a.Bin.Name(), "--perfscript=" + script, "--format=text", "--output=-"}
				want := testenv.Run(t, "llvm-profgen-22", append(args, tt.flags...)...)
				profile, _ := generate(t, a.Bin, profgen.Files(script), &profgen.Options{Profile: tt.opts})
				if diff := cmp.Diff(want, text(t, profile)); diff != "" {
					t.Errorf("profile (-llvm-profgen +ours):\n%s", diff)
				}
			})
		}
	}
}
