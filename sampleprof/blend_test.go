package sampleprof_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/sampleprof"
)

const day = 24 * time.Hour

func blend(t *testing.T, opts *sampleprof.MergeOptions, inputs ...sampleprof.Input) *sampleprof.Profile {
	t.Helper()
	p, _, err := sampleprof.Merge(t.Context(), inputs, opts)
	must(t, err)
	return p
}

// lineCount returns the count of a line of a top-level function.
func lineCount(p *sampleprof.Profile, name string, offset uint32) float64 {
	n, _ := p.Function(name).Samples(line(offset))
	return float64(n)
}

func checkNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s = %v; want %v", what, got, want)
	}
}

func TestNormalizeGivesEachItsShare(t *testing.T) {
	p, report, err := sampleprof.Merge(t.Context(), []sampleprof.Input{
		{Profile: parse(t, "short:7:0\n 1: 1\n 2: 2\n 3: 0\n"), Factor: 1.5},
		{Profile: parse(t, "long:900000000000000:0\n 1: 50000000000000\n"), Weight: 3},
		{Profile: parse(t, "old:10:0\n 1: 10\n"), Weight: 2, Age: 2 * day},
		{Profile: parse(t, "idle:0:0\n 1: 0\n")},
	}, &sampleprof.MergeOptions{Normalize: true, HalfLife: day})
	must(t, err)
	total := float64(p.Summary().Total)
	checkNear(t, "the share of short:1", lineCount(p, "short", 1)/total, 0.1, 1e-8)
	checkNear(t, "the share of short:2", lineCount(p, "short", 2)/total, 0.2, 1e-8)
	checkNear(t, "the share of long", lineCount(p, "long", 1)/total, 0.6, 1e-8)
	checkNear(t, "the share of old", lineCount(p, "old", 1)/total, 0.1, 1e-8)
	checkNear(t, "PeakCount()", float64(p.PeakCount()), 1<<30, 1e-8)
	for i, want := range []float64{0.3, 0.6, 0.1, 0} {
		checkNear(t, "a share in the report", report.Shares[i], want, 1e-12)
	}
	if n, ok := p.Function("short").Samples(line(3)); n != 0 || !ok || p.Function("idle") == nil {
		t.Errorf("what was known to be cold is lost: %q", dump(p))
	}
}

func TestMergeRoundsOnlyTheSum(t *testing.T) {
	one := sampleprof.Input{Profile: parse(t, "f:3:1\n 1: 1 g:1\n"), Factor: 0.001}
	checkText(t, blend(t, nil, slices.Repeat([]sampleprof.Input{one}, 2000)...), "f:6:2\n 1: 2 g:2\n")
}

func TestFactorsThatAddUpToOneChangeNothing(t *testing.T) {
	forEach(t, allKinds, 3, func(t *testing.T, g generator) {
		p := g.profile()
		before := dump(p)
		checkEqual(t, blend(t, nil, sampleprof.Input{Profile: p, Factor: 0.1}, sampleprof.Input{Profile: p, Factor: 0.9}), p)
		if !slices.Equal(dump(p), before) {
			t.Error("Merge changed its input")
		}
	})
}

func TestExtremeFactors(t *testing.T) {
	small := sampleprof.Input{Profile: parse(t, "f:1:0\n 1: 1\n"), Factor: math.SmallestNonzeroFloat64, Age: math.MaxInt64}
	large := sampleprof.Input{Profile: parse(t, "g:1:0\n 1: 1\n"), Factor: math.MaxFloat64, Weight: math.MaxUint64}
	checkText(t, blend(t, nil, large), "g:18446744073709551615:0\n 1: 18446744073709551615\n")
	checkText(t, blend(t, &sampleprof.MergeOptions{HalfLife: 1}, small), "")
	small.Age = 0
	checkText(t, blend(t, &sampleprof.MergeOptions{Normalize: true}, small, large), "g:1073741824:0\n 1: 1073741824\n")
}

func TestHalfLife(t *testing.T) {
	p := parse(t, "f:0:0\n 1: 1000000000000\n")
	// The digits are those of 10^12 * 2^(-age/7), rounded.
	for age, want := range map[time.Duration]float64{
		0: 1e12, day: 905723664264, 7 * day: 5e11, 10 * day: 371498572284, 70 * day: 976562500,
	} {
		got := blend(t, &sampleprof.MergeOptions{HalfLife: 7 * day}, sampleprof.Input{Profile: p, Age: age})
		checkNear(t, "the count after "+age.String(), lineCount(got, "f", 1), want, 0)
	}
}

func TestJitterInAgesChangesNothing(t *testing.T) {
	const older, newer = "f:10:1\n 1: 1\n 2: 9 g:1\n", "g:10:1\n 1: 10\n"
	opts := &sampleprof.MergeOptions{HalfLife: 7 * day}
	for _, age := range []time.Duration{1, time.Second, time.Minute, 2 * time.Hour} {
		got := blend(t, opts, sampleprof.Input{Profile: parse(t, older), Age: age}, sampleprof.Input{Profile: parse(t, newer)})
		checkText(t, got, older+newer)

		p := parse(t, older)
		got = blend(t, opts, sampleprof.Input{Profile: p, Factor: 0.9, Age: age}, sampleprof.Input{Profile: p, Factor: 0.1})
		checkText(t, got, older)
	}
}

