package profgen_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// The same samples give the same profile, however they were loaded and recorded.
func TestRecordingShapes(t *testing.T) {
	a, fixed, kernel := load(t, "pie/app"), load(t, "fixed/app"), load(t, "kernel/vmlinux")
	const half = numSamples / 2
	first, second := a.samples[:half], a.samples[half:]
	whole, part := a.plain(t, branches, a.samples), a.plain(t, branches, first)
	start := a.Record(branches, first)
	child := a.with(func(p *simulate.Process) { p.PID = 200 })
	moved := child.with(func(p *simulate.Process) { p.Bias += 0x1000 })
	older := child.with(func(p *simulate.Process) { p.BuildID = "another build's id.." })
	then := func(records ...perf.Record) []perf.Record {
		return slices.Concat(start, records, a.Samples(branches, second))
	}

	const slide = 0x1ca00000
	kernel.Bias = slide
	kernelText := mmap.Addr(kernel.addr(t, "_text") + slide)
	kernelMap := &perf.Mmap{PID: mmap.KernelPID, Mapping: mmap.Mapping{
		Start: kernelText, Size: 1 << 24, Offset: mmap.Offset(kernelText), Perm: mmap.Exec, Path: "[kernel.kallsyms]_text",
	}}
	apk := a.at("/data/base.apk").record(branches)
	apk[0].(*perf.Mmap).Mapping.Offset += 0x50000
	inAPK := func(_ *elfload.File, m mmap.Mapping) (mmap.Offset, bool) { return 0x50000, m.BaseName() == "base.apk" }
	link := filepath.Join(t.TempDir(), "current")
	target, _ := filepath.Abs(a.Bin.Name())
	if err := os.Symlink(target, link); err != nil {
		link = target
	}

	for _, tt := range []struct {
		name    string
		bin     *elfload.File
		records []perf.Record
		opts    profgen.CountOptions
		ground  profgen.Ground
		dropped profgen.Reason // of the second half, unless the whole is wanted
		want    string
	}{
		{name: "64 KiB pages", records: a.with(func(p *simulate.Process) { p.Page = 1 << 16 }).record(branches), ground: profgen.ByName, want: whole},
		{name: "not PIE", bin: fixed.Bin, records: fixed.record(branches), ground: profgen.ByName, want: whole},
		{name: "deleted", records: a.at("/my dir/[v2]/app (deleted)").record(branches), ground: profgen.ByName, want: whole},
		{name: "through a link", bin: simulate.Open(t, link), records: a.record(branches), ground: profgen.ByName, want: whole},
		{name: "renamed", records: a.withID().at("/srv/server").record(branches), ground: profgen.ByBuildID, want: whole},
		{name: "renamed without an id", bin: fixed.Bin, records: fixed.at("/srv/server").record(branches), ground: profgen.ByPlace, want: whole},
		{name: "no mappings", records: a.with(func(p *simulate.Process) { p.Bias = 0 }).Samples(branches, a.samples), ground: profgen.ByLinkAddress, want: whole},
		{name: "inside an APK", records: apk, opts: profgen.CountOptions{Match: inAPK}, ground: profgen.ByCaller, want: whole},
		{name: "kernel", bin: kernel.Bin, records: append([]perf.Record{kernelMap}, kernel.Samples(branches, kernel.samples)...), ground: profgen.ByName, want: whole},
		{name: "two processes", records: slices.Concat(moved.Maps(), start, moved.Samples(branches, second)), ground: profgen.ByName, want: whole},
		{
			name: "fork", ground: profgen.ByName, want: whole,
			records: slices.Concat(start, []perf.Record{&perf.Fork{PID: 200, TID: 200, Parent: 100}, &perf.Exit{PID: 100, TID: 100}}, child.Samples(branches, second)),
		},
		{name: "main thread exits first", records: then(&perf.Fork{PID: 100, TID: 101, Parent: 100}, &perf.Exit{PID: 100, TID: 100}), ground: profgen.ByName, want: whole},
		{name: "exec", records: then(&perf.Comm{PID: 100, TID: 100, Name: "sh", Exec: true}), ground: profgen.ByName, dropped: profgen.NoMapping, want: part},
		{name: "reused pid", records: then(&perf.Exit{PID: 100, TID: 100}, &perf.Fork{PID: 100, TID: 100, Parent: 1}), ground: profgen.ByName, dropped: profgen.NoMapping, want: part},
		{name: "dlclose", records: then(a.at("/lib/other.so").Maps()...), ground: profgen.ByName, dropped: profgen.OtherBinary, want: part},
		{name: "beside another build", records: slices.Concat(start, older.Record(branches, second)), ground: profgen.ByName, dropped: profgen.OtherBuild, want: part},
		{
			name: "one pid", records: slices.Concat(start, moved.Record(branches, second)), opts: profgen.CountOptions{PIDs: []mmap.PID{100}},
			ground: profgen.ByName, dropped: profgen.OtherProcess, want: part,
		},
		{name: "beside another event", records: slices.Concat(start, a.Samples(clock, second)), ground: profgen.ByName, dropped: profgen.OtherEvent, want: part},
		{
			name: "another program at the same link address", bin: fixed.Bin, ground: profgen.ByName, dropped: profgen.OtherBinary, want: part,
			records: slices.Concat(fixed.Record(branches, fixed.samples[:half]), fixed.at("/bin/twin").Record(branches, fixed.samples[half:])),
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if tt.bin == nil {
				tt.bin = a.Bin
			}
			profile, report := generate(t, tt.bin, asData(t, tt.records), &profgen.Options{Count: tt.opts})
			if diff := cmp.Diff(tt.want, text(t, profile)); diff != "" {
				t.Errorf("profile (-want +got):\n%s", diff)
			}
			if report.Matched[0].Ground != tt.ground {
				t.Errorf("want a match by %v:\n%s", tt.ground, report)
			}
			if tt.want == part && report.DroppedFor(tt.dropped) != half {
				t.Errorf("want %d samples dropped for %v:\n%s", half, tt.dropped, report)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	a, fixed := load(t, "pie/app"), load(t, "fixed/app")
	rebuilt := simulate.Open(t, "testdata/rebuilt/app")
	older := a.with(func(p *simulate.Process) { p.BuildID = "\x12\x34\x56\x78 and 16 more...." })
	lateID := append(a.record(branches), &perf.FileID{Path: a.Path, BuildID: older.BuildID})
	calls := &perf.Event{Name: "cycles", HasBranches: true, BranchFilter: perf.BranchAnyCall}
	var askew []lbr.Sample
	for _, s := range fixed.samples {
		s.Branches = slices.Clone(s.Branches)
		for i := range s.Branches {
			s.Branches[i].From = s.Branches[i].To
		}
		askew = append(askew, s)
	}
	for _, tt := range []struct {
		name    string
		bin     *elfload.File
		records []perf.Record
		opts    profgen.Options
		want    error
		words   []string
	}{
		{name: "another build", records: older.record(branches), want: profgen.ErrOtherBuild, words: []string{"12345678", a.withID().BuildID.String()}},
		{name: "another build, known late", records: lateID, want: profgen.ErrOtherBuild, words: []string{"12345678"}},
		{name: "another build, by addresses", records: older.record(clock), want: profgen.ErrOtherBuild},
		{
			name: "another build, with zero fill", records: older.record(branches), want: profgen.ErrOtherBuild,
			opts: profgen.Options{Profile: profgen.ProfileOptions{ZeroFill: true}},
		},
		{name: "rebuilt", bin: rebuilt, records: a.record(branches), want: profgen.ErrMismatch, words: []string{"CountOptions.AllowMismatch"}},
		{name: "rebuilt, with filtered branches", bin: rebuilt, records: a.record(calls), want: profgen.ErrMismatch},
		{name: "rebuilt, by addresses", bin: rebuilt, records: a.record(clock), want: profgen.ErrMismatch},
		{name: "another binary", records: a.at("/bin/unrelated").record(branches), want: profgen.ErrNoSamples, words: []string{"400 in /bin/unrelated"}},
		{name: "no samples", records: a.Maps(), want: profgen.ErrNoSamples},
		{name: "no mappings, moved", records: a.Samples(branches, a.samples), want: profgen.ErrNoSamples, words: []string{"--show-mmap-events"}},
		{name: "a guess without proof", bin: fixed.Bin, records: fixed.at("/bin/twin").Record(branches, askew), want: profgen.ErrNoSamples},
		{name: "no debug information", bin: simulate.Open(t, "testdata/stripped/app"), records: a.record(branches), want: elfload.ErrNoDebugInfo},
		{name: "branches required", records: a.record(clock), opts: profgen.Options{Count: profgen.CountOptions{RequireBranches: true}}, want: profgen.ErrNoBranches},
		{name: "filtered branches", records: a.record(calls), opts: profgen.Options{Count: profgen.CountOptions{RequireBranches: true}}, want: profgen.ErrNoBranches},
		{name: "unknown event", records: a.record(clock), opts: profgen.Options{Count: profgen.CountOptions{Event: "cycles"}}, want: profgen.ErrNoEvent, words: []string{"cpu-clock:u"}},
		{
			name: "too few used", records: slices.Concat(a.record(branches), a.at("/lib/other.so").record(branches)),
			opts: profgen.Options{Count: profgen.CountOptions{MinUsed: 0.6}}, want: profgen.ErrTooFewUsed, words: []string{"50.0%"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if tt.bin == nil {
				tt.bin = a.Bin
			}
			profile, report, err := profgen.Generate(t.Context(), tt.bin, asData(t, tt.records), &tt.opts)
			if !errors.Is(err, tt.want) || profile != nil {
				t.Fatalf("Generate = %v, %v; want %v", profile, err, tt.want)
			}
			for _, word := range tt.words {
				if !strings.Contains(err.Error(), word) {
					t.Errorf("the error lacks %q: %v", word, err)
				}
			}
			if report != nil {
				checkAccount(t, report)
			}
		})
	}
}

func TestAllowMismatch(t *testing.T) {
	a := load(t, "pie/app")
	_, report, err := profgen.Count(t.Context(), simulate.Open(t, "testdata/rebuilt/app"), asData(t, a.record(branches)), &profgen.CountOptions{AllowMismatch: true})
	if err != nil || report.Used == 0 {
		t.Errorf("Count = %v, %v; want some samples used", report, err)
	}
}

func TestPIDChoosesMappingsForTextWithoutPIDs(t *testing.T) {
	a := load(t, "pie/app")
	later := a.at("/bin/other").with(func(p *simulate.Process) { p.PID = 200 })
	script := simulate.Text(slices.Concat(a.Maps(), later.Maps(), a.Samples(branches, a.samples)))
	profile, _ := generate(t, a.Bin, recording(script), &profgen.Options{Count: profgen.CountOptions{PIDs: []mmap.PID{7, 100}}})
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, profile)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
	if _, _, err := profgen.Generate(t.Context(), a.Bin, recording(script), nil); !errors.Is(err, profgen.ErrNoSamples) {
		t.Errorf("without the filter, Generate = %v; want the later mapping to apply", err)
	}
}

// Text does not say that its branch stacks were filtered.
func TestUnstatedFilter(t *testing.T) {
	a := load(t, "pie/app")
	for i := range a.samples {
		a.samples[i].Branches = slices.DeleteFunc(a.samples[i].Branches, func(b lbr.Branch) bool { return !a.Bin.IsCall(b.From) })
	}
	script := simulate.Text(a.record(branches))
	if _, _, err := profgen.Generate(t.Context(), a.Bin, recording(script), nil); !errors.Is(err, profgen.ErrNoBranches) {
		t.Errorf("Generate = %v, want ErrNoBranches", err)
	}
	stated := &profgen.Options{Count: profgen.CountOptions{Read: perf.ReadOptions{BranchFilter: perf.BranchAnyCall}}}
	if _, report := generate(t, a.Bin, recording(script), stated); report.Method != profgen.Addresses || report.Ranges != 0 {
		t.Errorf("with the filter stated, want sampled addresses:\n%s", report)
	}
}

// Through a pipe, the table of build ids comes after the samples.
func TestRenamedWithALateBuildID(t *testing.T) {
	a := load(t, "pie/app").at("/srv/server")
	library := load(t, "arm64/app").at("/lib/other.so")
	library.Bias += 1 << 30
	records := library.Maps()
	for _, r := range a.record(branches) {
		if s, ok := r.(*perf.Sample); ok {
			s.Branches = append(s.Branches, library.Samples(branches, a.samples[:1])[0].(*perf.Sample).Branches...)
		}
		records = append(records, r)
	}
	records = slices.Concat(records, library.Samples(branches, slices.Repeat(a.samples, 20)))
	records = append(records, &perf.FileID{Path: a.Path, BuildID: a.withID().BuildID})
	got, report := generate(t, a.Bin, asData(t, records), nil)
	if diff := cmp.Diff(a.at("/bin/app").plain(t, branches, a.samples), text(t, got)); diff != "" || report.Matched[0].Ground != profgen.ByBuildID {
		t.Errorf("%sprofile (-want +got):\n%s", report, diff)
	}
}

func TestManyRecordings(t *testing.T) {
	a := load(t, "pie/app")
	recordings := slices.Concat(
		asData(t, a.Record(branches, a.samples[:100])),
		asData(t, a.record(clock)),
		recording(simulate.Text(a.Record(branches, a.samples[100:]))),
	)
	profile, report := generate(t, a.Bin, recordings, nil)
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, profile)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
	if report.Used != numSamples || report.DroppedFor(profgen.NoBranches) == 0 {
		t.Errorf("want only the samples with branches used:\n%s", report)
	}
}

// One branch stack may run through two binaries, and each gets its part.
func TestManyBinaries(t *testing.T) {
	a, b := load(t, "pie/app").withID(), load(t, "arm64/app").withID().at("/lib/libb.so")
	b.Bias += 1 << 30
	records := slices.Concat(a.Maps(), b.Maps())
	for i, r := range a.Samples(branches, a.samples) {
		s := r.(*perf.Sample)
		s.Branches = append(s.Branches, b.Samples(branches, b.samples[i:i+1])[0].(*perf.Sample).Branches...)
		records = append(records, s)
	}
	dir, err := profgen.OpenDir("testdata", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for name, run := range map[string]func() ([]*profgen.Result, error){
		"given": func() ([]*profgen.Result, error) {
			return profgen.GenerateAll(t.Context(), []*elfload.File{b.Bin, a.Bin, b.Bin}, asData(t, records), nil)
		},
		"found": func() ([]*profgen.Result, error) {
			return profgen.GenerateAll(t.Context(), nil, asData(t, records), &profgen.Options{Count: profgen.CountOptions{Find: dir.Find}})
		},
	} {
		results, err := run()
		if err != nil || len(results) != 2 {
			t.Fatalf("%s: GenerateAll = %v, %v; want two results", name, results, err)
		}
		for i, want := range []app{b, a} {
			if results[i].Err != nil {
				t.Fatalf("%s: %v", name, results[i].Err)
			}
			checkAccount(t, results[i].Report)
			if diff := cmp.Diff(want.plain(t, branches, want.samples), text(t, results[i].Profile)); diff != "" {
				t.Errorf("%s: %s (-want +got):\n%s", name, want.Path, diff)
			}
		}
	}
	older := a.with(func(p *simulate.Process) { p.BuildID = "another build's id.." })
	stale, err := profgen.CountAll(t.Context(), nil, asData(t, older.record(branches)), &profgen.CountOptions{Find: func(f mmap.File) (*elfload.File, error) {
		only, err := profgen.OpenDir("testdata/pie", nil)
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { _ = only.Close() })
		return only.Find(f)
	}})
	if err != nil || len(stale) != 1 || !errors.Is(stale[0].Err, profgen.ErrOtherBuild) {
		t.Errorf("CountAll of another build = %v, %v; want a result with ErrOtherBuild", stale, err)
	}
	if bin, err := dir.Find(mmap.File{Path: "/opt/bin/app"}); err == nil {
		t.Errorf("Find of a name that several builds have = %v, want an error", bin)
	}
}

func TestEventChoice(t *testing.T) {
	a := load(t, "pie/app")
	faults := &perf.Event{Name: "page-faults"}
	single := slices.Clone(a.samples)
	for i := range single {
		single[i].Branches = single[i].Branches[:1]
	}
	for _, tt := range []struct {
		name    string
		records []perf.Record
		event   string
		want    string
		method  profgen.Method
	}{
		{"branch stacks win", slices.Concat(a.record(clock), a.Samples(branches, a.samples[:9])), "", "cycles:u", profgen.Branches},
		{"else most samples", slices.Concat(a.Record(faults, a.samples[:9]), a.Samples(clock, a.samples)), "", "cpu-clock:u", profgen.Addresses},
		{"the caller's, without modifiers", slices.Concat(a.record(clock), a.Samples(branches, a.samples)), "cpu-clock", "cpu-clock:u", profgen.Addresses},
		{"single entries give no ranges", a.Record(branches, single), "", "cycles:u", profgen.Addresses},
		{"call stacks too", a.record(hybrid), "", "cycles:u", profgen.Contexts},
	} {
		_, report := generate(t, a.Bin, asData(t, tt.records), &profgen.Options{Count: profgen.CountOptions{Event: tt.event}})
		if !slices.Equal(report.Events, []string{tt.want}) || report.Method != tt.method {
			t.Errorf("%s: want %v of %s:\n%s", tt.name, tt.method, tt.want, report)
		}
	}
}

func TestList(t *testing.T) {
	a := load(t, "pie/app").withID()
	other := a.at("/lib/other.so").with(func(p *simulate.Process) { p.PID, p.BuildID = 7, "" })
	records := slices.Concat(
		[]perf.Record{&perf.Comm{PID: 100, TID: 100, Name: "app"}, &perf.Lost{Samples: 3}},
		a.record(branches), other.Samples(clock, a.samples[:2]), other.Record(clock, a.samples[:5]),
	)
	inventory, err := profgen.List(t.Context(), asData(t, records), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := `407 samples
events:
         400  cycles:u (400 with branch stacks)
           7  cpu-clock:u (0 with branch stacks)
processes:
         400  100 app
           7  7
binaries:
         400  /opt/bin/app (build id ` + a.BuildID.String() + `)
           5  /lib/other.so
           2  no mapping
note: test.data: 3 samples were lost by the kernel; use a larger buffer (perf record -m) or a lower rate
`
	if diff := cmp.Diff(want, inventory.String()); diff != "" {
		t.Errorf("List (-want +got):\n%s", diff)
	}
}
