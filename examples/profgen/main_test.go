package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const fixtures = "../../sampleprof/profgen/testdata/"

var (
	withBranches = &perf.Event{Name: "cycles", HasBranches: true}
	withStacks   = &perf.Event{Name: "cycles", HasBranches: true, HasStacks: true}
)

type outcome struct {
	status   int
	out, err string
}

func invoke(ctx context.Context, stdin []byte, args ...string) outcome {
	var out, err strings.Builder
	status := cli.Run(ctx, "profgen", run, args, cli.Streams{In: bytes.NewReader(stdin), Out: &out, Err: &err})
	return outcome{status, out.String(), err.String()}
}

func succeed(t *testing.T, args ...string) outcome {
	t.Helper()
	got := invoke(t.Context(), nil, args...)
	if got.status != 0 {
		t.Fatalf("profgen %s: status %d: %s", strings.Join(args, " "), got.status, got.err)
	}
	return got
}

// simulated returns a recording of a binary, loaded where it was linked.
func simulated(t *testing.T, binary string, event *perf.Event) []perf.Record {
	t.Helper()
	bin := simulate.Open(t, binary)
	p := simulate.Process{Bin: bin, PID: 100, Path: "/opt/" + filepath.Base(binary)}
	return p.Record(event, simulate.Run(t, bin, 1000))
}

// perfData saves records as perf.data, and returns the flag that names the file.
func perfData(t *testing.T, records []perf.Record) string {
	t.Helper()
	return "--perfdata=" + testenv.WriteFile(t, "perf.data", simulate.Data(t, records))
}

func TestSpellingsAndStreams(t *testing.T) {
	app := fixtures + "pie/app"
	data := simulate.Data(t, simulated(t, app, withBranches))
	path := testenv.WriteFile(t, "perf.data", data)
	want := succeed(t, "--binary="+app, "--perfdata="+path, "--format=text", "--output=-")
	if !strings.Contains(want.out, "\nstep:") || !strings.Contains(want.err, "used 1000 of 1000 samples") {
		t.Errorf("got %+v", want)
	}
	got := invoke(t.Context(), data,
		"-binary", app, "--ps", "-", "-format", "text", "-o", "-", "--trim-cold-profile=0", "--quiet=1")
	if got != (outcome{out: want.out}) {
		t.Errorf("from standard input: %+v", got)
	}
}

func TestFailuresLeaveTheOutputAlone(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	data := perfData(t, simulated(t, fixtures+"pie/app", withBranches))
	file := func(flag, content string) string { return flag + "=" + testenv.WriteFile(t, "input", []byte(content)) }
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		args   []string
		status int
		word   string
	}{
		{[]string{data}, 2, "--binary"},
		{[]string{app}, 2, "--perfdata"},
		{[]string{app, data, "--data-access-perftrace=x"}, 2, "data-access-perftrace"},
		{[]string{app, data, "--format=yaml"}, 2, "extbinary"},
		{[]string{app, data, "--compress-recursion=-2"}, 2, "-1"},
		{[]string{app, data, "--min-used=2"}, 2, "100%"},
		{[]string{app, data, "--up=x"}, 2, "together"},
		{[]string{app, data, "stray"}, 2, "stray"},
		{[]string{app, data, "--show-source-locations"}, 2, "--show-disassembly-only"},
		{[]string{app, data, "--report=" + data[len("--perfdata="):]}, 2, "names an input"},
		{[]string{"--binary=missing", data}, 1, "missing"},
		{[]string{app, "--perfdata=missing"}, 1, "missing"},
		{[]string{file("--binary", "MZ"+strings.Repeat("\x00", 200)), data}, 1, "PE/COFF"},
		{[]string{file("--binary", "\xcf\xfa\xed\xfe"+strings.Repeat("\x00", 200)), data}, 1, "Mach-O"},
		{[]string{"--binary=" + fixtures + "stripped/app", data}, 1, "no debug information"},
		{[]string{"--binary=" + fixtures + "rebuilt/app", data}, 1, "rebuilt"},
		{[]string{app, file("--perfscript", "Dear reader,\n")}, 1, "input"},
		{[]string{app, file("--perfdata", "")}, 1, "empty"},
		{[]string{app, file("--up", "1\n10-20:1\n")}, 1, "cut short"},
		{[]string{app, file("--up", "0\n1\n10->20:1\n")}, 1, "--offset-base"},
		{[]string{app, file("--up", "0\n1\n10->20:1\n"), "--offset-base=page"}, 1, "--offset-base"},
		{[]string{app, data, "--pid=7"}, 1, "other process"},
		{[]string{app, data, "--branch-filter=any_call", "--event=faults"}, 1, "cycles"},
		{[]string{app, data, "--trim-cold-profile", "--profile-summary-cold-count=999999999"}, 1, "empty"},
		{[]string{app, data}, 1, "interrupted"},
	} {
		output := testenv.WriteFile(t, "app.prof", []byte("earlier"))
		ctx := t.Context()
		if tt.word == "interrupted" {
			ctx = interrupted
		}
		got := invoke(ctx, nil, append(tt.args, "--output="+output)...)
		if got.status != tt.status || !strings.Contains(got.err, tt.word) {
			t.Errorf("profgen %v: status %d, %q; want %d and %q", tt.args, got.status, got.err, tt.status, tt.word)
		}
		entries, _ := os.ReadDir(filepath.Dir(output))
		if len(entries) != 1 || string(testenv.ReadFile(t, output)) != "earlier" {
			t.Errorf("profgen %v changed the output, or left a file", tt.args)
		}
	}
}

