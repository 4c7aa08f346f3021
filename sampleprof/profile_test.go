package sampleprof_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/sampleprof"
)

func TestCanonicalName(t *testing.T) {
	for name, want := range map[string]string{
		"f":                        "f",
		"f.llvm.12":                "f",
		"f.part.0":                 "f",
		"f.__uniq.7.part.0.llvm.1": "f.__uniq.7",
		"f.llvm.1.part.0":          "f.llvm.1",
		"f.llvm.1.cold":            "f.llvm.1.cold",
		"f.llvm":                   "f.llvm",
	} {
		if got := sampleprof.CanonicalName(name); got != want {
			t.Errorf("CanonicalName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestStrings(t *testing.T) {
	got := fmt.Sprint(sampleprof.Flags(0), sampleprof.ProbeBased|sampleprof.Partial|1<<9,
		sampleprof.WasInlined|sampleprof.DuplicatedIntoBase, sampleprof.Binary, sampleprof.Format(7))
	if want := "0 ProbeBased|Partial|0x200 WasInlined|DuplicatedIntoBase binary Format(7)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func names(p *sampleprof.Profile) (list []string) {
	for f := range p.Functions() {
		list = append(list, f.String())
	}
	return list
}

func TestContexts(t *testing.T) {
	p := parse(t, fixture(t, "contexts.txt"))
	want := []string{"main", "main:2 @ parse", "main:2 @ parse:1.3 @ scan", "main:3 @ scan", "report:5 @ scan"}
	if diff := cmp.Diff(want, names(p)); diff != "" || p.Len() != len(want) {
		t.Errorf("Len() = %d, Functions() (-want +got):\n%s", p.Len(), diff)
	}
	for f := range p.Functions() {
		frames := f.Context()
		frames[len(frames)-1].Location = line(9)
		if p.Context(frames) != f || p.AddContext(frames) != f {
			t.Errorf("the context of %v leads to another function", f)
		}
	}
	if p.Function("report") != nil || p.Function("scan") != nil || p.Context(nil) != nil || p.AddContext(nil) != nil {
		t.Error("found a context that has no samples")
	}
}

func TestVeryManyLinesInAnyOrder(t *testing.T) {
	const n = 50_000
	f := sampleprof.NewFunction("f")
	for i := range uint32(n) {
		loc := line(i * 7919 % n)
		f.AddSamples(loc, uint64(loc.Line))
		f.AddCall(loc, "g", 1)
	}
	var next uint32
	for loc, count := range f.Lines() {
		if loc != line(next) || count != uint64(next) || f.CallCount(loc, "g") != 1 {
			t.Fatalf("line %d is %v with count %d and %d calls", next, loc, count, f.CallCount(loc, "g"))
		}
		next++
	}
	if next != n {
		t.Errorf("got %d lines, want %d", next, n)
	}
}

func TestEntryEstimate(t *testing.T) {
	for text, want := range map[string]uint64{
		"f:0:9\n":                         0,
		"f:5:9\n 1: 0\n 2: 5\n":           1,
		"f:5:9\n 1: 3\n 2: g:8\n  1: 8\n": 3,
		"f:5:9\n 1: 3\n 1: g:8\n  1: 8\n 1: h:2\n  4: 2\n 2: i:7\n  1: 7\n": 10,
	} {
		if got := parse(t, text).Function("f").EntryEstimate(); got != want {
			t.Errorf("EntryEstimate of %q = %d, want %d", text, got, want)
		}
	}
}

func TestRecomputeTotal(t *testing.T) {
	p := parse(t, "f:99:1\n 1: 3\n 2: g:99\n  1: 4\n  2: 5\n")
	p.Function("f").RecomputeTotal()
	checkText(t, p, "f:12:1\n 1: 3\n 2: g:9\n  1: 4\n  2: 5\n")
}

func TestDeleteFunc(t *testing.T) {
	isG := func(f *sampleprof.Function) bool { return f.Name() == "g" }
	p := parse(t, "f:9:1\n 1: 3 g:3\n 2: h:6\n  1: g:6\n   1: 6\ng:1:1\n")
	p.DeleteFunc(isG)
	checkText(t, p, "f:9:1\n 1: 3 g:3\n 2: h:6\n")

	p = parse(t, "[g]:1:1\n[g:1 @ h]:2:2\n[f:1 @ g]:3:3\n")
	p.DeleteFunc(isG)
	checkEqual(t, p, parse(t, "[g:1 @ h]:2:2\n"))
}

func TestMergeSaturatesAndCopies(t *testing.T) {
	const source = "f:3:3\n 1: 3 g:3\n 1: vtables v:3 \n 2: g:3\n  1: 3\n"
	other := parse(t, source)
	var p sampleprof.Profile
	must(t, p.Merge(other, math.MaxUint64/2))
	must(t, p.Merge(other, 1))
	must(t, p.Merge(&p, 1))
	checkText(t, &p, strings.ReplaceAll(source, "3", fmt.Sprint(uint64(math.MaxUint64))))
	checkText(t, other, source)
	if s := p.Summary(); s.Total != math.MaxUint64 || s.ColdThreshold() != math.MaxUint64 {
		t.Errorf("Summary() = %+v, want it saturated", s)
	}
}

func TestMergeLeavesOutOtherChecksums(t *testing.T) {
	text := func(count, f, g, inlined int) string {
		return fmt.Sprintf("f:%d:0\n !CFGChecksum: %d\n"+
			"g:%[1]d:0\n 1: h:%[1]d\n  !CFGChecksum: %[4]d\n !CFGChecksum: %[3]d\n", count, f, g, inlined)
	}
	p := parse(t, text(1, 10, 20, 30))
	err := p.Merge(parse(t, text(4, 11, 20, 31)), 1)
	var joined interface{ Unwrap() []error }
	if !errors.Is(err, sampleprof.ErrChecksumMismatch) || !errors.As(err, &joined) || len(joined.Unwrap()) != 2 {
		t.Errorf("Merge = %v, want two checksum mismatches", err)
	}
	checkText(t, p, "g:5:0\n 1: h:1\n  !CFGChecksum: 30\n !CFGChecksum: 20\nf:1:0\n !CFGChecksum: 10\n")
}

func TestReshapingReportsOtherChecksums(t *testing.T) {
	const inContexts = "[a:1 @ f]:1:0\n 1: 1\n !CFGChecksum: 7\n[b:1 @ f]:2:0\n 1: 2\n !CFGChecksum: 8\n"
	const inlined = "f:1:0\n 1: 1\n !CFGChecksum: 7\na:2:0\n 1: f:2\n  1: 2\n  !CFGChecksum: 8\n !CFGChecksum: 9\n"
	for _, tt := range []struct {
		name, text string
		reshape    func(*sampleprof.Profile) error
	}{
		{"nest", inContexts, func(p *sampleprof.Profile) error { return p.Nest(nil) }},
		{"flatten contexts", inContexts, (*sampleprof.Profile).Flatten},
		{"flatten inlinees", inlined, (*sampleprof.Profile).Flatten},
		{"trim", inContexts, func(p *sampleprof.Profile) error {
			return p.TrimContexts(&sampleprof.TrimOptions{Threshold: 9, Merge: true})
		}},
	} {
		p := parse(t, tt.text)
		err := tt.reshape(p)
		n, _ := p.Function("f").Samples(line(1))
		if !errors.Is(err, sampleprof.ErrChecksumMismatch) || n != p.Function("f").Checksum-6 {
			t.Errorf("%s = %v and left %q, want a mismatch and one version of f", tt.name, err, dump(p))
		}
	}
}

func TestKindsNeverMix(t *testing.T) {
	for _, flag := range []sampleprof.Flags{
		sampleprof.ContextSensitive, sampleprof.ProbeBased, sampleprof.FlowSensitive,
	} {
		p := parse(t, "f:1:1\n")
		other := parse(t, "g:1:1\n")
		other.Flags = flag | sampleprof.MD5Names
		if err := p.Merge(other, 1); !errors.Is(err, sampleprof.ErrKindMismatch) {
			t.Errorf("Merge of a profile that is %v = %v, want ErrKindMismatch", flag, err)
		}
		must(t, p.Merge(&sampleprof.Profile{Flags: flag}, 1))
		checkEqual(t, p, parse(t, "f:1:1\n"))
		_, err := p.Overlap(other)
		if errors.Is(err, sampleprof.ErrKindMismatch) != (flag != sampleprof.FlowSensitive) {
			t.Errorf("Overlap with a profile that is %v = %v", flag, err)
		}
	}
}

func TestMD5WithPlainNames(t *testing.T) {
	for _, source := range []string{"lines", "probes", "contexts"} {
		plain := fixture(t, source+".txt")
		md5 := fixture(t, "llvm/"+source+".md5")
		var want sampleprof.Profile
		must(t, want.Merge(parse(t, md5), 2))
		for _, pair := range [][2][]byte{{plain, md5}, {md5, plain}} {
			p := parse(t, pair[0])
			other := parse(t, pair[1])
			if o, err := p.Overlap(other); err != nil || o.Similarity != 1 || o.Samples.Ratio() != 1 {
				t.Errorf("%s: Overlap = %+v, %v; want full", source, o, err)
			}
			must(t, p.Merge(other, 1))
			checkEqual(t, p, &want)
			checkEqual(t, other, parse(t, pair[1]))
		}
	}
}

func TestTrim(t *testing.T) {
	const text = "[a]:9:0\n[b]:1:0\n[a:1 @ c]:2:0\n[a:2 @ c]:3:0\n[a:1 @ c:1 @ a]:4:0\n"
	for _, tt := range []struct {
		name string
		opts *sampleprof.TrimOptions
		want string
	}{
		{"nil", nil, text},
		{"drop", &sampleprof.TrimOptions{Threshold: 4, Drop: true}, "[a]:9:0\n[a:1 @ c:1 @ a]:4:0\n"},
		{
			"drop bases", &sampleprof.TrimOptions{Threshold: 5, Drop: true, BaseOnly: true},
			strings.Replace(text, "[b]:1:0\n", "", 1),
		},
		{"merge", &sampleprof.TrimOptions{Threshold: 5, Merge: true}, "[a]:13:0\n[b]:1:0\n[c]:5:0\n"},
		{
			"merge, then drop", &sampleprof.TrimOptions{Threshold: 5, Merge: true, Drop: true, BaseOnly: true},
			"[a]:13:0\n[c]:5:0\n",
		},
		{
			"merge to two frames", &sampleprof.TrimOptions{Threshold: 5, Merge: true, Depth: 2},
			strings.Replace(text, "a:1 @ c:1", "c:1", 1),
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := parse(t, text)
			must(t, p.TrimContexts(tt.opts))
			checkEqual(t, p, parse(t, tt.want))
		})
	}
	p := parse(t, "a:4:0\n 1: c:1\nb:3:0\n")
	p.TrimCold(4)
	checkText(t, p, "a:4:0\n 1: c:1\n")
}

// LLVM's flattening counts such samples twice.
func TestDuplicatesCountOnce(t *testing.T) {
	var results []*sampleprof.Profile
	for _, duplicate := range []bool{false, true} {
		p := parse(t, fixture(t, "contexts.txt"))
		want := p.Summary().Total - 600 - 1800 - 4 // the calls that nesting replaces
		must(t, p.Nest(&sampleprof.NestOptions{DuplicateIntoBase: duplicate}))
		if got := p.Summary().Total; got != want {
			t.Errorf("with DuplicateIntoBase %v, Summary().Total = %d, want %d", duplicate, got, want)
		}
		must(t, p.Flatten())
		for f := range p.Functions() {
			f.Attributes = 0
		}
		results = append(results, p)
	}
	checkEqual(t, results[1], results[0])
}

func TestSummary(t *testing.T) {
	p := parse(t, "[f]:0:7\n 1: 500\n 2: 90\n[g:1 @ f]:0:2\n 1: 400\n[g]:0:8\n 1: 9\n 2: 1\n 3: 0\n")
	s := p.Summary()
	got := []uint64{s.Total, s.Max, s.MaxHead, uint64(s.Lines), uint64(s.Functions),
		s.HotThreshold(), s.ColdThreshold(),
		s.MinCount(0), s.MinCount(900_000), s.MinCount(900_001), s.MinCount(1_000_000)}
	if want := []uint64{1000, 900, 9, 5, 2, 90, 9, math.MaxUint64, 900, 90, 0}; !slices.Equal(got, want) {
		t.Errorf("summary figures = %d, want %d", got, want)
	}
	cutoffs := slices.Collect(s.Cutoffs())
	if len(cutoffs) != 16 || cutoffs[15] != (sampleprof.Cutoff{Share: 999_999, MinCount: 9, Lines: 3}) {
		t.Errorf("Cutoffs() = %+v", cutoffs)
	}
}

func TestDensity(t *testing.T) {
	p := parse(t, "f:0:0\n 1: 600\n 2: g:0\n  1: 300\ng:0:0\n 1: 100\n 2: 0\nh:5:5\n")
	for cutoff, want := range map[uint32]float64{0: 0, 900_000: 450, 990_000: 50} {
		if got := p.Density(cutoff); got != want {
			t.Errorf("Density(%d) = %v, want %v", cutoff, got, want)
		}
	}
}

func TestOverlapWithoutSamples(t *testing.T) {
	for _, base := range []*sampleprof.Profile{{}, parse(t, "main:0:0\n 1: 0\n")} {
		o, err := base.Overlap(parse(t, fixture(t, "lines.txt")))
		if err != nil || o.Similarity != 0 || o.Samples.Ratio() != 0 || o.Samples.Test == 0 {
			t.Errorf("Overlap = %+v, %v; want nothing in common", o, err)
		}
	}
}

// The race detector checks that nothing here writes to the profile.
func TestConcurrentReaders(t *testing.T) {
	p := parse(t, fixture(t, "contexts.txt"))
	p.AddSymbols("b", "a")
	md5 := hashed(t, p)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			_, err := p.Overlap(md5)
			err = errors.Join(err, p.Write(io.Discard, nil), p.Write(io.Discard, asText),
				new(sampleprof.Profile).Merge(p, 1))
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

// LLVM visits callees by their GUID plus 33 times their location, and a base
// function gets the attributes of the first context to reach it.
func TestNestVisitsCalleesInLLVMsOrder(t *testing.T) {
	for _, tt := range []struct {
		secondLine uint32
		want       sampleprof.Attributes
	}{
		{3, sampleprof.ShouldBeInlined}, // 10+33*3 is less than 100+33*1
		{4, sampleprof.WasInlined},
	} {
		p := &sampleprof.Profile{Flags: sampleprof.MD5Names}
		through := func(callee string, at uint32) *sampleprof.Function {
			return p.AddContext([]sampleprof.Frame{{Func: "1", Location: line(at)}, {Func: callee}, {Func: "7"}})
		}
		through("100", 1).Attributes = sampleprof.WasInlined
		through("10", tt.secondLine).Attributes = sampleprof.ShouldBeInlined
		must(t, p.Nest(nil))
		if got := p.Function("7").Attributes; got != tt.want {
			t.Errorf("with the second call at line %d, the base function is %v, want %v", tt.secondLine, got, tt.want)
		}
	}
}
