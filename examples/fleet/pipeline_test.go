package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
)

func TestProfilesEqualProfgens(t *testing.T) {
	needIsolation(t)
	const hosts, samplesPerHost = 4, 150
	for _, tt := range []struct {
		name   string
		events []*perf.Event // The hosts take turns.
	}{
		{"flat", []*perf.Event{branches}},
		{"contexts", []*perf.Event{contexts}},
		{"contexts on some hosts", []*perf.Event{contexts, branches}},
		{"time", []*perf.Event{clock}},
		{"time with stacks", []*perf.Event{stacks}},
		{"time with stacks on some hosts", []*perf.Event{clock, stacks}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t)
			services := map[string]program{
				"lines":         w.release("pie/app", "lines"),
				"probes":        w.release("probes/app", "probes"),
				"arm64":         w.release("arm64/app", "arm64"),
				"app":           w.release("fixed/app", "app"), // It has no build id.
				"tangle":        w.release("tangle/lines", "tangle"),
				"tangle-probes": w.release("tangle/probes", "tangle-probes"),
			}
			recordings, stored := make(map[string][]string), make(map[string][]string)
			for name, p := range services {
				for host := range hosts {
					records := p.record(tt.events[host%len(tt.events)], host*samplesPerHost, (host+1)*samplesPerHost)
					file := fmt.Sprintf("%s.%d", name, host)
					recordings[name] = append(recordings[name], w.sendRecording(file+".data", records))
					stored[name] = append(stored[name], w.send(file+".counts", p.stored(t, name, records)))
				}
			}

			for _, run := range []struct {
				globs  []string
				format string
			}{
				{[]string{"*.data"}, "extbinary"},
				{[]string{"*.counts"}, "extbinary"},
				{[]string{"*.[03].data", "*.[12].counts"}, "extbinary"},
				{[]string{"*.[03].counts", "*.[12].data"}, "text"},
			} {
				w.Output = t.TempDir()
				w.Inputs = nil
				for _, glob := range run.globs {
					w.Inputs = append(w.Inputs, filepath.Join(w.hosts, glob))
				}
				must(t, w.setFormat(run.format))
				must(t, w.run())
				w.checkNoFailures()
				for name, p := range services {
					inputs := each("--perfdata", recordings[name]...)
					if run.globs[0] == "*.counts" {
						inputs = each("--unsymbolized-profile", stored[name]...)
					}
					w.checkProfile(name, runProfgen(t, p, append(inputs, "--format="+run.format)...))
				}
			}
		})
	}
}

func TestRecordingOfSeveralServices(t *testing.T) {
	w := newWorld(t)
	web, db := w.release("pie/app", "web"), w.release("tangle/probes", "db")
	stranger := load(t, "arm64/app", "libc.so.6")
	db.PID, stranger.PID = 200, 300
	var paths []string
	for host := range 2 {
		from, to := host*300, (host+1)*300
		paths = append(paths, w.sendRecording(fmt.Sprint(host),
			web.record(contexts, from, to), db.record(contexts, from, to), stranger.record(contexts, from, to)))
	}
	must(t, w.run())
	w.checkNoFailures()
	w.checkProfile("web", runProfgen(t, web, each("--perfdata", paths...)...))
	w.checkProfile("db", runProfgen(t, db, each("--perfdata", paths...)...))
}

// checkShares compares the sources of the only profile with the CPU time that each should have.
func (w *world) checkShares(want []source) {
	w.Helper()
	var total time.Duration
	for _, s := range want {
		total += s.Usage.CPUTime
	}
	for i := range want {
		want[i].Share = float64(want[i].Usage.CPUTime) / float64(total)
	}
	recipes := w.recipes()
	if len(recipes) != 1 {
		w.Fatalf("recipes = %+v; want one", recipes)
	}
	isNear := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-9 })
	if diff := cmp.Diff(want, recipes[0].Sources, isNear); diff != "" {
		w.Errorf("sources (-want +got):\n%s", diff)
	}
}

