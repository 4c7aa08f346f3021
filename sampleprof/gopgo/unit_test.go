package gopgo_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/internal/toycode"
)

func callsWith(t *testing.T, counts *lbr.Counts, sym gopgo.Symbolizer, opts *gopgo.Options) map[string]int64 {
	t.Helper()
	prof, err := gopgo.Symbolize(t.Context(), counts, sym, opts)
	if err != nil {
		t.Fatal(err)
	}
	return calls(prof)
}

func TestCallsFromBranchesWeighLikeTheRuntimes(t *testing.T) {
	p := toycode.Assemble(t, "run: call>a call>b call>c call>d ret", "a: ret", "b: ret", "c: ret", "d: ret")
	var counts lbr.Counts
	made := map[string]uint64{"a": 75_000, "b": 24_000, "c": 996, "d": 4}
	for i, callee := range []string{"a", "b", "c", "d"} {
		call := p.Addr("run") + uint64(i)
		counts.AddBranch(nil, lbr.Branch{From: call, To: p.Addr(callee)}, made[callee])
		counts.AddRange(nil, lbr.Range{Start: call, End: call}, made[callee])
	}
	type weights = map[string]int64
	asCounted := weights{"run+0 a": 75_000, "run+1 b": 24_000, "run+2 c": 996, "run+3 d": 4}
	for _, tt := range []struct {
		name     string
		sampling lbr.Sampling
		opts     *gopgo.Options
		want     weights
	}{
		{"ten seconds", lbr.Sampling{Samples: 40_000, CPUTime: 10 * time.Second}, nil, weights{"run+0 a": 750, "run+1 b": 240, "run+2 c": 10}},
		{"a moment", lbr.Sampling{Samples: 400, CPUTime: time.Second / 10}, nil, weights{"run+0 a": 75, "run+1 b": 24, "run+2 c": 1}},
		{"one sample keeps the hot calls", lbr.Sampling{Samples: 1, CPUTime: time.Millisecond}, nil, weights{"run+0 a": 1, "run+1 b": 1}},
		{"an unknown time", lbr.Sampling{}, &gopgo.Options{Event: "cpu-clock"}, asCounted},
		{"raw weights", lbr.Sampling{Samples: 400, CPUTime: time.Second}, &gopgo.Options{RawWeights: true}, asCounted},
	} {
		counts.SetSampling(tt.sampling)
		check(t, tt.name, callsWith(t, &counts, p, tt.opts), tt.want)
	}
}

func TestRoundingKeepsTheUsualTargetAhead(t *testing.T) {
	p := toycode.Assemble(t, "run: icall icall ret", "rare: ret", "usual: ret")
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: p.Addr("run"), End: p.Addr("run+1")}, 1)
	counts.AddBranch(nil, lbr.Branch{From: p.Addr("run"), To: p.Addr("rare")}, 20)
	counts.AddBranch(nil, lbr.Branch{From: p.Addr("run"), To: p.Addr("usual")}, 80)
	counts.AddBranch(nil, lbr.Branch{From: p.Addr("run+1"), To: p.Addr("usual")}, 900)
	counts.SetSampling(lbr.Sampling{Samples: 10, CPUTime: time.Millisecond})
	check(t, "calls", callsWith(t, &counts, p, nil), map[string]int64{"run+0 rare": 1, "run+0 usual": 2, "run+1 usual": 9})
}

func TestBranchesMergeWithTheRuntimesProfile(t *testing.T) {
	p := toycode.Assemble(t, "run: call>f ret", "f: ret")
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: p.Addr("run"), End: p.Addr("run")}, 1000)
	counts.AddBranch(nil, lbr.Branch{From: p.Addr("run"), To: p.Addr("f")}, 1000)
	counts.SetSampling(lbr.Sampling{Samples: 8000, CPUTime: 2 * time.Second})
	ours, err := gopgo.Symbolize(t.Context(), &counts, p, nil)
	if err != nil {
		t.Fatal(err)
	}
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	both := []*profile.Profile{ours, {SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, cpu}, PeriodType: cpu}}
	if err := profile.CompatibilizeSampleTypes(both); err != nil {
		t.Fatal(err)
	}
	merged, err := profile.Merge(both)
	if err != nil {
		t.Fatal(err)
	}
	check(t, "calls", calls(merged), map[string]int64{"run+0 f": 200})
}

func TestCallsFromTimeSamplesWeighLikeTheRuntimes(t *testing.T) {
	p := toycode.Assemble(t,
		"run: setup toSlow: call>slow loop: op*18 call>cheap jcc>loop ret",
		"slow: setup spin: op*9 jcc>spin ret",
		"cheap: ret",
	)
	const interval = uint64(250 * time.Microsecond)
	counter := p.NewCounter(true)
	counter.Add(lbr.Sample{Stack: p.Stack("spin+3 toSlow"), Weight: 32_000 * interval})
	counter.Add(lbr.Sample{Stack: p.Stack("loop+3"), Weight: 7999 * interval})
	counter.Add(lbr.Sample{Stack: p.Stack("loop+4"), Weight: interval})
	counts := counter.Snapshot()

	// Of ten seconds, slow takes eight. Cheap takes no sample, but has nearly all calls.
	got := callsWith(t, counts, p, &gopgo.Options{Event: "cpu-clock"})
	if got["run+1 slow"] != 800 || got["run+20 cheap"] < 950 || got["run+20 cheap"] > 1000 {
		t.Errorf("the calls weigh %v, want 800 for slow and nearly 1000 for cheap", got)
	}
	check(t, "raw weights", callsWith(t, counts, p, &gopgo.Options{Event: "cpu-clock", RawWeights: true}),
		map[string]int64{"run+1 slow": 8e9})

	prof, err := gopgo.Symbolize(t.Context(), counts, p, &gopgo.Options{Event: "cpu-clock"})
	if err != nil {
		t.Fatal(err)
	}
	check(t, "time", stacks(prof), map[string]int64{"run slow": 8e9, "run": 2e9})
}

func TestFoldedCallsAreShown(t *testing.T) {
	code := new(toy).add(0x100, "main.f", "toy.go", op{kind: elfload.IndirectCall}, op{}, op{kind: elfload.Return})
	counts := sampled(code, 5, slices.Repeat([]uint64{0x101}, 10))
	counts.FoldStacks(5)
	check(t, "time", stacks(symbolize(t, counts, code)), map[string]int64{"main.f [folded calls] main.f main.f main.f": 5})
}
