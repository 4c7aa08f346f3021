package main

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// asCommand, in the environment, makes the test binary be the command.
const asCommand = "FLEET_TEST_AS_COMMAND"

// scratch is removed when the tests end.
var scratch string

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	flag.Parse()
	beam.Init()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	var err error
	scratch, err = os.MkdirTemp("", "fleet-test")
	if err == nil {
		err = os.Setenv("TMPDIR", scratch) // Beam leaves a file for each job.
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // The tests are over.
	m.Run()
}

// needIsolation comes before every pipeline, since Prism listens on every interface.
func needIsolation(t *testing.T) {
	t.Helper()
	if err := checkIsolated(); err != nil {
		testenv.Missing(t, fmt.Sprintf("a network namespace (%v; run go test -exec ./isolate)", err))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The events of the recordings.
var (
	branches = &perf.Event{Name: "cycles:u", HasBranches: true}
	contexts = &perf.Event{Name: "cycles:u", HasBranches: true, HasStacks: true}
	clock    = &perf.Event{Name: "cpu-clock:u"}
	stacks   = &perf.Event{Name: "cpu-clock:u", HasStacks: true}
	cycles   = &perf.Event{Name: "cycles:u"}
)

// period is that of every sample: 3 ms of a clock, or 1 ms of cycles.
const period = 3_000_000

// A world is a directory of binaries, a directory of what hosts have sent, and the
// configuration that reads them.
type world struct {
	*testing.T
	config
	hosts string
}

func newWorld(t *testing.T) *world {
	dir := t.TempDir()
	w := &world{T: t, hosts: filepath.Join(dir, "hosts")}
	w.Inputs = []string{filepath.Join(w.hosts, "*")}
	w.BinaryDir = filepath.Join(dir, "releases")
	w.Output = filepath.Join(dir, "out", "profiles")
	must(t, os.Mkdir(w.hosts, 0o777))
	must(t, os.Mkdir(w.BinaryDir, 0o777))
	return w
}

// A program is one of profgen's test binaries, as it runs on the hosts.
type program struct {
	simulate.Process
	samples []lbr.Sample
}

func testBinary(build string) string {
	return filepath.Join(testenv.Root(), "sampleprof/profgen/testdata", build)
}

// load returns a program that runs under a name.
func load(t *testing.T, build, name string) program {
	t.Helper()
	bin := simulate.Open(t, testBinary(build))
	p := simulate.Process{Bin: bin, PID: 100, Path: "/opt/bin/" + name, BuildID: mmap.BuildID(bin.BuildID())}
	if bin.Type() != elf.ET_EXEC {
		p.Bias = 0x55d0c0de0000
	}
	samples := simulate.Run(t, bin, 600)
	for i := range samples {
		samples[i].Weight = period
	}
	return program{p, samples}
}

func (p program) build() lbr.Build { return lbr.Build(p.BuildID.String()) }

func (p program) record(event *perf.Event, from, to int) []perf.Record {
	return p.Record(event, p.samples[from:to])
}

// release loads a program, and puts it in the directory of binaries.
func (w *world) release(build, name string) program {
	w.Helper()
	w.install(build, name)
	return load(w.T, build, name)
}

func (w *world) install(build, name string) {
	w.Helper()
	dir := filepath.Join(w.BinaryDir, build)
	must(w.T, os.MkdirAll(dir, 0o777))
	must(w.T, os.WriteFile(filepath.Join(dir, name), testenv.ReadFile(w.T, testBinary(build)), 0o777))
}

func (w *world) send(name string, data []byte) string {
	w.Helper()
	path := filepath.Join(w.hosts, name)
	must(w.T, os.WriteFile(path, data, 0o666))
	return path
}

func (w *world) sendRecording(name string, records ...[]perf.Record) string {
	w.Helper()
	return w.send(name, simulate.Data(w.T, slices.Concat(records...)))
}

// stored returns the counts of some records, as a host would store them under a name.
func (p program) stored(t *testing.T, name string, records []perf.Record) []byte {
	t.Helper()
	recording := profgen.Recording{Reader: bytes.NewReader(simulate.Data(t, records))}
	counts, _, err := profgen.Count(t.Context(), p.Bin, []profgen.Recording{recording}, nil)
	must(t, err)
	origin := counts.Origin()
	origin.Binary = name
	counts.SetOrigin(origin)
	data, err := counts.MarshalBinary()
	must(t, err)
	return data
}

// run runs the pipeline on Prism, in this process.
func (w *world) run() error {
	w.Helper()
	needIsolation(w.T)
	must(w.T, w.check())
	if _, err := beam.Run(w.Context(), "prism", newPipeline(&w.config)); err != nil {
		return rootCause(err)
	}
	return nil
}

// command runs the command, and returns its status and what it has printed.
func command(t *testing.T, args ...string) (int, string) {
	t.Helper()
	needIsolation(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	out, err := cmd.CombinedOutput()
	if _, hasExited := errors.AsType[*exec.ExitError](err); !hasExited {
		must(t, err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

// files returns the content of each file in a directory, which need not exist.
func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if !os.IsNotExist(err) {
		must(t, err)
	}
	contents := make(map[string]string)
	for _, e := range entries {
		if !e.IsDir() {
			contents[e.Name()] = string(testenv.ReadFile(t, filepath.Join(dir, e.Name())))
		}
	}
	return contents
}

func readList[T recipe | failure](w *world, name string) []T {
	w.Helper()
	var rows []T
	for line := range strings.Lines(files(w.T, w.Output)[name]) {
		var row T
		must(w.T, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

func (w *world) failures() []failure { return readList[failure](w, failuresFile) }
func (w *world) recipes() []recipe   { return readList[recipe](w, profilesFile) }

func (w *world) checkNoFailures() {
	w.Helper()
	if failures := w.failures(); len(failures) > 0 {
		w.Errorf("failures: %+v", failures)
	}
}

// checkProfile compares a service's profile with some bytes.
func (w *world) checkProfile(service, want string) {
	w.Helper()
	if got := files(w.T, w.Output)[service+profileSuffix]; got != want || want == "" {
		w.Errorf("the profile of %s differs from profgen's:\n got %q\nwant %q", service, got, want)
	}
}

// buildProfgen builds the command in its own module, with the versions that its users get.
var buildProfgen = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "profgen")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./examples/profgen")
	cmd.Dir = testenv.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// runProfgen returns what one run of the command writes for a program.
func runProfgen(t *testing.T, p program, args ...string) string {
	t.Helper()
	path, err := buildProfgen()
	must(t, err)
	args = append([]string{"--binary=" + p.Bin.Name(), "--output=-"}, args...)
	out, _ := testenv.RunCmd(t, exec.CommandContext(t.Context(), path, args...))
	return out
}

// each returns a flag for each of some values.
func each(flag string, values ...string) []string {
	var args []string
	for _, v := range values {
		args = append(args, flag+"="+v)
	}
	return args
}
