package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
)

func TestGuessedTimeIsListedWhenBlended(t *testing.T) {
	w := newWorld(t)
	old, next := w.release("pie/app", "app"), w.release("tangle/lines", "next")
	must(t, w.addService("next=app"))
	w.sendRecording("misses", old.record(&perf.Event{Name: "cache-misses:u"}, 0, 600))
	must(t, w.run())
	w.checkNoFailures() // Alone, it has no share that could be wrong.

	w.sendRecording("clock", old.record(clock, 0, 600))
	w.send("no-periods", simulate.Text(next.record(clock, 0, 600)))
	must(t, w.run())
	var listed []lbr.Unit
	for _, f := range w.failures() {
		if f.Service != "app" || !f.RestUsed || !strings.Contains(f.Cause, "guess") {
			t.Errorf("failure %+v; want a guess in a part that was used", f)
		}
		listed = append(listed, f.Unit)
	}
	slices.Sort(listed)
	if want := []lbr.Unit{"cache-misses", lbr.UnitSamples}; !slices.Equal(listed, want) {
		t.Errorf("the failures are of %q; want %q", listed, want)
	}
	for _, s := range w.recipes()[0].Sources {
		if s.Usage.IsGuessed != (s.Unit != lbr.UnitNanoseconds) {
			t.Errorf("source %+v; want all but the clock to be guessed", s)
		}
	}
}

func TestIsTimeGuessed(t *testing.T) {
	const samples = 4000
	for _, tt := range []struct {
		unit   lbr.Unit
		events string
		time   time.Duration
		want   bool
	}{
		{lbr.UnitNanoseconds, "cpu-clock:u", time.Second, false},
		{"10000000 nanoseconds", "samples", time.Minute, false},
		{lbr.UnitCycles, "cycles:u", time.Minute, false},
		{lbr.UnitExecutions, "cpu_core/cycles/u cpu_atom/cycles/u", time.Minute, false},
		{lbr.UnitExecutions, "task-clock", time.Second, false},
		{lbr.UnitExecutions, "cycles:u", time.Second, true},
		{lbr.UnitExecutions, "br_inst_retired.near_taken:u cycles:u", time.Minute, true},
		{lbr.UnitExecutions, "", time.Second, true},
		{"samples of cpu-clock", "cpu-clock:u", time.Second, true},
		{"instructions", "instructions:u", time.Second, true},
		{lbr.UnitNanoseconds, "cpu-clock:u", 0, true},
	} {
		origin := lbr.Origin{Unit: tt.unit, Events: strings.Fields(tt.events)}
		if got := isTimeGuessed(origin, lbr.Sampling{Samples: samples, CPUTime: tt.time}); got != tt.want {
			t.Errorf("isTimeGuessed(%q of %q, in %v) = %t; want %t", tt.unit, tt.events, tt.time, got, tt.want)
		}
	}
}

func TestJoinedCounts(t *testing.T) {
	w := newWorld(t)
	app, db := w.release("pie/app", "app"), w.release("tangle/lines", "db")
	unknown := load(t, "arm64/app", "unknown")
	first := app.stored(t, "app", app.record(branches, 0, 300))
	second := app.stored(t, "app", app.record(branches, 300, 600))
	timed := db.stored(t, "db", db.record(clock, 0, 300))
	branched := db.stored(t, "db", db.record(branches, 0, 300))
	w.send("app", slices.Concat(first, second))
	w.send("db-time", timed)
	w.send("db-branches", branched)
	must(t, w.run())
	want := files(t, w.Output)

	lacking := unknown.stored(t, "unknown", unknown.record(branches, 0, 50))
	path := w.send("joined", slices.Concat(first, timed, lacking, second, branched, first[:len(first)/2]))
	w.Inputs = []string{path}
	w.Output = t.TempDir()
	must(t, w.run())
	w.checkProfile("app", want["app.prof"])
	w.checkProfile("db", want["db.prof"])
	if got := files(t, w.Output)[profilesFile]; got != want[profilesFile] || w.recipes()[0].Sources[0].Usage.Inputs != 1 {
		t.Errorf("the recipes are\n%s\nwant one input for each part, as in\n%s", got, want[profilesFile])
	}
	failures := w.failures()
	if len(failures) != 2 || !strings.Contains(failures[0].Cause, "cut short") || !failures[0].RestUsed ||
		failures[1].Build != unknown.build() || !failures[1].RestUsed {
		t.Errorf("failures = %+v; want the cut and the unknown build, with the rest used", failures)
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	app := load(t, "pie/app", "app")
	id := string(app.build())
	byID := filepath.Join(".build-id", id[:2], id[2:]+".debug")
	for _, tt := range []struct {
		name, build string
		path        string // from the directory that holds that of the binaries
		cause       string
	}{
		{"beside the binary", "pie/app", "releases/stripped/app/app.debug", ""},
		{"by build id", "pie/app", filepath.Join("releases", byID), ""},
		{"in a directory of its own", "pie/app", filepath.Join("debug", byID), ""},
		{"of another build", "tangle/lines", "releases/stripped/app/app.debug", "build id"},
		{"elsewhere", "pie/app", "elsewhere/app.debug", "--debug-file-directory"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t)
			w.install("stripped/app", "app")
			root := filepath.Dir(w.BinaryDir)
			must(t, w.addDebugDir(filepath.Join(root, "debug")))
			debugFile := filepath.Join(root, tt.path)
			must(t, os.MkdirAll(filepath.Dir(debugFile), 0o777))
			testenv.Run(t, "llvm-objcopy-22", "--only-keep-debug", testBinary(tt.build), debugFile)
			path := w.sendRecording("app", app.record(contexts, 0, 300))

			err := w.run()
			if tt.cause == "" {
				must(t, err)
				w.checkNoFailures()
				w.checkProfile("app", runProfgen(t, app, "--perfdata="+path))
			} else if err == nil || !strings.Contains(err.Error(), tt.cause) || strings.Contains(err.Error(), "Options.") {
				t.Errorf("run = %v; want an error with %q, and no option of the library", err, tt.cause)
			}
		})
	}
}

func TestAdvise(t *testing.T) {
	for cause, want := range map[string]string{
		"it is empty": "it is empty",
		"ignore the probes (ProfileOptions.IgnoreProbes)": "ignore the probes (--use-dwarf-correlation)",
		"raise ReadOptions.MaxDepth":                      "raise ReadOptions.MaxDepth; fleet has no flag for that option, but profgen has",
	} {
		if got := advise(cause); got != want {
			t.Errorf("advise(%q) = %q; want %q", cause, got, want)
		}
	}
}
