package profgen_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// callsOf returns the direct calls from one function to another.
func (a app) callsOf(t *testing.T, caller, callee string) (calls []elfload.Inst) {
	t.Helper()
	sym, _ := a.Bin.Symbol(caller)
	for inst := range a.Bin.Insts(sym.Addr, sym.Addr+sym.Size) {
		if inst.Kind == elfload.Call && inst.Target == a.addr(t, callee) {
			calls = append(calls, inst)
		}
	}
	return calls
}

// timeIn returns n samples at each instruction of a function that has its frame.
func (a app) timeIn(symbol string, n int, calls ...elfload.Inst) (samples []lbr.Sample) {
	sym, _ := a.Bin.Symbol(symbol)
	insts := slices.Collect(a.Bin.Insts(sym.Addr, sym.Addr+sym.Size))
	for _, inst := range insts[2 : len(insts)-2] {
		stack := []uint64{inst.Addr}
		for _, call := range calls {
			stack = append(stack, call.Addr+uint64(call.Size))
		}
		samples = append(samples, slices.Repeat([]lbr.Sample{{Stack: stack}}, n)...)
	}
	return samples
}

// Rare is called half as often as often, and here takes ten times as long.
func TestTwinsShareTheirBodyByTheTimeUnderTheirCalls(t *testing.T) {
	for _, build := range []string{"lines-lld", "probes-lld"} {
		a := loadNames(t, build)
		calls := a.callsOf(t, "_start", "_Z4rarej")
		samples := slices.Concat(a.timeIn("_Z4rarej", 100, calls[0]),
			a.timeIn("_Z4rarej", 5, calls[1]), a.timeIn("_Z4rarej", 5, calls[2]))
		profile, report := generate(t, a.Bin, asData(t, a.Record(stacks, samples)), nil)
		rare, often := profile.Function("_Z4rarej"), profile.Function("_Z5oftenj")
		if rare == nil || often == nil || rare.Total < 9*often.Total || rare.Total > 11*often.Total {
			t.Errorf("%s: want rare to have ten times the total of often:\n%s", build, text(t, profile))
		}
		if notes := strings.Join(report.Notes, "\n"); strings.Contains(notes, "_Z4rarej") {
			t.Errorf("%s: the stacks leave no doubt, but the report has: %s", build, notes)
		}
	}
}

func TestAnEstimateGivesNothingToATwinWhoseCallNeverRan(t *testing.T) {
	a := loadNames(t, "guarded")
	calls := a.callsOf(t, "_start", "_Z4busyj")
	sym, _ := a.Bin.Symbol("_start")
	// The call of busy is the one in the loop, which is the last.
	inLoop := slices.MaxFunc(calls, func(x, y elfload.Inst) int { return int(x.Addr - y.Addr) })
	samples := a.timeIn("_Z4busyj", 200, inLoop)
	for inst := range a.Bin.Insts(inLoop.Addr, sym.Addr+sym.Size) {
		samples = append(samples, slices.Repeat([]lbr.Sample{{Stack: []uint64{inst.Addr}}}, 200)...)
	}
	for _, event := range []*perf.Event{clock, stacks} {
		profile, _ := generate(t, a.Bin, asData(t, a.Record(event, samples)), nil)
		if got := text(t, profile); strings.Contains(got, "idle") || profile.Function("_Z4busyj") == nil {
			t.Errorf("with %+v: want busy and nothing idle:\n%s", event, got)
		}
	}
}

func TestTwinsWithoutSymbolsAreFound(t *testing.T) {
	for _, build := range []string{"hidden-lines", "hidden-probes"} {
		a := loadNames(t, build)
		profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		if got := text(t, profile); strings.Contains(got, "idle") || !strings.Contains(got, "\n_ZL6remotej") {
			t.Errorf("%s: want remote and nothing idle:\n%s", build, got)
		}
	}
}

func TestLostProbesOfInlineesAreReported(t *testing.T) {
	a := loadNames(t, "hidden-probes")
	_, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	notes := notesOnFolding(report)
	if len(notes) != 1 || !strings.Contains(notes[0], "of _Z7wrapperILi1EEjj are too low") {
		t.Errorf("want a note of wrapper<1> alone: %q", notes)
	}
}