func TestBuildsAndKindsShareByCPUTime(t *testing.T) {
	w := newWorld(t)
	old, next := w.release("pie/app", "app"), w.release("tangle/lines", "app")
	paths := []string{
		w.sendRecording("old-branches", old.record(branches, 0, 600)),
		w.sendRecording("next-clock", next.record(clock, 0, 100)),
		w.sendRecording("old-clock", old.record(clock, 0, 50)),
		w.sendRecording("old-cycles", old.record(cycles, 0, 100)),
	}
	must(t, w.run())
	w.checkNoFailures()

	// The profile has what each alone gives, in those shares. Samples in prologues may go unused.
	sources := w.recipes()[0].Sources
	programs := []program{old, next, old, old}
	units := []lbr.Unit{lbr.UnitExecutions, lbr.UnitNanoseconds, lbr.UnitNanoseconds, lbr.UnitCycles}
	times := []time.Duration{600, 300, 150, 100}
	var want []source
	var inputs []sampleprof.Input
	for i, p := range programs {
		used := usage{Inputs: 1, Samples: sources[i].Usage.Samples, CPUTime: times[i] * time.Millisecond}
		want = append(want, source{Build: p.build(), Unit: units[i], Usage: used})
		alone, err := sampleprof.Read(strings.NewReader(runProfgen(t, p, "--perfdata="+paths[i])), nil)
		must(t, err)
		inputs = append(inputs, sampleprof.Input{Profile: alone, Factor: used.CPUTime.Seconds()})
	}
	w.checkShares(want)
	blended, _, err := sampleprof.Merge(t.Context(), inputs, &sampleprof.MergeOptions{Normalize: true})
	must(t, err)
	var data strings.Builder
	must(t, blended.Write(&data, nil))
	w.checkProfile("app", data.String())
}

func TestProbesDoNotBlendWithLines(t *testing.T) {
	w := newWorld(t)
	lines, probes := w.release("pie/app", "app"), w.release("probes/app", "app")
	w.sendRecording("lines", lines.record(branches, 0, 200))
	path := w.sendRecording("probes", probes.record(branches, 0, 600))
	must(t, w.run())
	w.checkProfile("app", runProfgen(t, probes, "--perfdata="+path))
	failures := w.failures()
	if len(failures) != 1 || failures[0].Service != "app" || failures[0].Build != lines.build() {
		t.Errorf("failures = %+v; want the build with less CPU time", failures)
	}

	w.IgnoreProbes = true
	must(t, w.run())
	w.checkNoFailures()
	w.checkShares([]source{
		{Build: probes.build(), Unit: lbr.UnitExecutions, Usage: usage{1, 600, 600 * time.Millisecond, false}},
		{Build: lines.build(), Unit: lbr.UnitExecutions, Usage: usage{1, 200, 200 * time.Millisecond, false}},
	})
}

func TestChecksumOfTheGreatestShareWins(t *testing.T) {
	newPart := func(build lbr.Build, cpu time.Duration, profile string) part {
		return part{string(build), source{Build: build, Usage: usage{CPUTime: cpu}}, []byte(profile)}
	}
	parts := []part{
		newPart("aa", time.Second, "f:9:0\n 1: 9\n !CFGChecksum: 7\ng:1:0\n 1: 1\n !CFGChecksum: 9\n"),
		newPart("bb", time.Minute, "f:1:0\n 1: 1\n !CFGChecksum: 8\n"),
	}
	var got output
	var failures []failure
	must(t, new(blendFn).ProcessElement(t.Context(), "app", iterate(parts),
		func(o output) { got = o }, func(f failure) { failures = append(failures, f) }))

	profile, err := sampleprof.Read(bytes.NewReader(got.Data), nil)
	must(t, err)
	if profile.Function("f").Checksum != 8 || profile.Function("g") == nil || len(got.Recipe.Sources) != 2 {
		t.Errorf("the blend of %+v lacks f of bb, or g of aa", got.Recipe.Sources)
	}
	if len(failures) != 1 || failures[0].Build != "aa" || !failures[0].RestUsed ||
		!strings.Contains(failures[0].Cause, "checksum") {
		t.Errorf("failures = %+v; want a checksum of the build with less CPU time", failures)
	}
}

func TestCountsPast32Bits(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	var counts lbr.Counts
	must(t, counts.UnmarshalBinary(app.stored(t, "app", app.record(branches, 0, 600))))
	must(t, counts.Scale(1e9))
	data, err := counts.MarshalBinary()
	must(t, err)
	path := w.send("many-hosts", data)
	must(t, w.run())
	w.checkProfile("app", runProfgen(t, app, "--unsymbolized-profile="+path))
	if failures := w.failures(); len(failures) != 1 || !strings.Contains(failures[0].Cause, "--fit-32-bits") {
		t.Errorf("failures = %+v; want one that names the flag", failures)
	}

	w.Fit32Bits = true
	must(t, w.run())
	w.checkNoFailures()
	profile, err := sampleprof.ReadFile(filepath.Join(w.Output, "app.prof"), nil)
	must(t, err)
	if peak := profile.PeakCount(); peak == 0 || peak > math.MaxUint32 {
		t.Errorf("PeakCount() = %d; want it to fit 32 bits", peak)
	}

	must(t, counts.Scale(1e12))
	data, err = counts.MarshalBinary()
	must(t, err)
	w.send("many-hosts", data)
	must(t, w.run())
	if failures := w.failures(); len(failures) != 1 || !strings.Contains(failures[0].Cause, "64 bits") {
		t.Errorf("failures = %+v; want one of counts that have saturated", failures)
	}
}