// processes returns a recording of some fixtures: 100 samples of the first, 200
// of the second, and so on.
func processes(t *testing.T, builds ...string) []perf.Record {
	t.Helper()
	var records []perf.Record
	for i, build := range builds {
		bin := simulate.Open(t, fixtures+build)
		p := simulate.Process{
			Bin: bin, PID: mmap.PID(i + 1), Path: "/opt/" + build, BuildID: mmap.BuildID(bin.BuildID()),
		}
		records = append(records, p.Record(withBranches, simulate.Run(t, bin, 100*(i+1)))...)
	}
	return records
}

func TestManyBinaries(t *testing.T) {
	data := perfData(t, processes(t, "arm64/app", "pie/app"))
	dir := filepath.Join(t.TempDir(), "profiles")
	out := succeed(t, "--binary-dir="+fixtures, data, "--output="+dir, "--report=-").out
	var reports []profgen.Report
	if err := json.Unmarshal([]byte(out), &reports); err != nil {
		t.Fatal(err)
	}
	if len(reports) != 2 || reports[0].Used != 100 || reports[1].Used != 200 || reports[1].Samples != 300 {
		t.Fatalf("the reports are %+v", reports)
	}
	for _, name := range []string{"app.prof", "app." + reports[1].BuildID.String() + ".prof"} {
		profile, err := sampleprof.ReadFile(filepath.Join(dir, name), nil)
		if err != nil || profile.Function("step") == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	list := succeed(t, "--list", data).out
	if !strings.HasPrefix(list, "300 samples\n") || !strings.Contains(list, reports[0].BuildID.String()) {
		t.Errorf("--list prints:\n%s", list)
	}
}

func TestDisassembly(t *testing.T) {
	got := succeed(t, "--binary="+fixtures+"probes/app", "--show-disassembly-only",
		"--show-pseudo-probe", "--disassemble-functions=leaf,relay").out
	for _, want := range []string{
		"<leaf>:", "<relay>:", "ret", " leaf:3\n", ":2 @ leaf:2", "direct call probe relay:",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the listing lacks %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "<step>:") {
		t.Errorf("the listing has a function that was not asked for:\n%s", got)
	}
	if got, want := splitNames("f<a, b>(c, d),g"), []string{"f<a, b>(c, d)", "g"}; !slices.Equal(got, want) {
		t.Errorf("splitNames = %q, want %q", got, want)
	}
}

func TestOnlyNamedBinariesMustGetAProfile(t *testing.T) {
	data := perfData(t, processes(t, "arm64/app", "pie/app"))
	// The directory has the second binary of the recording, without its debug information.
	stripped := filepath.Dir(testenv.WriteFile(t, "app", testenv.ReadFile(t, fixtures+"stripped/app")))
	for _, tt := range []struct {
		flag, format string
		status       int
		file         string
	}{
		{"--binary-dir=" + stripped, "text", 0, "app.prof"},
		{"--binary-dir=" + stripped, "pprof", 0, "app.pprof"},
		{"--binary=" + filepath.Join(stripped, "app"), "text", 1, "app.prof"},
	} {
		dir := t.TempDir()
		got := invoke(t.Context(), nil, "--binary="+fixtures+"arm64/app", tt.flag, data,
			"--format", tt.format, "-o", dir)
		if got.status != tt.status || strings.Contains(got.err, "profgen: skipped: ") != (tt.status == 0) {
			t.Errorf("%s as %s: got %+v, want status %d", tt.flag, tt.format, got, tt.status)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != tt.file {
			t.Errorf("%s as %s wrote %v, want only %s", tt.flag, tt.format, entries, tt.file)
		}
	}
}

func TestStoredCountsGiveTheRecordingsProfile(t *testing.T) {
	app := "--binary=" + fixtures + "probes/app"
	data := perfData(t, simulated(t, fixtures+"probes/app", withStacks))
	text := succeed(t, app, data, "--skip-symbolization", "--output=-").out
	counts := "--unsymbolized-profile=" + testenv.WriteFile(t, "counts", []byte(text))
	for _, flag := range []string{"--ignore-stack-samples=0", "--ignore-stack-samples=1"} {
		want := succeed(t, app, data, flag, "--format=text", "--output=-").out
		if got := succeed(t, app, counts, flag, "--format=text", "--output=-").out; got != want {
			t.Errorf("%s: from stored counts:\n%s\nfrom their recording:\n%s", flag, got, want)
		}
	}
}
