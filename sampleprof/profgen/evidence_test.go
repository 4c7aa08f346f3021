package profgen_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func hasNote(report *profgen.Report, words string) bool {
	return slices.ContainsFunc(report.Notes, func(note string) bool { return strings.Contains(note, words) })
}

// withSources returns the app with the given percentage of its branches starting at from.
func (a app) withSources(percent int, from uint64) app {
	a.samples = slices.Clone(a.samples)
	for i := range len(a.samples) * percent / 100 {
		s := &a.samples[i]
		s.Branches = slices.Clone(s.Branches)
		for j := range s.Branches {
			s.Branches[j].From = from
		}
	}
	return a
}

func TestHowManyFalseSourcesAreTolerated(t *testing.T) {
	a := load(t, "fixed/app")
	noBranch := a.addr(t, "leaf")
	pastTheCode := a.Maps()[0].(*perf.Mmap).Mapping.End() - 1
	event := &perf.Event{Name: "cycles", HasBranches: true, BranchFilter: perf.BranchAny}
	for _, tt := range []struct {
		name     string
		app      app
		wantErr  error
		wantNote bool
	}{
		{"a few", a.withSources(5, noBranch), nil, false},
		{"more than a few", a.withSources(6, noBranch), nil, true},
		{"half", a.withSources(50, noBranch), nil, true},
		{"most", a.withSources(51, noBranch), profgen.ErrMismatch, false},
		{"most lie past the code", a.withSources(51, uint64(pastTheCode)), profgen.ErrMismatch, false},
		{"a quarter, for a guess", a.at("/bin/renamed").withSources(25, noBranch), nil, true},
		{"more, for a guess", a.at("/bin/renamed").withSources(26, noBranch), profgen.ErrNoSamples, false},
	} {
		_, report, err := profgen.Count(t.Context(), a.Bin, asData(t, tt.app.record(event)), nil)
		if !errors.Is(err, tt.wantErr) || hasNote(report, "may be of another build") != tt.wantNote {
			t.Errorf("%s: Count = %v, want %v and a note only if %v:\n%s", tt.name, err, tt.wantErr, tt.wantNote, report)
		}
	}
}

func TestBranchesInStubsAreNoSignOfAnotherBuild(t *testing.T) {
	library := load(t, "pie/app")
	library.Bin = simulate.Open(t, "testdata/library/app")
	leaf := library.addr(t, "leaf")
	throughStub := lbr.Sample{Stack: []uint64{leaf}, Branches: slices.Repeat([]lbr.Branch{{From: pltOf(t, library.Bin), To: leaf}}, 2)}
	if _, _, err := profgen.Count(t.Context(), library.Bin, asData(t, library.Record(branches, []lbr.Sample{throughStub})), nil); err != nil {
		t.Error(err)
	}
}

// Once a recording turns out to have mappings, the samples before them had none.
func TestLinkAddressesAreOnlyForRecordingsWithoutMappings(t *testing.T) {
	a := load(t, "fixed/app")
	_, report := generate(t, a.Bin, asData(t, slices.Concat(a.Samples(branches, a.samples[:50]), a.record(branches))), nil)
	if report.DroppedFor(profgen.NoMapping) != 50 {
		t.Errorf("want the first 50 samples dropped:\n%s", report)
	}
}

func TestAFilterThatKeepsSomeJumps(t *testing.T) {
	a := load(t, "pie/app")
	for i := range a.samples {
		a.samples[i].Branches = slices.DeleteFunc(a.samples[i].Branches, func(b lbr.Branch) bool {
			inst, _ := a.Bin.InstAt(b.From)
			return inst.Kind != elfload.CondJump
		})
	}
	_, _, err := profgen.Generate(t.Context(), a.Bin, recording(simulate.Text(a.record(branches))), nil)
	if !errors.Is(err, profgen.ErrNoBranches) {
		t.Errorf("Generate = %v, want ErrNoBranches", err)
	}
}