func TestServices(t *testing.T) {
	w := newWorld(t)
	app, tangle := w.release("pie/app", "app-1.2"), w.release("tangle/lines", "tangle")
	app.Path = "/opt/bin/app" // What the hosts call it counts.
	paths := []string{w.sendRecording("app", app.record(branches, 0, 200))}
	for i, name := range []string{"app-canary", "other"} {
		records := app.record(branches, 200*(i+1), 200*(i+2))
		w.send(name, app.stored(t, name, records))
		paths = append(paths, testenv.WriteFile(t, name, simulate.Data(t, records)))
	}
	w.sendRecording("tangle", tangle.record(branches, 0, 200))
	must(t, w.addService("app-canary=app"))
	must(t, w.addService("tangle=by-name"))
	must(t, w.addService(string(tangle.build())+"=by-build"))
	must(t, w.run())

	inputs := make(map[string]uint64)
	for _, r := range w.recipes() {
		inputs[r.File] = r.Sources[0].Usage.Inputs
	}
	if want := map[string]uint64{"app.prof": 2, "other.prof": 1, "by-build.prof": 1}; !maps.Equal(inputs, want) {
		t.Errorf("inputs of each profile = %v; want %v", inputs, want)
	}
	want := runProfgen(t, app, each("--perfdata", paths...)...)
	w.checkProfile("app", want)
	w.checkProfile("other", want)
}

func TestBadInputsStopNothing(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	records := app.record(branches, 0, 300)
	stored := app.stored(t, "app", records)
	good := w.sendRecording("good", records)

	wantCause := make(map[string]string)
	bad := func(name, cause string, data []byte) { wantCause[w.send(name, data)] = cause }
	flipped := slices.Clone(stored)
	flipped[len(flipped)/2] ^= 1
	bad("flipped.counts", "checksum", flipped)
	bad("cut.counts", "cut short", stored[:len(stored)/2])
	bad("empty", "empty", nil)
	bad("foreign", "ELF", testenv.ReadFile(t, app.Bin.Name()))
	bad("no-samples", "no usable samples", simulate.Data(t, app.Maps()))

	unknown := load(t, "arm64/app", "app")
	bad("unknown.counts", "no build "+string(unknown.build()), unknown.stored(t, "app", unknown.record(branches, 0, 50)))
	bad("unknown.data", "no build "+string(unknown.build()), simulate.Data(t, unknown.record(branches, 0, 50)))
	unknown.Path = "/opt/bin/stranger"
	bad("stranger.data", "none of the sampled files: /opt/bin/stranger", simulate.Data(t, unknown.record(branches, 0, 50)))

	empty := new(lbr.Counts)
	empty.SetOrigin(lbr.Origin{Build: app.build(), Binary: "app"})
	data, err := empty.MarshalBinary()
	must(t, err)
	bad("empty.counts", "empty", data)

	for i, name := range []string{"../escaped", "/escaped", `..\escaped`, "..", "", "a\x00b", "\xff", strings.Repeat("a", 300)} {
		bad(fmt.Sprint("name", i), "the service's name", app.stored(t, name, records))
	}
	for name, create := range map[string]func(string) error{
		"directory": func(path string) error { return os.Mkdir(path, 0o777) },
		"dangling":  func(path string) error { return os.Symlink("nowhere", path) },
		"device":    func(path string) error { return os.Symlink(os.DevNull, path) },
	} {
		path := filepath.Join(w.hosts, name)
		must(t, create(path))
		wantCause[path] = map[string]string{"directory": "directory", "dangling": "no such file", "device": "regular"}[name]
	}
	nothing := filepath.Join(w.hosts, "*.none")
	w.Inputs = append(w.Inputs, nothing)
	wantCause[nothing] = "no file matches"

	must(t, w.run())
	w.checkProfile("app", runProfgen(t, app, "--perfdata="+good))
	for _, f := range w.failures() {
		want, ok := wantCause[f.Input]
		if !ok || !strings.Contains(strings.ReplaceAll(f.Cause, f.Input, ""), want) || f.RestUsed {
			t.Errorf("failure %+v; want a cause with %q", f, want)
		}
		delete(wantCause, f.Input)
	}
	if len(wantCause) > 0 {
		t.Errorf("these are not among the failures: %q", wantCause)
	}
	if got := files(t, w.Output); len(got) != 3 || len(files(t, filepath.Dir(w.Output))) != 0 {
		t.Errorf("wrote %q, or beside them; want one profile and two lists", slices.Sorted(maps.Keys(got)))
	}
}

