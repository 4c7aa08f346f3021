package main

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"maps"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const pprofApp = fixtures + "pie/app"

func toPprof(t *testing.T, args ...string) *profile.Profile {
	t.Helper()
	prof, err := profile.ParseData([]byte(succeed(t, append(args, "--format=pprof", "--output=-")...).out))
	if err != nil {
		t.Fatal(err)
	}
	return prof
}

// byStack adds up one type of value by the names of up to depth innermost frames.
func byStack(prof *profile.Profile, index, depth int) map[string]int64 {
	sums := make(map[string]int64)
	for _, s := range prof.Sample {
		var names []string
		for _, loc := range s.Location {
			for _, l := range loc.Line {
				names = append(names, l.Function.Name)
			}
		}
		if s.Value[index] != 0 {
			sums[strings.Join(names[:min(depth, len(names))], " < ")] += s.Value[index]
		}
	}
	return sums
}

func TestPprofFromEachInput(t *testing.T) {
	binary := "--binary=" + pprofApp
	data := perfData(t, simulated(t, pprofApp, withStacks))
	text := succeed(t, binary, data, "--skip-symbolization", "--ignore-stack-samples", "--output=-").out
	counts := testenv.WriteFile(t, "counts", []byte(text))

	deep := toPprof(t, binary, data)
	flat := toPprof(t, binary, data, "--ignore-stack-samples")
	if got := toPprof(t, binary, "--unsymbolized-profile="+counts); got.String() != flat.String() {
		t.Errorf("from stored counts:\n%v\nfrom their recording:\n%v", got, flat)
	}
	for index, depth := range []int{2, 1} {
		want := byStack(flat, index, depth)
		if diff := cmp.Diff(want, byStack(deep, index, depth)); diff != "" || len(want) == 0 {
			t.Errorf("%s (-flat +with contexts):\n%s", flat.SampleType[index].Type, diff)
		}
	}
	if len(byStack(deep, 1, 99)) <= len(byStack(flat, 1, 99)) {
		t.Errorf("contexts gave no more stacks than %v", byStack(flat, 1, 99))
	}
}

const exportBase = 0x55d000000000

// An export is a profile of one call, shaped as continuous profilers write it.
type export struct {
	*profile.Profile
	caller, callee string
}

func newExport(t testing.TB, bin *elfload.File) export {
	t.Helper()
	m := &profile.Mapping{ID: 1, File: "/srv/renamed", BuildID: hex.EncodeToString(bin.BuildID())}
	for _, p := range bin.Progs() {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			m.Start = exportBase + p.Vaddr
			m.Limit = m.Start + p.Memsz
			m.Offset = p.Off
		}
	}
	for call := range bin.Insts(0, math.MaxUint64) {
		from, _ := bin.AppendFrames(nil, call.Addr)
		to, _ := bin.AppendFrames(nil, call.Target)
		if call.Kind != elfload.Call || len(from) != 1 || len(to) == 0 {
			continue
		}
		for leaf := range bin.Insts(call.Target, math.MaxUint64) {
			if at, _ := bin.AppendFrames(nil, leaf.Addr); len(at) != 1 || bin.InPrologueOrEpilogue(leaf.Addr) {
				continue
			}
			stack := []*profile.Location{
				{ID: 1, Mapping: m, Address: exportBase + leaf.Addr},
				{ID: 2, Mapping: m, Address: exportBase + call.Addr + uint64(call.Size)},
			}
			labels := map[string][]string{"pod": {"a"}}
			return export{&profile.Profile{
				SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
				Sample:     []*profile.Sample{{Location: stack, Value: []int64{3, 300}, Label: labels}},
				Mapping:    []*profile.Mapping{m}, Location: slices.Clone(stack),
			}, from[0].Func, to[0].Func}
		}
	}
	t.Fatal("the binary makes no call")
	return export{}
}

// addLeaf adds a sample in a mapping of its own.
func (e export) addLeaf(m profile.Mapping, addr uint64) {
	m.ID = uint64(len(e.Mapping) + 1)
	loc := &profile.Location{ID: uint64(len(e.Location) + 1), Mapping: &m, Address: addr}
	e.Mapping = append(e.Mapping, &m)
	e.Location = append(e.Location, loc)
	e.Sample = append(e.Sample, &profile.Sample{Location: []*profile.Location{loc}, Value: []int64{1, 100}})
}

