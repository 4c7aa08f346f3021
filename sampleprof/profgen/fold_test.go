package profgen_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func loadNames(t *testing.T, build string) app {
	t.Helper()
	return load(t, "names/"+build).at("/opt/bin/" + build)
}

// foldedBuilds are the builds of twins.cpp that a linker has folded, each with one that has
// the same code unfolded. The simulated walks of the two are the same.
var foldedBuilds = []struct{ folded, plain string }{
	{"lines-lld", "lines"},
	{"lines-gold", "lines"},
	{"lines-dwarf4", "lines"},
	{"arm64-lld", "arm64"},
	{"probes-lld", "probes"},
	{"probes-gold", "probes"},
	{"probes-nolocals", "probes"},
}

// textOf returns the text of the functions that end in one of some names, whatever their contexts.
func textOf(t *testing.T, profile *sampleprof.Profile, names ...string) string {
	t.Helper()
	some := new(sampleprof.Profile)
	if err := some.Merge(profile, 1); err != nil {
		t.Fatal(err)
	}
	some.DeleteFunc(func(f *sampleprof.Function) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(f.Name(), name) })
	})
	if some.Len() < len(names) {
		t.Fatalf("one of %q is missing:\n%s", names, text(t, profile))
	}
	return text(t, some)
}

func notesOnFolding(report *profgen.Report) []string {
	return slices.DeleteFunc(slices.Clone(report.Notes), func(note string) bool { return !strings.Contains(note, "folded") })
}

func TestFoldedCodeGetsTheProfileOfUnfoldedCode(t *testing.T) {
	decided := []string{"_Z4leafj", "_Z5outerj", "_ZL5smallj", "_Z5jumpsj", "_Z8far_twinj", "_ZN3BoxC2Ev", "named_twice"}
	for _, build := range foldedBuilds {
		folded, plain := loadNames(t, build.folded), loadNames(t, build.plain)
		for _, tt := range []struct {
			name  string
			event *perf.Event
			opts  *profgen.Options
			names []string
		}{
			{"flat", branches, nil, decided},
			// Contexts tell even those twins apart that both ran.
			{"contexts", hybrid, allContexts(), append([]string{"_Z4rarej", "_Z5oftenj"}, decided...)},
		} {
			t.Run(build.folded+"/"+tt.name, func(t *testing.T) {
				got, _ := generate(t, folded.Bin, asData(t, folded.record(tt.event)), tt.opts)
				want, _ := generate(t, plain.Bin, asData(t, plain.record(tt.event)), tt.opts)
				if diff := cmp.Diff(textOf(t, want, tt.names...), textOf(t, got, tt.names...)); diff != "" {
					t.Errorf("profile (-unfolded +folded):\n%s", diff)
				}
			})
		}
	}
}

func TestATwinThatNeverRanGetsNothing(t *testing.T) {
	for _, build := range foldedBuilds {
		a := loadNames(t, build.folded)
		for _, event := range []*perf.Event{branches, hybrid, clock, stacks} {
			profile, _ := generate(t, a.Bin, asData(t, a.record(event)), nil)
			if got := text(t, profile); strings.Contains(got, "idle") || !strings.Contains(got, "_Z8far_twinj") {
				t.Errorf("%s with %+v: want far_twin and nothing idle:\n%s", build.folded, event, got)
			}
		}
	}
}

func TestTwinsShareTheirBodyByTheirCalls(t *testing.T) {
	folded, plain := loadNames(t, "lines-lld"), loadNames(t, "lines")
	got, _ := generate(t, folded.Bin, asData(t, folded.record(branches)), nil)
	want, _ := generate(t, plain.Bin, asData(t, plain.record(branches)), nil)
	for _, name := range []string{"_Z4rarej", "_Z5oftenj"} {
		g, w := got.Function(name), want.Function(name)
		if calls := callsTo(got.Function("_start"), name); g.Head != w.Head || calls != w.Head {
			t.Errorf("%s has %d head samples and %d calls, want %d", name, g.Head, calls, w.Head)
		}
		for loc, n := range w.Lines() {
			// Each call tosses a coin of its own.
			if have, _ := g.Samples(loc); have < n*3/4 || have > n*5/4 {
				t.Errorf("line %v of %s has the count %d, want about %d", loc, name, have, n)
			}
		}
	}
}

