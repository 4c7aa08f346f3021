package fit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/fit"
)

func parse(t *testing.T, text string) *sampleprof.Profile {
	t.Helper()
	return must(sampleprof.Read(strings.NewReader(text), nil))(t)
}

func simulatedProfiles(t *testing.T, bin *elfload.File) []namedProfile {
	t.Helper()
	counter := lbr.NewCounter(bin, nil)
	for _, sample := range simulate.Run(t, bin, 1000) {
		counter.Add(sample)
	}
	return profilesOf(t, bin, counter.Drain())
}

func TestOtherBuildsOfOneSourceFit(t *testing.T) {
	for profiled, others := range map[string][]string{
		"pie/app":     {"pie/app", "rebuilt/app", "arm64/app", "library/app"},
		"rebuilt/app": {"pie/app"},
		"probes/app":  {"probes/app"},
	} {
		for _, prof := range simulatedProfiles(t, simulate.Open(t, fixtures+profiled)) {
			for _, other := range others {
				if report := check(t, prof.Profile, simulate.Open(t, fixtures+other)); report.Share != 1 {
					t.Errorf("%s of %s against %s: %v", prof.name, profiled, other, report)
				}
			}
		}
	}
}

func summarize(report *fit.Report) []string {
	var lines []string
	for _, f := range report.Stale {
		lines = append(lines, fmt.Sprintf("%s %v %d at %d%+d", f.Name, f.Reason, f.Lost, f.Line, f.Shift))
	}
	return lines
}