func TestInputsThatAreBadInPart(t *testing.T) {
	w := newWorld(t)
	w.install("stripped/app", "stripped")
	stripped := load(t, "pie/app", "stripped")
	app, unknown := w.release("tangle/lines", "app"), load(t, "arm64/app", "app")
	stripped.PID, unknown.PID = 200, 300
	data := simulate.Data(t, app.record(branches, 0, 200))
	paths := []string{
		w.send("1-cut", data[:len(data)-10]),
		w.sendRecording("2-with-stripped", app.record(branches, 200, 400), stripped.record(branches, 0, 50)),
		w.sendRecording("3-with-unknown", app.record(branches, 400, 600), unknown.record(branches, 0, 50)),
	}
	w.send("4-stripped.counts", stripped.stored(t, "stripped", stripped.record(branches, 0, 50)))
	must(t, w.run())

	w.checkProfile("app", runProfgen(t, app, each("--perfdata", paths...)...))
	want := []failure{
		{Input: paths[0], Cause: "cut short", RestUsed: true},
		{Input: paths[1], Binary: "stripped", Build: stripped.build(), Cause: "no debug information", RestUsed: true},
		{Input: paths[2], Binary: "app", Build: unknown.build(), Cause: "no build", RestUsed: true},
		{Input: filepath.Join(w.hosts, "4-stripped.counts"), Binary: "stripped", Build: stripped.build(), Cause: "no debug information"},
	}
	got := w.failures()
	for i := range min(len(got), len(want)) {
		if strings.Contains(got[i].Cause, want[i].Cause) {
			got[i].Cause = want[i].Cause
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("failures (-want +got):\n%s", diff)
	}
}

func TestFileMatchedTwiceCountsOnce(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	path := w.sendRecording("a.data", app.record(branches, 0, 300))
	must(t, os.Symlink("a.data", filepath.Join(w.hosts, "latest")))
	t.Chdir(w.hosts)
	w.Inputs = append(w.Inputs, w.Inputs[0], path, "*.data", "../hosts//./a.data")
	must(t, w.run())
	w.checkNoFailures()
	w.checkProfile("app", runProfgen(t, app, "--perfdata="+path))
}

func TestNoOutputIsLost(t *testing.T) {
	w := newWorld(t)
	app, db := w.release("pie/app", "app"), w.release("tangle/lines", "db")
	w.sendRecording("app", app.record(branches, 0, 300))
	w.sendRecording("db", db.record(branches, 0, 300))
	must(t, w.run())
	before := files(t, w.Output)

	w.send("db", []byte("damaged"))
	must(t, w.run())
	w.checkProfile("db", before["db.prof"])
	if recipes := w.recipes(); len(recipes) != 1 || recipes[0].Service != "app" {
		t.Errorf("recipes = %+v; want only that of this run", recipes)
	}

	w.send("app", []byte("damaged"))
	w.send("a name that is not UTF-8: \xff", nil)
	if err := w.run(); err == nil || !strings.HasPrefix(err.Error(), "no profile was made") {
		t.Errorf("a run without a good input = %v; want an error that says so", err)
	}
	w.checkProfile("app", before["app.prof"])
	if failures := w.failures(); len(failures) != 3 {
		t.Errorf("failures = %+v; want three", failures)
	}

	// A recording may well be called app.prof.
	data := simulate.Data(t, app.record(branches, 0, 300))
	path := w.send("app.prof", data)
	w.Output = w.hosts
	if err := w.run(); err == nil || !strings.Contains(err.Error(), "could be replaced") {
		t.Errorf("a run that would write over its input = %v; want an error that says so", err)
	}
	if !slices.Equal(testenv.ReadFile(t, path), data) {
		t.Errorf("%s was replaced", path)
	}
}
