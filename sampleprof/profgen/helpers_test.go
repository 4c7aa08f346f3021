package profgen_test

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	numSamples = 400
	bias       = 0x55d0c0de0000
)

// The events of the recordings.
var (
	branches = &perf.Event{Name: "cycles:u", HasBranches: true}
	hybrid   = &perf.Event{Name: "cycles:u", HasBranches: true, HasStacks: true}
	clock    = &perf.Event{Name: "cpu-clock:u"}
	stacks   = &perf.Event{Name: "cpu-clock:u", HasStacks: true}
)

// An app is a build of testdata/app.c, running.
type app struct {
	simulate.Process
	samples []lbr.Sample
}

func load(t testing.TB, build string) app {
	t.Helper()
	bin := simulate.Open(t, filepath.Join("testdata", build))
	p := simulate.Process{Bin: bin, PID: 100, Bias: bias, Path: "/opt/bin/app"}
	if bin.Type() == elf.ET_EXEC {
		p.Bias = 0
	}
	return app{p, simulate.Run(t, bin, numSamples)}
}

func (a app) record(event *perf.Event) []perf.Record { return a.Record(event, a.samples) }

func (a app) with(change func(*simulate.Process)) app {
	change(&a.Process)
	return a
}

func (a app) withID() app {
	a.BuildID = mmap.BuildID(a.Bin.BuildID())
	return a
}

func (a app) at(path string) app {
	a.Path = path
	return a
}

func (a app) addr(t testing.TB, symbol string) uint64 {
	t.Helper()
	sym, ok := a.Bin.Symbol(symbol)
	if !ok {
		t.Fatalf("no symbol %s", symbol)
	}
	return sym.Addr
}

func recording(data []byte) []profgen.Recording {
	return []profgen.Recording{{Name: "test.data", Reader: bytes.NewReader(data)}}
}

func asData(t testing.TB, records []perf.Record) []profgen.Recording {
	t.Helper()
	return recording(simulate.Data(t, records))
}

// generate also checks that the report accounts for every sample.
func generate(t testing.TB, bin *elfload.File, recordings []profgen.Recording, opts *profgen.Options) (*sampleprof.Profile, *profgen.Report) {
	t.Helper()
	profile, report, err := profgen.Generate(t.Context(), bin, recordings, opts)
	if err != nil {
		t.Fatalf("Generate: %v", err)
	}
	checkAccount(t, report)
	return profile, report
}

func checkAccount(t testing.TB, report *profgen.Report) {
	t.Helper()
	sum := report.Used
	for _, d := range report.Dropped {
		sum += d.Samples
	}
	if sum != report.Samples {
		t.Errorf("the report accounts for %d samples:\n%s", sum, report)
	}
}

func text(t testing.TB, profile *sampleprof.Profile) string {
	t.Helper()
	var b strings.Builder
	if err := profile.Write(&b, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// plain returns the profile of some of the app's samples, recorded in the
// plainest way.
func (a app) plain(t testing.TB, event *perf.Event, samples []lbr.Sample) string {
	t.Helper()
	profile, _ := generate(t, a.Bin, asData(t, a.Record(event, samples)), nil)
	return text(t, profile)
}

func rawWeights() *profgen.Options {
	return &profgen.Options{Profile: profgen.ProfileOptions{RawWeights: true}}
}

// allContexts keeps every context as a function of its own.
func allContexts() *profgen.Options {
	return &profgen.Options{Profile: profgen.ProfileOptions{
		PreInline: profgen.PreInlineOptions{Off: true},
		Contexts:  profgen.ContextOptions{NoNesting: true, MergeCold: new(false)},
	}}
}

// contextNames returns the functions of each context that ran, without their call sites.
func contextNames(profile *sampleprof.Profile) map[string]bool {
	names := make(map[string]bool)
	for f := range profile.Functions() {
		var chain []string
		for _, frame := range f.Context() {
			chain = append(chain, frame.Func)
		}
		if f.Total > 0 {
			names[strings.Join(chain, " ")] = true
		}
	}
	return names
}