// The profiles are of earlier versions of ../profgen/testdata/app.c, whose step is now
//
//	0 unsigned step(unsigned x) {
//	1   x = op(x);
//	2   if (x & 2)
//	3     x = opaque(x);
//	4   return mix(x) + 5;
func TestVerdictsByLines(t *testing.T) {
	bin := simulate.Open(t, fixtures+"pie/app")
	for _, tt := range []struct {
		name, profile string
		want          []string
	}{
		{"an inlinee that was out of line", "mix:500:5\n 1.1: 10\n 2: 10\n", nil},
		{"a function that was inlined", "relay:90:1\n 1: 9\n 3: leaf:80\n  1: 8\n", nil},
		{"a line without code", "step:90:1\n 0: 9\n 1: 9\n 2: 9\n 3: 9 opaque:9\n 4: 9\n 5: 9\n", nil},
		{"code without a line", "step:90:1\n 1: 9\n 65000: 9\n", nil},
		{"the same in a very long file", "step:90:1\n 1: 9\n 30000: 9 opaque:9\n", nil},
		{"lines far behind the end", "step:90:1\n 500: 5\n 900: 9\n", []string{"step moved 14 at 500+0"}},
		{"lines very far behind it", "step:90:1\n 2001: 5\n 2002: 9\n", []string{"step moved 14 at 2001+0"}},
		{"only code without a line", "step:90:1\n 30000: 9\n", nil},
		{"a suffix", "step.llvm.123:90:1\n 1: 9\n", nil},
		{"an accessor that left no code", "step:90:1\n 1: 9\n 2: get:36\n  0: 9\n", nil},
		{"a large inlinee that left none", "step:990:1\n 1: 9\n 2: big:900\n  0: 9\n", []string{"big gone 9 at 0+0"}},
		{"an accessor under a new name", "step:90:1\n 1: 9\n 4: old:36\n  0: 9\n", []string{"old gone 9 at 0+0"}},
		{"inlinees go with their inliner", "old:90:1\n 1: 9\n 2: mix:36\n  2: 7\n", []string{"old gone 16 at 0+0"}},
		{"contexts outlive their callers", "[old]:9:1\n 1: 9\n[old:2 @ mix]:7:1\n 2: 7\n", []string{"old gone 9 at 0+0"}},
		{
			"a line was inserted", "step:90:1\n 0: 9\n 1: 9\n 2: 4 opaque:4\n 3: mix:36\n  2: 7\n",
			[]string{"step moved 11 at 2+1"},
		},
		{
			"lines were deleted", "step:90:1\n 0: 9\n 1: 9\n 2: 9\n 3: 5\n 4: 5\n 5: 4 opaque:4\n 6: mix:36\n  2: 7\n",
			[]string{"step moved 21 at 3+0"},
		},
		{
			"the end was cut off", "op_add:90:1\n 0: 9 relay:9\n 1: 2\n 2: 2\n 3: 0\n 4: 2\n 6: 2\n",
			[]string{"op_add moved 8 at 1+0"},
		},
		{"a call was removed", "step:90:1\n 1: 9\n 2: 4 never:4\nnever:9:4\n 0: 4\n", []string{"step moved 4 at 2+0"}},
		{"another function is called", "step:90:1\n 1: 9\n 3: 4 never:4\nnever:9:4\n 0: 4\n", []string{"step moved 4 at 3+0"}},
		{
			"the hottest come first", "a:1:1\n 1: 1\nb:5:1\n 1: 5\nc:1:1\n 1: 1\ncold:0:0\n 1: 0\n",
			[]string{"b gone 5 at 0+0", "a gone 1 at 0+0", "c gone 1 at 0+0"},
		},
	} {
		if diff := cmp.Diff(tt.want, summarize(check(t, parse(t, tt.profile), bin))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestChangedChecksum(t *testing.T) {
	bin := simulate.Open(t, fixtures+"probes/app")
	prof := simulatedProfiles(t, bin)[0].Profile
	step := prof.Function("step")
	step.Checksum++
	step.RecomputeTotal()
	want := []string{fmt.Sprintf("step checksum changed %d at 0+0", step.Total)}
	// The binary has the name that an MD5 profile lacks.
	for _, prof := range []*sampleprof.Profile{prof, hashed(t, prof)} {
		if diff := cmp.Diff(want, summarize(check(t, prof, bin))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestFunctionWithoutDebugInformation(t *testing.T) {
	report := check(t, parse(t, "step:9:1\n 1: 9\nopaque:2:1\n 7: 2\n"), simulate.Open(t, fixtures+"pie/app"))
	if report.Share != 1 || report.Unchecked != 2 || len(report.Notes) != 1 {
		t.Errorf("got %+v", *report)
	}
}

func TestUniqueNamesInOnlyOneBuildOfC(t *testing.T) {
	report := check(t, parse(t, "step:9:1\n 1: 9\n_ZL4leafj.__uniq.77:9:1\n 1: 9\n"), simulate.Open(t, fixtures+"pie/app"))
	if report.Share != 0.5 || !strings.Contains(report.String(), "note: 50.0% is in functions that are there with another .__uniq") {
		t.Errorf("got %v", report)
	}
}

func TestUniqueNameOfAnInlinee(t *testing.T) {
	prof := parse(t, "step:909:1\n 1: 9\n 4: _ZL3mixj.__uniq.77:900\n  2: 9\n")
	if report := check(t, prof, simulate.Open(t, fixtures+"pie/app")); !strings.Contains(report.String(), "note: 50.0% is in") {
		t.Errorf("got %v", report)
	}
}

func pprofBytes(t testing.TB) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := oneCall().Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestErrors(t *testing.T) {
	const lines = "step:9:1\n 1: 9\n"
	pprof := string(pprofBytes(t))
	for _, tt := range []struct {
		name, profile, binary string
		want                  error
		text                  string
	}{
		{"probes against lines", lines + " !CFGChecksum: 5\n", "pie/app", sampleprof.ErrKindMismatch, "build it with -fpseudo-probe"},
		{"lines against probes", lines, "probes/app", fit.ErrKindMismatch, "build it without -fpseudo-probe"},
		{"Go against C", pprof, "pie/app", fit.ErrKindMismatch, "not a Go program"},
		{"stripped", lines, "stripped/app", elfload.ErrNoDebugInfo, "stripped/app"},
		{"only code without lines", "opaque:9:1\n 1: 9\n", "pie/app", elfload.ErrNoDebugInfo, "most of the profile"},
		{"no bytes", "", "pie/app", fit.ErrEmpty, "no bytes"},
		{"no counts", "step:0:0\n 1: 0\n", "pie/app", fit.ErrEmpty, "count"},
		{"no profile", "hello\n", "pie/app", pgokit.ErrMalformed, "line 1"},
		{"a cut pprof profile", pprof[:len(pprof)-4], "pie/app", pgokit.ErrTruncated, "gzip"},
	} {
		bins := []*elfload.File{simulate.Open(t, fixtures+tt.binary)}
		_, err := fit.CheckReader(t.Context(), strings.NewReader(tt.profile), bins, nil)
		if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.text) {
			t.Errorf("%s: the error is %v, want %v with %q", tt.name, err, tt.want, tt.text)
		}
	}

	bins := []*elfload.File{simulate.Open(t, fixtures+"pie/app")}
	if _, err := fit.Check(t.Context(), new(sampleprof.Profile), bins, nil); !errors.Is(err, fit.ErrEmpty) {
		t.Errorf("without functions, the error is %v", err)
	}
	if _, err := fit.Check(t.Context(), parse(t, lines), nil, nil); err == nil {
		t.Error("without binaries, there is no error")
	}
	broken := errors.New("broken")
	if _, err := fit.CheckReader(t.Context(), iotest.ErrReader(broken), bins, nil); !errors.Is(err, broken) {
		t.Errorf("with a failing reader, the error is %v", err)
	}
	small := &fit.Options{Read: &sampleprof.ReadOptions{MaxDecompressedSize: 20}}
	if _, err := fit.CheckReader(t.Context(), strings.NewReader(pprof), bins, small); !errors.Is(err, pgokit.ErrLimit) {
		t.Errorf("beyond the limit, the error is %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fit.Check(ctx, parse(t, lines), bins, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled, the error is %v", err)
	}
}

func TestReportForms(t *testing.T) {
	text := "step:90:1\n 0: 900\n 1: 9\n 2: 4 opaque:4\n 3: mix:36\n  2: 7\n"
	for i := range 11 {
		text += fmt.Sprintf("_Z3ol%cv:1:1\n 1: %d\n", 'a'+i, 12-i)
	}
	bins := []*elfload.File{simulate.Open(t, fixtures+"pie/app")}
	report := check(t, parse(t, text), bins...)
	for _, want := range []string{
		"91.1% of the profile fits, by lines\n    1.2%  ola(): gone\n",
		"    1.1%  step: lines or call sites moved (offset 2 is now 3)\n",
		"    0.5%  in 2 more\n",
	} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("the report lacks %q:\n%v", want, report)
		}
	}

	data := must(json.Marshal(report))(t)
	if want := `{"name":"step","reason":"moved","lost":11,"line":2,"shift":1}`; !bytes.Contains(data, []byte(want)) {
		t.Errorf("the JSON lacks %s: %s", want, data)
	}
	var decoded fit.Report
	if err := json.Unmarshal(data, &decoded); err != nil || !bytes.Equal(must(json.Marshal(&decoded))(t), data) {
		t.Errorf("the JSON decodes as %+v, %v", decoded, err)
	}
	for _, workers := range []int{1, 7} {
		again := must(fit.Check(t.Context(), parse(t, text), bins, &fit.Options{Workers: workers}))(t)
		if got := must(json.Marshal(again))(t); !bytes.Equal(got, data) {
			t.Errorf("%d workers give %s, want %s", workers, got, data)
		}
	}
}

func FuzzCheckReader(f *testing.F) {
	f.Add([]byte("step:90:1\n 0: 9\n 2: 4 opaque:4\n 3: mix:36\n  2: 7\n 65535: 1\n"))
	f.Add([]byte("[old:2 @ step:4 @ mix]:7:1\n 2: 18446744073709551615\n 3: 7\n"))
	f.Add([]byte("step:9:1\n 1: 9\n 2: mix:3\n  1: 3\n !CFGChecksum: 5\n"))
	f.Add(pprofBytes(f))
	bins := []*elfload.File{simulate.Open(f, fixtures+"pie/app"), simulate.Open(f, fixtures+"probes/app")}
	f.Fuzz(func(t *testing.T, data []byte) {
		for i := range bins {
			report, err := fit.CheckReader(t.Context(), bytes.NewReader(data), bins[i:i+1], nil)
			if err == nil && (!(report.Share >= 0 && report.Share <= 1) || report.String() == "") {
				t.Errorf("got %+v", *report)
			}
		}
	})
}
