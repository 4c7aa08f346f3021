package profgen_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// These tests are of time samples, which have no branch stacks.

const interval = uint64(250 * time.Microsecond)

// afterCall returns the address to which a function's first call returns.
func (a app) afterCall(t testing.TB, caller string) uint64 {
	t.Helper()
	for inst := range a.Bin.Insts(a.addr(t, caller), ^uint64(0)) {
		if a.Bin.IsCall(inst.Addr) {
			return inst.Addr + uint64(inst.Size)
		}
	}
	t.Fatalf("%s makes no call", caller)
	return 0
}

// timeSamples returns n samples with a period. Three in four are in op_mul, and the
// others in op_add, which is as long. Both are called from step.
func (a app) timeSamples(t testing.TB, n int, period uint64) []lbr.Sample {
	inStep, inStart := a.afterCall(t, "step"), a.afterCall(t, "_start")
	samples := make([]lbr.Sample, n)
	for i := range samples {
		leaf := []string{"op_add", "op_mul", "op_mul", "op_mul"}[i%4]
		samples[i] = lbr.Sample{Stack: []uint64{a.afterCall(t, leaf), inStep, inStart}, Weight: period}
	}
	return samples
}

func TestTimeSamplesBecomeExecutions(t *testing.T) {
	for _, build := range []string{"pie/app", "arm64/app", "probes/app"} {
		a := load(t, build)
		profile, _ := generate(t, a.Bin, asData(t, a.Record(stacks, a.timeSamples(t, 2000, interval))), nil)
		step := profile.Function("step")
		mul, add := callsTo(step, "op_mul"), callsTo(step, "op_add")
		if add == 0 || mul <= add {
			t.Errorf("%s: step calls op_mul %d times and op_add %d times:\n%s", build, mul, add, text(t, profile))
		}
		// No sample hit relay or descend.
		for caller, callee := range map[string]string{
			"_start": "step", "step": "op_mul", "op_add": "relay", "op_mul": "descend",
		} {
			calls, entries := callsTo(profile.Function(caller), callee), profile.Function(callee).Head
			if calls == 0 || max(calls, entries)-min(calls, entries) > 1+calls/20 {
				t.Errorf("%s: %s calls %s %d times, which is entered %d times", build, caller, callee, calls, entries)
			}
		}
		if profile.Function("never") != nil {
			t.Errorf("%s: a function that nothing calls has a profile", build)
		}
	}
}

func TestCountsAreProportionalUntilTheyAreHalved(t *testing.T) {
	a := load(t, "pie/app")
	hottest := func(length time.Duration) (uint64, *profgen.Report) {
		const n = 400
		profile, report := generate(t, a.Bin, asData(t, a.Record(stacks, a.timeSamples(t, n, uint64(length/n)))), nil)
		return profile.Summary().Max, report
	}
	perHour, _ := hottest(time.Hour)
	for _, hours := range []uint64{2, 24, 24 * 365} {
		got, report := hottest(time.Duration(hours) * time.Hour)
		if ratio := float64(got<<report.Halvings) / float64(hours*perHour); ratio < 0.999 || ratio > 1.001 || got >= 1<<32 {
			t.Errorf("%d hours give %d after %d halvings, and one hour %d", hours, got, report.Halvings, perHour)
		}
		wantHalvings := hours > 24
		if (report.Halvings > 0) != wantHalvings || hasNote(report, "32 bits") != wantHalvings {
			t.Errorf("%d hours give %d halvings, and the notes %q", hours, report.Halvings, report.Notes)
		}
	}
}