func TestOnlyTheCountsOfAFadingInputAreRoundedDown(t *testing.T) {
	got := blend(t, nil,
		sampleprof.Input{Profile: parse(t, "f:0:0\n 1: 9\n 2: 1\n"), Factor: 0.99},
		sampleprof.Input{Profile: parse(t, "f:0:0\n 2: 3\n 3: 29\n 4: 2\n"), Factor: 0.3})
	checkText(t, got, "f:0:0\n 1: 8\n 2: 2\n 3: 9\n 4: 1\n")
}

func TestEveryDailyDecayForgets(t *testing.T) {
	today := sampleprof.Input{Profile: parse(t, "f:900000000000:0\n 1: 7000\n")}
	for _, halfLife := range []time.Duration{day, 7 * day, 90 * day, 365 * day} {
		running := parse(t, "dead:90:3\n 1: 40 g:13 h:27\n 2: i:9\n  1: 9\n")
		for days := range 90 {
			old := sampleprof.Input{Profile: running, Age: day + time.Duration(days-45)*time.Minute}
			running = blend(t, &sampleprof.MergeOptions{HalfLife: halfLife}, today, old)
		}
		if running.Function("dead") != nil {
			t.Errorf("with a half-life of %v, dead code is remembered: %q", halfLife, dump(running))
		}
	}
}

func TestARunningBlendForgetsAndDoesNotDrift(t *testing.T) {
	const alive = "f:9000:30\n 1: 3000 g:2000\n 2: 1000\n 3: 0\n"
	for name, opts := range map[string]*sampleprof.MergeOptions{
		"as counted": {HalfLife: 14 * day},
		"normalized": {HalfLife: 14 * day, Normalize: true},
	} {
		t.Run(name, func(t *testing.T) {
			today := sampleprof.Input{Profile: parse(t, alive)}
			if opts.Normalize {
				today.Factor = 0.05
			}
			running := parse(t, "f:900:0\n 1: 70 dead:70\n 3: 5\n 4: dead:9\n  1: 9\ndead:9000:70\n 1: 4000\n 2: 3\n")
			var afterAYear float64
			for days := range 730 {
				running = blend(t, opts, today, sampleprof.Input{Profile: running, Age: day})
				if days == 365 {
					afterAYear = lineCount(running, "f", 1)
				}
			}
			f := running.Function("f")
			if running.Len() != 1 || f.Inlinee(line(4), "dead") != nil || f.CallCount(line(1), "dead") > 0 {
				t.Errorf("dead code is remembered: %q", dump(running))
			}
			if n, ok := f.Samples(line(3)); n != 0 || !ok {
				t.Errorf("the cold line has %d, %t; want 0, true", n, ok)
			}
			checkNear(t, "the count after two years", lineCount(running, "f", 1), afterAYear, 1e-6)
			checkNear(t, "the ratio of two lines", lineCount(running, "f", 1)/lineCount(running, "f", 2), 3, 1e-3)
		})
	}
}

func TestTheNewestChecksumWins(t *testing.T) {
	p, report, err := sampleprof.Merge(t.Context(), []sampleprof.Input{
		{Path: "old", Age: day, Profile: parse(t, "f:2:0\n 1: 2\n !CFGChecksum: 7\n")},
		{Path: "new", Profile: parse(t, "f:1:0\n 1: 1\n !CFGChecksum: 8\n")},
	}, nil)
	must(t, err)
	checkText(t, p, "f:1:0\n 1: 1\n !CFGChecksum: 8\n")
	if len(report.Mismatched) != 1 || report.Mismatched[0].Index != 0 {
		t.Fatalf("Mismatched = %v; want the old input", report.Mismatched)
	}
	got, ok := errors.AsType[*sampleprof.ChecksumError](report.Mismatched[0])
	if !ok || got.Function != "f" || got.Kept != 8 || got.LeftOut != 7 {
		t.Errorf("the error is %#v; want a ChecksumError of f, 8 and 7", got)
	}
}

func TestMergeRefusesBadFactorsAndAges(t *testing.T) {
	p := parse(t, "f:1:0\n 1: 1\n")
	for _, bad := range []sampleprof.Input{{Factor: -1}, {Factor: math.NaN()}, {Factor: math.Inf(1)}, {Age: -day}} {
		bad.Profile = p
		_, _, err := sampleprof.Merge(t.Context(), []sampleprof.Input{{Profile: p}, bad},
			&sampleprof.MergeOptions{SkipBadInputs: true})
		if inputErr, ok := errors.AsType[*sampleprof.InputError](err); !ok || inputErr.Index != 1 {
			t.Errorf("Merge of %+v: %v; want an InputError", bad, err)
		}
	}
	if _, _, err := sampleprof.Merge(t.Context(), nil, &sampleprof.MergeOptions{HalfLife: -day}); err == nil {
		t.Error("Merge took a negative HalfLife")
	}
}