func TestWhatGCCMergesInCIsNoAlias(t *testing.T) {
	a := loadNames(t, "gcc-merged-c")
	profile, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	busy := profile.Function("busy")
	if busy == nil || busy.Head != a.entriesOf(t, "busy") || profile.Function("idle") != nil {
		t.Errorf("want the calls to go to busy:\n%s", text(t, profile))
	}
	if notes := notesOnFolding(report); len(notes) != 1 || !strings.Contains(notes[0], "entries of busy are") {
		t.Errorf("want a note of busy alone: %q", notes)
	}
}

func TestMissingLinkageNamesAreReported(t *testing.T) {
	for build, want := range map[string]bool{"line-tables": true, "lines": false, "lines-lld": false, "probes": false} {
		a := loadNames(t, build)
		_, report := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		if got := strings.Contains(strings.Join(report.Notes, "\n"), "-fdebug-info-for-profiling"); got != want {
			t.Errorf("%s has the notes %q", build, report.Notes)
		}
	}
}

// pprofWork returns the work in each function's own code, and the notes.
func pprofWork(t *testing.T, a app, event *perf.Event) (work map[string]int64, notes string) {
	t.Helper()
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(event)), nil)
	if err != nil {
		t.Fatal(err)
	}
	prof, err := gopgo.Symbolize(t.Context(), counts, a.Bin, &gopgo.Options{Note: func(text string) { notes += text }})
	if err != nil {
		t.Fatal(err)
	}
	work = make(map[string]int64)
	for _, s := range prof.Sample {
		lines := s.Location[0].Line
		work[lines[len(lines)-1].Function.SystemName] += s.Value[1]
	}
	for _, loc := range prof.Location {
		if loc.Address != 0 && (loc.Mapping == nil || !a.Bin.IsInstruction(loc.Address)) {
			t.Errorf("a location is at %#x, where the binary has no instruction", loc.Address)
		}
	}
	return work, notes
}

func TestPprofTellsTwinsApart(t *testing.T) {
	folded, plain := loadNames(t, "lines-lld"), loadNames(t, "lines")
	for _, event := range []*perf.Event{branches, hybrid, clock, stacks} {
		got, notes := pprofWork(t, folded, event)
		want, _ := pprofWork(t, plain, event)
		if !strings.Contains(notes, "which may be op_bell") {
			t.Errorf("with %+v: the notes lack op_bell: %s", event, notes)
		}
		want["op_door"] += want["op_bell"]
		delete(want, "op_bell")
		if !event.HasStacks {
			for _, work := range []map[string]int64{got, want} {
				work["_Z4rarej"] += work["_Z5oftenj"]
				delete(work, "_Z5oftenj")
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("work with %+v (-unfolded +folded):\n%s", event, diff)
		}
	}
}

func TestPprofKeepsTheSamplesOfATwinWithoutLines(t *testing.T) {
	work, _ := pprofWork(t, loadNames(t, "gcc-merged-c"), stacks)
	if _, hasIdle := work["idle"]; hasIdle || work["busy"] == 0 {
		t.Errorf("want work in busy and none in idle: %v", work)
	}
}

func TestSymbolizeTellsOfFolding(t *testing.T) {
	a := loadNames(t, "lines-lld")
	counts, report, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(branches)), nil)
	if err != nil {
		t.Fatal(err)
	}
	opts := &profgen.ProfileOptions{Note: func(text string) { report.Notes = append(report.Notes, text) }}
	if _, err := profgen.Symbolize(t.Context(), counts, a.Bin, opts); err != nil {
		t.Fatal(err)
	}
	_, want := generate(t, a.Bin, asData(t, a.record(branches)), nil)
	if diff := cmp.Diff(notesOnFolding(want), notesOnFolding(report)); diff != "" {
		t.Errorf("notes (-Generate +Symbolize):\n%s", diff)
	}
}
