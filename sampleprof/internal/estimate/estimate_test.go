package estimate_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A span has the counts that will do, in samples for each instruction.
type span struct{ least, most float64 }

func about(n float64) span { return span{0.8 * n, 1.25 * n} }

var (
	none   = span{0, 0}
	seldom = span{1.0 / perSample, 1}
)

func TestExecutions(t *testing.T) {
	const diamond = "f: op*9 jcc>else then: op*9 jmp>end else: op*10 end: op*9 ret"
	for _, tt := range []struct {
		name    string
		program []string
		stacks  bool
		samples map[string]uint64
		want    map[string]span
		// hasTables says that some edges are not among the branches.
		hasTables bool
	}{
		{
			name:    "samples that are a flow already",
			program: []string{diamond},
			samples: map[string]uint64{"*f": 100, "*then": 75, "*else": 25, "*end": 100},
			want:    map[string]span{"f": about(100), "then": about(75), "else": about(25), ">f": about(100)},
		},
		{
			name:    "a block's time is divided by its length",
			program: []string{"f: op*9 jcc>long short: op*4 ret long: op*39 ret"},
			samples: map[string]uint64{"*f": 100, "short+2": 250, "long+20": 2000},
			want:    map[string]span{"short": about(50), "long": about(50)},
		},
		{
			// By their samples alone, the two arms would have the counts 410 and 90.
			name:    "one slow instruction does not make its block hot",
			program: []string{"f: op*19 jcc>else then: op*4 jmp>end else: op*10 end: op*19 ret"},
			samples: map[string]uint64{"*f": 100, "*then": 10, "then+2": 2000, "*else": 90, "*end": 100},
			want:    map[string]span{"f": {90, 130}, "then": {10, 55}, "else": {60, 100}},
		},
		{
			name:    "the time of a jump lands on its target, and counts less there",
			program: []string{"f: op*9 jcc>late early: op*3 ret late: op*3 ret"},
			samples: map[string]uint64{"*f": 100, "early+1": 200, "late": 200},
			want:    map[string]span{"early": {55, 75}, "late": {25, 42}},
		},
		{
			name:    "a block between two hot ones must have run as often",
			program: []string{"f: op*19 jmp>middle end: op*19 ret middle: op jmp>end"},
			samples: map[string]uint64{"*f": 100, "*end": 100},
			want:    map[string]span{"middle": about(100)},
		},
		{
			name:    "a short arm takes what the other leaves",
			program: []string{"f: op*19 jcc>else then: op*19 jmp>end else: op end: op*19 ret"},
			samples: map[string]uint64{"*f": 100, "*then": 30, "*end": 100},
			want:    map[string]span{"then": about(32), "else": about(65)},
		},
		{
			name:    "two arms without samples share the flow",
			program: []string{"f: op*19 jcc>else then: op jmp>end else: op*2 end: op*19 ret"},
			samples: map[string]uint64{"f+5": 4, "end+5": 4},
			want:    map[string]span{"then": {0.05, 0.15}, "else": {0.05, 0.15}},
		},
		{
			name:    "arms that are not needed stay cold",
			program: []string{"f: op*9 jcc>fail a: op*9 jcc>short b: op*9 jcc>long end: op*9 ret fail: trap short: op jmp>end long: op*30 jmp>end"},
			samples: map[string]uint64{"*f": 100, "*a": 100, "*b": 100, "*end": 100},
			want:    map[string]span{"fail": none, "short": none, "long": none, "end": about(100)},
		},
		{
			name:    "the way to a hot loop has run, but seldom",
			program: []string{"f: op*20 loop: op*9 jcc>loop end: op*20 ret"},
			samples: map[string]uint64{"*loop": 1000},
			want:    map[string]span{"f": seldom, "loop": about(1000), "end": seldom},
		},
		{
			name:    "a loop without an exit",
			program: []string{"f: op*5 loop: op*9 jmp>loop"},
			samples: map[string]uint64{"*loop": 1000},
			want:    map[string]span{"f": seldom, "loop": about(1000)},
		},
		{
			name:    "a function's entries are its calls, though its loop has the time",
			program: []string{"main: op loop: op*18 site: call>f jcc>loop ret", "f: op body: op*9 jcc>body ret"},
			samples: map[string]uint64{"*loop": 10, "*body": 1000},
			want:    map[string]span{"site>f": about(10), "f": about(10), "body": about(1000), ">f": {0, 0.5}},
		},
		{
			name:    "a callee that took no sample has run too",
			program: []string{"main: op loop: op*48 site: call>f jcc>loop ret", "f: op jump: jmp>g", "g: op ret"},
			samples: map[string]uint64{"*loop": 10},
			want:    map[string]span{"f": about(9), "jump>g": about(9), "g": about(9)},
		},
		{
			name:    "a hot callee shows that its call was made",
			program: []string{"main: op loop: op*19 jcc>skip op*14 site: call>f skip: op*19 jcc>loop ret", "f: op*99 ret"},
			samples: map[string]uint64{"loop+5": 2, "skip+5": 2, "f+50": 10},
			want:    map[string]span{"site>f": {0.04, 0.12}},
		},
		{
			name: "stacks share an indirect call by how often each target ran, not how long",
			program: []string{
				"main: setup loop: op*18 site: icall jcc>loop ret", "cheap: setup op*9 ret", "dear: setup op*199 ret",
			},
			stacks:  true,
			samples: map[string]uint64{"*loop": 100, "*cheap+1 site": 90, "*dear+1 site": 10},
			want:    map[string]span{"site>cheap": about(88), "site>dear": about(10)},
		},
		{
			name:    "a call on a stack has run, though only its callee took samples",
			program: []string{"main: setup jcc>end op*30 site: call>f end: op*3 ret", "f: setup loop: op*9 jcc>loop ret"},
			stacks:  true,
			samples: map[string]uint64{"*loop site": 100},
			want:    map[string]span{"site": seldom, "site>f": seldom, "loop": about(100)},
		},
		{
			name:    "without better evidence, they share it by time",
			program: []string{"main: setup loop: op*18 site: icall jcc>loop ret", "a: setup op*9 ret", "b: setup op*9 ret"},
			stacks:  true,
			samples: map[string]uint64{"*loop": 100, "a+5 site": 90_000, "b+5 site": 10_000},
			want:    map[string]span{"site>a": {62, 160}, "site>b": {10, 58}},
		},
		{
			name: "a target stays one though another target can jump to it",
			program: []string{
				"main: setup loop: op*18 site: icall jcc>loop ret",
				"a: setup op*8 jcc>own rare: op*8 pop jump: jmp>b own: op*9 ret", "b: setup op*19 ret",
			},
			stacks:  true,
			samples: map[string]uint64{"*loop": 100, "*a+1 site": 10, "*own site": 9, "*rare site": 1, "*b+1 site": 91},
			want:    map[string]span{"site>a": about(11), "site>b": about(88), "jump>b": {0.5, 3}},
		},
		{
			name:    "recursion",
			program: []string{"fib: op*9 jcc>base rec: op*8 a: call>fib b: call>fib base: op*9 ret"},
			samples: map[string]uint64{"*fib": 200, "*rec": 100, "*base": 200},
			want:    map[string]span{"fib": about(200), "a>fib": about(100), "b>fib": about(100)},
		},
		{
			name:      "recursion whose end took no sample",
			program:   []string{"f: op*9 jcc>base rec: op*8 a: call>f b: call>f ret base: op*40 ret"},
			samples:   map[string]uint64{"*f": 2, "*rec": 2},
			want:      map[string]span{"f": {1, 4}, "a>f": {0.5, 2}},
			hasTables: true,
		},
		{
			name:      "a jump table",
			program:   []string{"f: op*19 ijmp>a,b,c a: op*9 jmp>end b: jmp>end c: op*30 end: op*19 ret"},
			samples:   map[string]uint64{"*f": 100, "*a": 60, "*end": 100},
			want:      map[string]span{"a": about(65), "b": {20, 45}, "c": none},
			hasTables: true,
		},
		{
			name:      "a jump whose table is unknown",
			program:   []string{"f: op*19 ijmp a: op*9 jmp>end pad: op b: op*9 jmp>end c: op jmp>end end: op*19 ret"},
			samples:   map[string]uint64{"*f": 100, "*a": 100, "*end": 100},
			want:      map[string]span{"a": about(100), "b": none, "c": none},
			hasTables: true,
		},
		{
			name:      "a landing pad runs only if it took samples",
			program:   []string{"f: op*9 call>g,hot next: op*9 call>g,cold end: op*9 ret hot: op*9 ret cold: op ret", "g: ret"},
			samples:   map[string]uint64{"*f": 100, "*next": 60, "*end": 60, "*hot": 40},
			want:      map[string]span{"hot": about(40), "cold": none, "end": about(60)},
			hasTables: true,
		},
		{
			name:      "code to which nothing leads keeps its samples",
			program:   []string{"f: op*9 ret lost: op*9 ret"},
			samples:   map[string]uint64{"*lost": 100},
			want:      map[string]span{"lost": about(100), "f": seldom},
			hasTables: true,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			trial := newTrial(t, tt.stacks, tt.program...)
			for stack, n := range tt.samples {
				trial.sample(stack, n)
			}
			trial.estimate()
			for _, what := range slices.Sorted(maps.Keys(tt.want)) {
				got := float64(trial.count(what)) / perSample
				if want := tt.want[what]; got < want.least || got > want.most {
					t.Errorf("%s has the count %v, want from %v to %v", what, got, want.least, want.most)
				}
			}
			if !tt.hasTables {
				trial.checkFlow()
			}
		})
	}
}