func TestWhatCannotBeDecidedIsReported(t *testing.T) {
	for _, build := range foldedBuilds {
		a := loadNames(t, build.folded)
		_, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		notes := notesOnFolding(report)
		if len(notes) != 2 || strings.Contains(notes[0], "_Z") {
			t.Fatalf("%s: want two notes, the first of op_door and op_bell alone: %q", build.folded, notes)
		}
		if !strings.Contains(notes[1], "calls alone") || !strings.Contains(notes[1], ": _Z4rarej and _Z5oftenj (") ||
			strings.Count(notes[1], "_Z") != 2 {
			t.Errorf("%s: want a note that rare and often alone are divided by calls: %s", build.folded, notes[1])
		}
		for _, want := range []string{"op_door (", "%), which may be op_bell", "--icf=none"} {
			if !strings.Contains(notes[0], want) {
				t.Errorf("%s: the note lacks %q: %s", build.folded, want, notes[0])
			}
		}
	}
}

func TestAliasesAreNoFolding(t *testing.T) {
	for _, build := range []string{"lines", "probes", "arm64"} {
		a := loadNames(t, build)
		_, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		if notes := notesOnFolding(report); len(notes) > 0 {
			t.Errorf("%s: %q", build, notes)
		}
	}
}

// A relocation names no static function, and a folded caller has lost its own.
func TestRelocationsNameTheCallee(t *testing.T) {
	folded, plain := loadNames(t, "lines-relocs"), loadNames(t, "lines")
	got, report := generate(t, folded.Bin, asData(t, folded.record(branches)), nil)
	want, _ := generate(t, plain.Bin, asData(t, plain.record(branches)), nil)
	if diff := cmp.Diff(textOf(t, want, "_Z8far_twinj"), textOf(t, got, "_Z8far_twinj")); diff != "" {
		t.Errorf("profile (-unfolded +folded):\n%s", diff)
	}
	notes := strings.Join(notesOnFolding(report), "\n")
	if !strings.Contains(notes, "may be _ZL5smallj") || !strings.Contains(notes, "may be _Z4leafj") {
		t.Errorf("want small and leaf to be in doubt: %s", notes)
	}
}

func TestATwinWithoutLinesGetsOnlyItsEntries(t *testing.T) {
	a := loadNames(t, "gcc-merged")
	profile, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	small := profile.Function("_ZL5smallj")
	if small == nil || small.Head != a.entriesOf(t, "_ZL5smallj") || profile.Function("_Z10idle_smallj") != nil {
		t.Fatalf("want the calls to go to small:\n%s", text(t, profile))
	}
	for loc := range small.Lines() {
		if loc != (sampleprof.Location{}) {
			t.Errorf("small has a count at %v, though its lines are unknown", loc)
		}
	}
	if notes := notesOnFolding(report); len(notes) != 1 || !strings.Contains(notes[0], "entries of _ZL5smallj") {
		t.Errorf("want a note of small: %q", notes)
	}
}

func TestUnsymbolizedContextsKeepTheEvidence(t *testing.T) {
	a := loadNames(t, "lines-lld")
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(hybrid)), nil)
	if err != nil {
		t.Fatal(err)
	}
	var written strings.Builder
	if err := profgen.WriteUnsymbolized(t.Context(), &written, counts, a.Bin, nil); err != nil {
		t.Fatal(err)
	}
	if got := written.String(); strings.Contains(got, "idle") || !strings.Contains(got, "[0x") {
		t.Errorf("want contexts of addresses:\n%s", got)
	}
}