func TestTheNewestChecksumWinsInEveryCopy(t *testing.T) {
	for _, tt := range []struct{ name, old, new, want string }{
		{
			"inlinees",
			"f:7:0\n 1: 2\n 2: g:5\n  1: 5\n  !CFGChecksum: 7\n !CFGChecksum: 1\n",
			"g:1:0\n 1: 1\n !CFGChecksum: 8\n",
			"f:2:0\n 1: 2\n !CFGChecksum: 1\ng:1:0\n 1: 1\n !CFGChecksum: 8\n",
		},
		{
			"contexts",
			"[f:1 @ g]:5:0\n 1: 5\n !CFGChecksum: 7\n[f:2 @ g]:5:0\n 1: 5\n !CFGChecksum: 7\n",
			"[h:1 @ g]:1:0\n 1: 1\n !CFGChecksum: 8\n",
			"[h:1 @ g]:1:0\n 1: 1\n !CFGChecksum: 8\n",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			old := parse(t, tt.old)
			p, report, err := sampleprof.Merge(t.Context(),
				[]sampleprof.Input{{Profile: old, Age: day}, {Profile: parse(t, tt.new)}}, nil)
			must(t, err)
			checkText(t, p, tt.want)
			checkText(t, old, tt.old)
			if len(report.Mismatched) != 1 || strings.Count(report.Mismatched[0].Error(), "g has checksum 8") != 1 {
				t.Errorf("Mismatched = %v; want g, once", report.Mismatched)
			}
		})
	}
}

func TestSwamped(t *testing.T) {
	small := sampleprof.Input{Profile: parse(t, "f:1:0\n 1: 10\n")}
	large := sampleprof.Input{Profile: parse(t, "f:1:0\n 1: 5000\n")}
	for _, tt := range []struct {
		name   string
		inputs []sampleprof.Input
		opts   *sampleprof.MergeOptions
		want   []int
	}{
		{"by size", []sampleprof.Input{small, large, small}, nil, []int{0, 2}},
		{"by weight", []sampleprof.Input{small, {Profile: small.Profile, Weight: 1000}}, nil, nil},
		{"by a small factor", []sampleprof.Input{small, {Profile: small.Profile, Factor: 0.001}}, nil, nil},
		{"by size and weight", []sampleprof.Input{{Profile: small.Profile, Weight: 3}, large}, nil, []int{0}},
		{"18 times", []sampleprof.Input{small, {Profile: parse(t, "f:1:0\n 1: 180\n")}}, nil, []int{0}},
		{"10 times", []sampleprof.Input{small, {Profile: parse(t, "f:1:0\n 1: 100\n")}}, nil, nil},
		{"evened out", []sampleprof.Input{small, {Profile: large.Profile, Factor: 0.01}}, nil, nil},
		{"normalized", []sampleprof.Input{small, large}, &sampleprof.MergeOptions{Normalize: true}, nil},
		{"many alike", slices.Repeat([]sampleprof.Input{small}, 500), nil, nil},
		{
			"only old", []sampleprof.Input{small, {Profile: small.Profile, Age: 30 * day}},
			&sampleprof.MergeOptions{HalfLife: day}, nil,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, report, err := sampleprof.Merge(t.Context(), tt.inputs, tt.opts)
			must(t, err)
			if !slices.Equal(report.Swamped, tt.want) {
				t.Errorf("Swamped = %v; want %v", report.Swamped, tt.want)
			}
		})
	}
}

// Merge reads profiles in memory on its workers, while it adds others.
func TestBlendDoesNotDependOnWorkers(t *testing.T) {
	forEach(t, allKinds, 1, func(t *testing.T, g generator) {
		var inputs []sampleprof.Input
		for range 4 {
			in := sampleprof.Input{Profile: g.profile(), Factor: 0.1 + g.Float64(), Age: time.Duration(g.IntN(5)) * day}
			inputs = append(inputs, in, in)
		}
		want := blend(t, &sampleprof.MergeOptions{Normalize: true, HalfLife: 3 * day, Workers: 1}, inputs...)
		checkEqual(t, blend(t, &sampleprof.MergeOptions{Normalize: true, HalfLife: 3 * day, Workers: 8}, inputs...), want)
	})
}

func ExampleMerge_blend() {
	read := func(text string) *sampleprof.Profile {
		p, err := sampleprof.Read(strings.NewReader(text), nil)
		if err != nil {
			log.Fatal(err)
		}
		return p
	}
	inputs := []sampleprof.Input{ // or with a Path in place of the Profile
		{Profile: read("parse:800:10\n 1: 800\n"), Factor: 1.5},
		{Profile: read("render:90000000000:5\n 1: 90000000000\n"), Age: 7 * 24 * time.Hour},
	}
	opts := &sampleprof.MergeOptions{Normalize: true, HalfLife: 7 * 24 * time.Hour}
	p, report, err := sampleprof.Merge(context.Background(), inputs, opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("shares %.2f\n", report.Shares)
	fmt.Println(p.Function("parse").Total, p.Function("render").Total)
	// Output:
	// shares [0.75 0.25]
	// 1073741824 357913941
}