func TestCountsFollowTheCPUTime(t *testing.T) {
	const day = 24 * time.Hour
	for _, tt := range []struct {
		name     string
		weight   uint64 // of each of the ten instructions
		sampling lbr.Sampling
		want     time.Duration
	}{
		{"nanoseconds", uint64(time.Second), lbr.Sampling{Samples: 40_000, CPUTime: 10 * time.Second}, 10 * time.Second},
		{"at a low rate", uint64(time.Second), lbr.Sampling{Samples: 990, CPUTime: 10 * time.Second}, 10 * time.Second},
		{"cycles", 3e9, lbr.Sampling{Samples: 40_000, CPUTime: 10 * time.Second}, 10 * time.Second},
		{"a year", uint64(36 * day), lbr.Sampling{Samples: 1e11, CPUTime: 360 * day}, 360 * day},
		{"nanoseconds that do not say so", uint64(time.Second), lbr.Sampling{}, 10 * time.Second},
		{"numbers of samples that do not say so", 4000, lbr.Sampling{}, 10 * time.Second},
	} {
		trial := newTrial(t, false, "f: op loop: op*9 jcc>loop ret")
		trial.sample("*loop", tt.weight)
		counts := trial.counter.Snapshot()
		counts.SetSampling(tt.sampling)
		var got uint64
		for _, n := range estimate.Executions(t.Context(), callstacks.NewSurvey(trial.table, counts), estimate.CompilerUnit).Counts.Total().Ranges() {
			got = max(got, n)
		}
		want := float64(tt.want/estimate.CompilerUnit) / 10
		if ratio := float64(got) / want; ratio < 0.95 || ratio > 1.05 {
			t.Errorf("%s: the loop has the count %d, want about %.0f", tt.name, got, want)
		}
	}
}

func TestTheEndOfTheContextIsAnError(t *testing.T) {
	trial := newTrial(t, true, "f: setup op*9 ret")
	trial.sample("*f", 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	table := symtab.New(ctx, trial.Program, symtab.Options{})
	estimate.Executions(ctx, callstacks.NewSurvey(table, trial.counter.Snapshot()), unit)
	if !errors.Is(table.Err(), context.Canceled) {
		t.Errorf("the table has the error %v, want that of the context", table.Err())
	}
}