func TestCountsKnowTheirCPUTime(t *testing.T) {
	a := load(t, "pie/app")
	for _, tt := range []struct {
		event  string
		period uint64
		want   time.Duration // for each sample
	}{
		{"cpu-clock:u", 10_000_000, 10 * time.Millisecond},
		{"task-clock", 50_000, 50 * time.Microsecond},
		{"cpu_core/cycles/P", 3_000_000, time.Millisecond},
		{"cpu-clock", 1, 250 * time.Microsecond},
		{"cache-misses", 100_000, 250 * time.Microsecond},
	} {
		records := a.Record(&perf.Event{Name: tt.event}, a.timeSamples(t, 40, tt.period))
		counts, _, err := profgen.Count(t.Context(), a.Bin, slices.Concat(asData(t, records), asData(t, records)), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := counts.Sampling(), (lbr.Sampling{Samples: 80, CPUTime: 80 * tt.want}); got != want {
			t.Errorf("%s with the period %d gives %+v, want %+v", tt.event, tt.period, got, want)
		}
	}
}

func TestTheReportAsksForMoreSamples(t *testing.T) {
	a := load(t, "pie/app")
	_, report := generate(t, a.Bin, asData(t, a.Record(clock, a.timeSamples(t, 15, interval))), nil)
	if report.SamplesWanted != 1000 || !hasNote(report, "at least 985 more samples") || strings.Contains(report.String(), "density") {
		t.Errorf("15 samples give SamplesWanted = %d, and the report:\n%s", report.SamplesWanted, report)
	}
	_, report = generate(t, a.Bin, asData(t, a.Record(clock, a.timeSamples(t, 1000, interval))), nil)
	if report.SamplesWanted != 0 || hasNote(report, "too few") {
		t.Errorf("1000 samples in two places give SamplesWanted = %d, and the report:\n%s", report.SamplesWanted, report)
	}
}

// compile builds a program with clang, and returns it as a process at its link address.
func compile(t *testing.T, name, source string, flags ...string) app {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "app")
	flags = append(flags, "-O1", "-nostdlib", "-static", "-fuse-ld=lld-22", "-o", binary)
	testenv.Run(t, testenv.Tool(t, "clang-22"), append(flags, testenv.WriteFile(t, name, []byte(source)))...)
	bin, err := elfload.Open(binary, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bin.Close() })
	return app{Process: simulate.Process{Bin: bin, PID: 1, Path: binary}}
}

func TestScatteredSamplesNeedMore(t *testing.T) {
	a := compile(t, "long.c", `void _start(void) { __asm__(".fill 64 * 400, 1, 0x90"); }`, "-g", "--target=x86_64-linux-gnu")
	var samples []lbr.Sample
	for i := range uint64(2000) {
		samples = append(samples, lbr.Sample{Stack: []uint64{a.addr(t, "_start") + i%400*64}, Weight: interval})
	}
	// Each of the 400 pieces needs 16 samples for an error of a tenth.
	_, report := generate(t, a.Bin, asData(t, a.Record(clock, samples)), nil)
	if report.SamplesWanted != 6400 {
		t.Errorf("SamplesWanted = %d, want 6400", report.SamplesWanted)
	}
}

func TestTheReportTellsOfCutStacks(t *testing.T) {
	const source = `volatile int sink;
		__attribute__((noinline)) void leaf(void) { sink++; }
		int main(void) { for (;;) leaf(); }`
	for flag, want := range map[string]bool{"-fomit-frame-pointer": true, "-fno-omit-frame-pointer": false} {
		// With frame pointers too, a walk from a leaf finds no caller in the binary.
		a := compile(t, "cut.c", source, "-g", "-Wl,-e,main", flag)
		samples := []lbr.Sample{{Stack: []uint64{a.addr(t, "leaf")}, Weight: interval}}
		_, report := generate(t, a.Bin, asData(t, a.Record(stacks, samples)), nil)
		if got := hasNote(report, "-fno-omit-frame-pointer"); got != want {
			t.Errorf("with %s the notes are %q", flag, report.Notes)
		}
		if _, report = generate(t, a.Bin, asData(t, a.Record(clock, samples)), nil); hasNote(report, "frame pointer") {
			t.Errorf("with %s and no call stacks the notes are %q", flag, report.Notes)
		}
	}
}