func TestNotes(t *testing.T) {
	a, arm := load(t, "pie/app"), load(t, "arm64/app")
	elsewhere := a.with(func(p *simulate.Process) { p.Bias += 1 << 30 })
	withUnmapped := func(n int) []profgen.Recording {
		return recording(simulate.Text(slices.Concat(a.record(branches), elsewhere.Samples(branches, a.samples[:n]))))
	}
	for _, tt := range []struct {
		words         string
		bin           *elfload.File
		with, without []profgen.Recording
	}{
		{"nothing shows whether it is this build", arm.Bin, asData(t, arm.record(clock)), asData(t, arm.record(branches))},
		{
			"only some recordings have call stacks", a.Bin,
			slices.Concat(asData(t, a.record(branches)), asData(t, a.record(hybrid))),
			slices.Concat(asData(t, a.record(hybrid)), asData(t, a.record(hybrid))),
		},
		{"has no fork events", a.Bin, withUnmapped(100), withUnmapped(10)},
	} {
		if _, report := generate(t, tt.bin, tt.with, nil); !hasNote(report, tt.words) {
			t.Errorf("want a note with %q:\n%s", tt.words, report)
		}
		if _, report := generate(t, tt.bin, tt.without, nil); hasNote(report, tt.words) {
			t.Errorf("want no note with %q:\n%s", tt.words, report)
		}
	}
}

// perf makes up a fork for each process that was running before it. Such a process
// has only the mappings that follow.
func TestWhatAChildInherits(t *testing.T) {
	a := load(t, "pie/app")
	child := a.with(func(p *simulate.Process) { p.PID = 200 })
	for synthesized, want := range map[bool]struct {
		name     string
		unmapped uint64
	}{false: {"parent", 0}, true: {"", 3}} {
		records := slices.Concat(
			[]perf.Record{&perf.Comm{PID: a.PID, TID: perf.TID(a.PID), Name: "parent"}},
			a.record(branches),
			[]perf.Record{&perf.Fork{PID: 200, TID: 200, Parent: a.PID, Synthesized: synthesized}},
			child.Samples(branches, a.samples[:3]),
		)
		_, report := generate(t, a.Bin, []profgen.Recording{{Source: new(script(records))}}, nil)
		if report.DroppedFor(profgen.NoMapping) != want.unmapped {
			t.Errorf("synthesized %v: want %d samples without a mapping:\n%s", synthesized, want.unmapped, report)
		}
		inventory, err := profgen.List(t.Context(), []profgen.Recording{{Source: new(script(records))}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := inventory.Processes[1]; got.PID != mmap.PID(200) || got.Name != want.name {
			t.Errorf("synthesized %v: the child is %+v, want the name %q", synthesized, got, want.name)
		}
	}
}

// tracedScript is a Source whose recording also holds a raw hardware trace.
type tracedScript struct{ script }

func (*tracedScript) Info() perf.Info { return perf.Info{Trace: perf.IntelPT} }

func TestTheSamplesBesideATrace(t *testing.T) {
	a := load(t, "pie/app")
	for _, tt := range []struct {
		name   string
		event  *perf.Event
		chosen string
		want   error
	}{
		{"are not what was meant", clock, "", pgokit.ErrUnsupported},
		{"unless they are asked for", clock, "cpu-clock", nil},
		{"or have branches", branches, "", nil},
	} {
		recordings := []profgen.Recording{{Source: &tracedScript{a.record(tt.event)}}}
		_, _, err := profgen.Count(t.Context(), a.Bin, recordings, &profgen.CountOptions{Event: tt.chosen})
		if !errors.Is(err, tt.want) {
			t.Errorf("%s: Count = %v, want %v", tt.name, err, tt.want)
		}
	}
}

// An id that comes after the samples means the same as one that comes before them.
func TestLateBuildIDs(t *testing.T) {
	library := load(t, "pie/app")
	library.Bin = simulate.Open(t, "testdata/library/app")
	other := library.at("/old/app").with(func(p *simulate.Process) { p.PID = 200 })
	const otherID = "another build's id.."
	inLeaf, inStub := lbr.Sample{Stack: []uint64{library.addr(t, "leaf")}}, lbr.Sample{Stack: []uint64{pltOf(t, library.Bin)}}
	records := slices.Concat(
		library.Record(clock, []lbr.Sample{inLeaf, inStub}),
		other.Record(clock, []lbr.Sample{inLeaf, inLeaf, inLeaf}),
		[]perf.Record{&perf.FileID{Path: library.Path, BuildID: library.withID().BuildID}, &perf.FileID{Path: other.Path, BuildID: otherID}},
	)
	_, report := generate(t, library.Bin, []profgen.Recording{{Source: new(script(records))}}, nil)
	want := []profgen.Drop{{Reason: profgen.OtherBuild, Samples: 3}, {Reason: profgen.InStub, Samples: 1}}
	if !slices.Equal(report.Dropped, want) {
		t.Errorf("want the drops %v:\n%s", want, report)
	}
	inventory, err := profgen.List(t.Context(), []profgen.Recording{{Source: new(script(records))}}, nil)
	if err != nil || inventory.Files[0].BuildID != otherID {
		t.Errorf("List = %v, %v; want the late id beside its file", inventory, err)
	}
}