func (e export) bytes(t testing.TB, compress bool) []byte {
	t.Helper()
	var out bytes.Buffer
	write := e.WriteUncompressed
	if compress {
		write = e.Write
	}
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestExportedProfilesAsRecordings(t *testing.T) {
	bin := simulate.Open(t, pprofApp)
	identify := func(file, buildID string) func(export) {
		return func(e export) { e.Mapping[0].File, e.Mapping[0].BuildID = file, buildID }
	}
	moveTo := func(leaf, caller uint64) func(export) {
		return func(e export) { e.Location[0].Address, e.Location[1].Address = leaf, caller }
	}
	for _, tt := range []struct {
		name   string
		change func(export)
		flag   string
		want   int64  // the weight under the call
		word   string // or else in the error
	}{
		{name: "return addresses", change: func(export) {}, want: 300},
		{name: "addresses inside the calls", change: func(e export) { e.Location[1].Address-- }, want: 300},
		{name: "the other type", change: func(export) {}, flag: "--event=samples", want: 3},
		{name: "the default type", change: func(e export) { e.DefaultSampleType = "samples" }, want: 3},
		{name: "counts only", want: 3, change: func(e export) {
			e.SampleType = e.SampleType[:1]
			e.Sample[0].Value = []int64{3}
		}},
		{name: "a name and a Go build id", change: identify("/srv/app", "ab/cd-ef"), want: 300},
		{name: "the mapping is implied", want: 300, change: func(e export) {
			e.Location[0].Mapping, e.Location[1].Mapping = nil, nil
		}},
		{name: "file offsets", want: 300, change: func(e export) {
			m := e.Mapping[0]
			for _, loc := range e.Location {
				loc.Address -= m.Start - m.Offset
			}
			m.Start, m.Limit, m.Offset = 0, math.MaxUint64, 0
		}},
		{name: "another process at the same addresses", want: 300, change: func(e export) {
			other := *e.Mapping[0]
			other.File, other.BuildID = "/srv/other", "0123"
			e.addLeaf(other, e.Location[0].Address)
		}},
		{name: "a mapping of all memory first", want: 300, change: func(e export) {
			all := profile.Mapping{File: "[unknown]", Limit: math.MaxUint64}
			e.addLeaf(all, 1<<40+e.Location[0].Address-e.Mapping[0].Start)
			slices.Reverse(e.Mapping)
		}},
		{name: "the kernel and a large library", want: 300, change: func(e export) {
			kernel := profile.Mapping{File: "[kernel.kallsyms]", Start: 0xffffffff81000000, Limit: math.MaxUint64}
			e.addLeaf(kernel, kernel.Start+0x10)
			for i := range uint64(5000) {
				e.addLeaf(profile.Mapping{File: "libc.so.6", Start: i << 20, Limit: (i + 1) << 20}, i<<20+i*i%9973)
			}
		}},
		{name: "another build", change: identify("/srv/app", "0123"), word: "0123"},
		{name: "no addresses", change: moveTo(0, 0), word: "no addresses"},
		{name: "addresses outside their mapping", change: moveTo(16, 32), word: "no mapping"},
		{name: "no samples", change: func(e export) { e.Sample = nil }, word: "no sample"},
		{name: "no such type", change: func(export) {}, flag: "--event=wall", word: "cpu"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			e := newExport(t, bin)
			tt.change(e)
			for _, compress := range []bool{true, false} {
				path := testenv.WriteFile(t, "cpu.pprof", e.bytes(t, compress))
				args := append(strings.Fields(tt.flag), "--binary="+pprofApp, "--pprof="+path)
				if tt.word != "" {
					got := invoke(t.Context(), nil, append(args, "--output=-")...)
					if got.status != 1 || got.out != "" || !strings.Contains(got.err, tt.word) {
						t.Errorf("got %+v, want status 1 and %q", got, tt.word)
					}
					continue
				}
				want := map[string]int64{e.callee + " < " + e.caller: tt.want}
				if got := byStack(toPprof(t, args...), 1, 99); !maps.Equal(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
}

func TestPprofWithoutCallsWarns(t *testing.T) {
	bin := simulate.Open(t, pprofApp)
	withCall, without := newExport(t, bin), newExport(t, bin)
	start, _ := bin.Symbol("_start")
	without.Location[0].Address = exportBase + start.Addr
	without.Sample[0].Location = without.Location[:1]
	for e, warns := range map[export]bool{withCall: false, without: true} {
		got := invoke(t.Context(), e.bytes(t, true), "--binary="+pprofApp, "--pprof=-", "--format=pprof", "--output=-")
		if got.status != 0 || strings.Contains(got.err, "has no calls") != warns {
			t.Errorf("status %d, %q; want a warning: %v", got.status, got.err, warns)
		}
	}
}

func countPprof(t *testing.T, bin *elfload.File, data []byte) (*profgen.Report, error) {
	recordings := []profgen.Recording{{Reader: bytes.NewReader(data)}}
	_, report, err := profgen.Count(t.Context(), bin, recordings, &profgen.CountOptions{Workers: 1})
	return report, err
}

func TestCutPprofIsRefused(t *testing.T) {
	bin := simulate.Open(t, pprofApp)
	for _, compress := range []bool{true, false} {
		data := newExport(t, bin).bytes(t, compress)
		for n := range data {
			// The last fields of an uncompressed profile hold no sample.
			if report, err := countPprof(t, bin, data[:n]); err == nil && (compress || report.Used != 3) {
				t.Errorf("the first %d of %d bytes gave %v", n, len(data), report)
			}
		}
		if _, err := countPprof(t, bin, data[:len(data)-1]); compress && !errors.Is(err, perf.ErrTruncated) {
			t.Errorf("without its last byte: %v, want ErrTruncated", err)
		}
	}
}

func FuzzPprofRecording(f *testing.F) {
	bin := simulate.Open(f, pprofApp)
	f.Add(newExport(f, bin).bytes(f, false))
	f.Add(newExport(f, bin).bytes(f, true))
	f.Fuzz(func(t *testing.T, data []byte) {
		if report, err := countPprof(t, bin, data); err == nil && (report.Used == 0 || report.Used > report.Samples) {
			t.Errorf("success with %v", report)
		}
	})
}

//go:noinline
func spin(x uint64) uint64 {
	for range 1000 {
		x = x*x + x>>3 + 1
	}
	return x
}

func TestRuntimeProfileAsRecording(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the test binary must be ELF for x86-64 or AArch64")
	}
	var recorded bytes.Buffer
	if err := pprof.StartCPUProfile(&recorded); err != nil {
		t.Skipf("the tests are being profiled: %v", err)
	}
	x := uint64(1)
	for range 300_000 {
		x = spin(x)
	}
	pprof.StopCPUProfile()
	original, err := profile.ParseData(recorded.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"--binary=" + self, "--pprof=" + testenv.WriteFile(t, "cpu.pprof", recorded.Bytes())}

	ours := toPprof(t, args...)
	const pkg = "github.com/pgokit/pgokit/examples/profgen"
	const leaf, call = pkg + ".spin", pkg + ".spin < " + pkg + ".TestRuntimeProfileAsRecording"
	want := byStack(original, 1, 1)[leaf]
	if got := byStack(ours, 1, 1)[leaf]; got != want || want == 0 {
		t.Errorf("%s took %d ns, and by the runtime's own names %d", leaf, got, want)
	}
	want = byStack(original, 0, 1)[leaf]
	if got := byStack(ours, 0, 2)[call]; got < want/2 || got > 2*want {
		t.Errorf("%s weighs %d, want about %d", call, got, want)
	}
	if got := succeed(t, append(args, "--format=text", "--output=-")...).out; !strings.Contains(got, leaf+":") {
		t.Errorf("the sample profile lacks %s:\n%s", leaf, got)
	}
}

func TestPprofNamesTheCountedEvent(t *testing.T) {
	data := perfData(t, simulated(t, pprofApp, &perf.Event{Name: "cpu-clock", HasStacks: true}))
	if got := toPprof(t, "--binary="+pprofApp, data).SampleType[1]; got.Type != "cpu" || got.Unit != "nanoseconds" {
		t.Errorf("the sample type is %s/%s, want cpu/nanoseconds", got.Type, got.Unit)
	}
}