func TestTheReportAsksForStacks(t *testing.T) {
	a := load(t, "pie/app")
	inStep := []lbr.Sample{{Stack: []uint64{a.afterCall(t, "step"), a.afterCall(t, "_start")}, Weight: interval}}
	inLeaf := []lbr.Sample{{Stack: []uint64{a.addr(t, "leaf")}, Weight: interval}}
	for _, tt := range []struct {
		name    string
		records []perf.Record
		want    bool
	}{
		{"an indirect call without stacks", a.Record(clock, inStep), true},
		{"with them", a.Record(stacks, inStep), false},
		{"no indirect call", a.Record(clock, inLeaf), false},
	} {
		if _, report := generate(t, a.Bin, asData(t, tt.records), nil); hasNote(report, "perf record -g") != tt.want {
			t.Errorf("%s: the notes are %q", tt.name, report.Notes)
		}
	}
}

func TestOnlyCountsKeepWholeStacks(t *testing.T) {
	a := load(t, "pie/app")
	random := rand.New(rand.NewPCG(1, 2))
	calls := []uint64{a.afterCall(t, "step"), a.afterCall(t, "descend")}
	samples := make([]lbr.Sample, 3000)
	for i := range samples {
		samples[i].Weight = interval
		for range 40 {
			samples[i].Stack = append(samples[i].Stack, calls[random.IntN(2)])
		}
	}
	data := simulate.Data(t, a.Record(stacks, samples))
	want, report := generate(t, a.Bin, recording(data), nil)
	if hasNote(report, "folded") {
		t.Errorf("a sample profile loses nothing, but has the notes %q", report.Notes)
	}
	var contexts []int
	for _, opts := range []profgen.CountOptions{
		{}, {MaxStackFrames: -1}, {MaxStackFrames: 5000, Workers: 1}, {MaxStackFrames: 5000, Workers: 4},
	} {
		counts, report, err := profgen.Count(t.Context(), a.Bin, recording(data), &opts)
		if err != nil {
			t.Fatal(err)
		}
		if hasNote(report, "folded") != (opts.MaxStackFrames > 0) {
			t.Errorf("a bound of %d gives the notes %q", opts.MaxStackFrames, report.Notes)
		}
		contexts = append(contexts, counts.Len())
		got, err := profgen.Symbolize(t.Context(), counts, a.Bin, nil)
		if err != nil || text(t, got) != text(t, want) {
			t.Errorf("a bound of %d gives another profile than Generate does (error %v)", opts.MaxStackFrames, err)
		}
	}
	if contexts[0] != 3000 || contexts[1] != 3000 || contexts[2] > 500 || contexts[3] != contexts[2] {
		t.Errorf("the bounds leave %d contexts", contexts)
	}
}

// With -gline-tables-only, DWARF has the name "eval" for both methods.
func TestProbesTellApartMethodsOfOneName(t *testing.T) {
	a := compile(t, "methods.cpp", `volatile int sink;
		template <int N> struct T { __attribute__((noinline)) static void eval() { sink = N; } };
		void (*volatile methods[])() = {T<1>::eval, T<2>::eval};
		extern "C" void _start() { for (;;) methods[sink & 1](); }`,
		"-gline-tables-only", "-fpseudo-probe-for-profiling")
	call := firstInst(t, a.Bin, a.addr(t, "_start"), elfload.IndirectCall)
	want := map[string]uint64{"_ZN1TILi1EE4evalEv": 10, "_ZN1TILi2EE4evalEv": 30}
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: call.Addr, End: call.Addr}, 40)
	for name, n := range want {
		entry := a.addr(t, name)
		counts.AddBranch(nil, lbr.Branch{From: call.Addr, To: entry}, n)
		counts.AddRange(nil, lbr.Range{Start: entry, End: firstInst(t, a.Bin, entry, elfload.Return).Addr}, n)
	}
	profile, err := profgen.Symbolize(t.Context(), &counts, a.Bin, nil)
	if err != nil || profile.Flags&sampleprof.ProbeBased == 0 {
		t.Fatalf("got no profile by probes (error %v)", err)
	}
	for name, n := range want {
		if f := profile.Function(name); f == nil || f.Head != n || callsTo(profile.Function("_start"), name) != n {
			t.Errorf("want %d calls and entries of %s:\n%s", n, name, text(t, profile))
		}
	}
}
