package view_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/view"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *sampleprof.Profile {
	t.Helper()
	p, err := sampleprof.Read(strings.NewReader(text), nil)
	must(t, err)
	return p
}

func overview(t *testing.T, p *sampleprof.Profile, opts *view.OverviewOptions) string {
	t.Helper()
	var b strings.Builder
	must(t, view.WriteOverview(&b, p, opts))
	return b.String()
}

func checkFitsScreen(t *testing.T, text string, width int) {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	tooWide := func(line string) bool { return utf8.RuneCountInString(line) > width }
	if len(lines) > 24 || slices.ContainsFunc(lines, tooWide) {
		t.Errorf("the overview does not fit %d by 24:\n%s", width, text)
	}
}

// stacks writes a pprof profile and reads it again. It returns the samples by their
// stacks, in which ";" stands for a call and "+" for an inlined one.
func stacks(t *testing.T, converted *profile.Profile) map[string]int64 {
	t.Helper()
	var b bytes.Buffer
	must(t, converted.Write(&b))
	reread, err := profile.Parse(&b)
	must(t, err)
	samples := make(map[string]int64)
	for _, sample := range reread.Sample {
		var calls []string
		for _, location := range slices.Backward(sample.Location) {
			var inlined []string
			for _, line := range slices.Backward(location.Line) {
				inlined = append(inlined, fmt.Sprintf("%s:%d", line.Function.Name, line.Line))
			}
			calls = append(calls, strings.Join(inlined, "+"))
		}
		samples[strings.Join(calls, ";")] += sample.Value[0]
	}
	return samples
}

func TestEveryKindOfProfile(t *testing.T) {
	paths, err := filepath.Glob("../testdata/llvm/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p, err := sampleprof.ReadFile(path, nil)
			must(t, err)
			checkFitsScreen(t, overview(t, p, nil), 80)
			for _, infer := range []bool{false, true} {
				var got int64
				for _, n := range stacks(t, view.Pprof(p, &view.PprofOptions{InferCallers: infer})) {
					got += n
				}
				if want := p.Summary().Total; want < 1<<62 && uint64(got) != want {
					t.Errorf("with InferCallers %t, the samples add up to %d; want %d", infer, got, want)
				}
			}
		})
	}
}

func TestOverviewRows(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		want       []string
	}{
		{
			"contexts add up, and a call counts once",
			"[main]:10:1\n 1: 10 f:10\n[main:1 @ f]:60:10\n 1: 60\n[g:2 @ f]:30:30\n 1: 30\n",
			[]string{"3 contexts", "90.0% 90 f\n", "90.0% 90 f +1\n", "75.0% 30 g -> f\n", "25.0% 10 main -> f\n"},
		},
		{
			"a context that was inlined",
			"[main]:10:1\n 1: 10 f:10\n[main:1 @ f]:60:10\n 1: 60\n !Attributes: 1\n",
			[]string{"\n10 main -> f (inlined)\n"},
		},
		{
			"an inlinee that the top level repeats",
			"main:50:1\n 1: 10\n 2: f:40\n  1: 40\n  !Attributes: 4\nf:40:0\n 1: 40\n",
			[]string{"50 samples", "80.0% 40 f\n"},
		},
		{"probes", "f:5:1\n 3: 5\n !CFGChecksum: 9\n", []string{"by probes", "100.0% 5 f #3\n"}},
		{"no line, or one above the start", "f:5:1\n 65534: 5\n", []string{"f (no line, or -2)\n"}},
		{"only totals", "f:30:1\ng:10:1\n", []string{"75.0% 30 f\n"}},
		{"no samples", "f:0:0\n 1: 0\n", []string{"0 samples, 1 function\n"}},
		{"Rust", "_ZN4core3fmt5write17h0123456789abcdefE:1:1\n 1: 1\n", []string{" core::fmt::write\n"}},
		{
			"beyond 64 bits", "f:1:1\n 1: 18446744073709551615\n 2: 18446744073709551615\n",
			[]string{"36.9E samples", "counts past 32 bits", "50.0% 18.4E f +2\n"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var got string
			for line := range strings.Lines(overview(t, parse(t, tt.text), nil)) {
				got += strings.Join(strings.Fields(line), " ") + "\n"
			}
			for _, want := range tt.want {
				if !strings.Contains(got, want) {
					t.Errorf("the overview lacks %q:\n%s", want, got)
				}
			}
		})
	}
}

func TestOverviewOfAwkwardNames(t *testing.T) {
	const pushBack = "_ZNSt6vectorISt4pairIiSt6vectorIiSaIiEEESaIS3_EE9push_backERKS3_"
	p := &sampleprof.Profile{Flags: ^(sampleprof.MD5Names | sampleprof.ContextSensitive)}
	names := []string{pushBack, strings.Repeat("é", 300) + "end", "clear\x1b[2J\n", "_Z\xff", "a", "b", "c"}
	for i, name := range names {
		loc := sampleprof.Location{Line: 60000, Discriminator: 1 << 31}
		p.AddFunction(name).AddSamples(loc, 1<<(60-i))
		p.AddFunction(name).AddInlinee(loc, name).AddSamples(loc, 1<<(50-i))
	}
	for _, width := range []int{60, 80, 200} {
		got := overview(t, p, &view.OverviewOptions{Width: width})
		checkFitsScreen(t, got, width)
		for _, want := range []string{"::push_back", "ééend\n", "clear?[2J?\n"} {
			if !strings.Contains(got, want) {
				t.Errorf("the overview lacks %q:\n%s", want, got)
			}
		}
	}
}

func TestHashesBecomeNames(t *testing.T) {
	p := &sampleprof.Profile{Flags: sampleprof.MD5Names}
	must(t, p.Merge(parse(t, "_Z1fv:3:1\n 1: 3\n_Z1gv:2:1\n 1: 2\nh:1:1\n 1: 1\n"), 1))
	p.AddSymbols("_Z1fv")
	symbols := []string{"_Z1gv.llvm.123"}
	unknown := fmt.Sprint(sampleprof.GUID("h"))

	got := overview(t, p, &view.OverviewOptions{Symbols: symbols})
	for _, want := range []string{" f()\n", " g()\n", unknown} {
		if !strings.Contains(got, want) {
			t.Errorf("the overview lacks %q:\n%s", want, got)
		}
	}
	want := map[string]int64{"f():1": 3, "g():1": 2, unknown + ":1": 1}
	if diff := cmp.Diff(want, stacks(t, view.Pprof(p, &view.PprofOptions{Symbols: symbols}))); diff != "" {
		t.Errorf("stacks (-want +got):\n%s", diff)
	}
}

func TestPprofStacks(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		infer      bool
		want       map[string]int64
	}{
		{
			"inlinees", "main:9:1\n 1: 2\n 2: 0\n 3: f:7\n  1: 3\n  2: g:4\n   5: 4\n", false,
			map[string]int64{"main:1": 2, "main:3+f:1": 3, "main:3+f:2+g:5": 4},
		},
		{"contexts", "[main:1 @ f:2 @ g]:4:1\n 3: 4\n", false, map[string]int64{"main:1;f:2;g:3": 4}},
		{"beyond 62 bits", "f:1:1\n 1: 9223372036854775808\n", false, map[string]int64{"f:1": 1 << 61}},
		{
			"callers by their calls", "main:0:1\n 1: 0 f:3\n 2: i:0\n  4: 0 f:1\nf:0:4\n 1: 100 g:9\ng:0:9\n 1: 8\n", true,
			map[string]int64{"main:1;f:1": 75, "main:2+i:4;f:1": 25, "main:1;f:1;g:1": 6, "main:2+i:4;f:1;g:1": 2},
		},
		{
			"recursion", "main:0:1\n 1: 0 f:1\nf:0:0\n 1: 10 f:50 g:5\ng:0:0\n 1: 7 f:5\n", true,
			map[string]int64{"main:1;f:1": 10, "main:1;f:1;g:1": 7},
		},
		{
			"a base context", "[main]:0:1\n 1: 0 f:1\n 2: 0 f:1\n[main:1 @ f]:0:1\n 1: 5\n[f]:0:1\n 1: 3\n", true,
			map[string]int64{"main:1;f:1": 5, "main:2;f:1": 3},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := stacks(t, view.Pprof(parse(t, tt.text), &view.PprofOptions{InferCallers: tt.infer}))
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("stacks (-want +got):\n%s", diff)
			}
		})
	}
}

func TestInferringStaysSmallWhereAllCallAll(t *testing.T) {
	const functions = 60
	p := new(sampleprof.Profile)
	for caller := range functions {
		f := p.AddFunction(fmt.Sprint("f", caller))
		f.AddSamples(sampleprof.Location{}, 1e9)
		for callee := range functions {
			f.AddCall(sampleprof.Location{}, fmt.Sprint("f", callee), 1<<(callee%20))
		}
	}
	if got := len(view.Pprof(p, &view.PprofOptions{InferCallers: true}).Sample); got > 10000 {
		t.Errorf("%d functions have %d stacks", functions, got)
	}
}

func TestGoToolPprofReadsIt(t *testing.T) {
	var b bytes.Buffer
	must(t, view.Pprof(parse(t, text), nil).Write(&b))
	top := testenv.Run(t, "go", "tool", "pprof", "-top", testenv.WriteFile(t, "app.pb.gz", b.Bytes()))
	got := strings.Join(strings.Fields(top), " ")
	const want = "600 60.00% 60.00% 600 60.00% app::parse(char const*) " +
		"300 30.00% 90.00% 300 30.00% app::hash(int) (inline) 100 10.00% 100% 400 40.00% main"
	if !strings.HasSuffix(got, want) {
		t.Errorf("go tool pprof -top prints:\n%s", top)
	}
}
