package fit_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
)

func buildGo(t *testing.T, source string, flags ...string) *elfload.File {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "main.go"), source)
	cmd := exec.Command(testenv.Tool(t, "go"), append(append([]string{"build", "-o", "app"}, flags...), "main.go")...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	testenv.RunCmd(t, cmd)
	return simulate.Open(t, filepath.Join(dir, "app"))
}

func checkFile(t *testing.T, path string, bin *elfload.File) *fit.Report {
	t.Helper()
	return must(fit.CheckReader(t.Context(), bytes.NewReader(testenv.ReadFile(t, path)), []*elfload.File{bin}, nil))(t)
}

// runGo runs testdata/goapp, and returns the path of its profile by runtime/pprof.
func runGo(t *testing.T, bin *elfload.File) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "default.pgo")
	testenv.RunCmd(t, exec.Command(bin.Name(), path))
	return path
}

// compilersWeight returns the weight of the calls that Go's compiler reads and that match.
func compilersWeight(t *testing.T, path string, match func(caller, callee string, offset int) bool) (share float64) {
	t.Helper()
	var total, matched int
	lines := strings.Split(testenv.Run(t, "go", "tool", "preprofile", "-i", path), "\n")
	for lines = lines[1:]; len(lines) >= 3; lines = lines[3:] {
		if lines[1] == "runtime.asyncPreempt" || strings.HasPrefix(lines[0], "runtime._") {
			continue // No source has such a call.
		}
		offset, weight, _ := strings.Cut(lines[2], " ")
		n := must(strconv.Atoi(weight))(t)
		total += n
		if match(lines[0], lines[1], must(strconv.Atoi(offset))(t)) {
			matched += n
		}
	}
	return float64(matched) / float64(total)
}

func TestGo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs to run an ELF binary")
	}
	t.Parallel()
	source := string(testenv.ReadFile(t, "testdata/goapp/main.go"))
	plain := buildGo(t, source)
	profiles := map[string]string{"runtime/pprof": runGo(t, plain), "gopgo": filepath.Join(t.TempDir(), "default.pgo")}
	counts := recordCommand(t, plain, exec.Command(plain.Name()), time.Second)
	if err := gopgo.WriteFile(profiles["gopgo"], must(gopgo.Symbolize(t.Context(), counts, plain, nil))(t), nil); err != nil {
		t.Fatal(err)
	}

	// -pgo would compile all of the standard library anew.
	use := "-gcflags=-pgoprofile=" + profiles["runtime/pprof"]
	if *calibrationDir != "" {
		use = "-pgo=" + profiles["runtime/pprof"]
	}
	optimized := buildGo(t, source, use, "-ldflags=-s -w")
	inlined := buildGo(t, replace(t, source, "//go:noinline\nfunc stirrer", "\nfunc stirrer"))
	if funcs := must(inlined.FuncsNamed("main.stirrer.func1"))(t); len(funcs) > 0 {
		t.Error("inlining has not renamed a function literal")
	}
	profiles["optimized"] = runGo(t, optimized)
	profiles["inlined"] = runGo(t, inlined)
	for name, path := range profiles {
		for _, bin := range []*elfload.File{plain, optimized, inlined} {
			report := checkFile(t, path, bin)
			t.Logf("unchanged, %s: %v", name, report)
			if report.Share < 0.98 {
				t.Errorf("unchanged, %s: %v", name, report)
			}
		}
	}
	delete(profiles, "optimized")
	delete(profiles, "inlined")

	for _, tt := range []struct {
		name string
		edit []string
		want reasons
		lost func(caller, callee string, offset int) bool
	}{
		{
			"lines above and in cold code", []string{"type shape", "\n\n\ntype shape", "// inside cold", "\n\n"},
			reasons{}, func(string, string, int) bool { return false },
		},
		{
			"renamed", []string{"churn", "whisk"}, reasons{"main.churn": fit.Gone},
			func(caller, callee string, _ int) bool { return caller == "main.churn" || callee == "main.churn" },
		},
		{
			"comment inserted", []string{"// inside hot", "// two\n// lines"}, reasons{"main.hot": fit.Moved},
			func(caller, _ string, offset int) bool { return caller == "main.hot" && offset > 3 },
		},
		{
			"calls swapped", []string{"churn(i)\n\t\tsum += digest(sum)", "digest(sum)\n\t\tsum += churn(i)"},
			reasons{"main.hot": fit.Moved},
			func(caller, _ string, offset int) bool { return caller == "main.hot" && (offset == 4 || offset == 5) },
		},
	} {
		bin := buildGo(t, replace(t, source, tt.edit...), "-ldflags=-w")
		for name, path := range profiles {
			report := checkFile(t, path, bin)
			if diff := cmp.Diff(tt.want, blamed(report)); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s%v", tt.name, name, diff, report)
			}
			want := 1 - compilersWeight(t, path, tt.lost)
			t.Logf("%s, %s: %.2f%% fits, and %.2f%% by the compiler's reader", tt.name, name, 100*report.Share, 100*want)
			if report.Share < want-0.01 || report.Share > want+0.01 {
				t.Errorf("%s, %s: %.3f fits by the compiler's reader, but %v", tt.name, name, want, report)
			}
		}
	}
}

// The compiler knows a function literal by its number, which an edit can give to another.
func TestGoLiteralsRenumbered(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs to run an ELF binary")
	}
	t.Parallel()
	source := string(testenv.ReadFile(t, "testdata/literals/main.go"))
	plain := buildGo(t, source)
	path := runGo(t, plain)
	if report := checkFile(t, path, plain); report.Share < 0.99 {
		t.Errorf("unchanged: %v", report)
	}
	want := 1 - compilersWeight(t, path, func(caller, callee string, _ int) bool {
		return caller == "main.work.func2" || callee == "main.work.func2"
	})
	longer := buildGo(t, replace(t, source, "return hash(x)", "\nreturn hash(x)"))
	if report := checkFile(t, path, longer); blamed(report)["main.work.func2"] != fit.Moved {
		t.Errorf("with a line inserted: %v", report)
	}
	for name, edit := range map[string][]string{
		"one more": {"// one more", "each(s[:2], func(x int) int { return x / s[3] })"},
		"one less": {"each(s[:1], func(x int) int { return x / (s[2] | 1) })", ""},
	} {
		report := checkFile(t, path, buildGo(t, replace(t, source, edit...)))
		if math.Abs(report.Share-want) > 0.02 || want > 0.9 {
			t.Errorf("%s: %.3f fits by the compiler's reader, but %v", name, want, report)
		}
	}
}

// oneCall returns a pprof profile in which main.main calls main.f.
func oneCall() *profile.Profile {
	prof := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for i, name := range []string{"main.f", "main.main"} {
		id := uint64(i + 1)
		prof.Function = append(prof.Function, &profile.Function{ID: id, Name: name, StartLine: 10})
		line := profile.Line{Function: prof.Function[i], Line: 12}
		prof.Location = append(prof.Location, &profile.Location{ID: id, Address: id, Line: []profile.Line{line}})
	}
	prof.Sample = []*profile.Sample{{Location: prof.Location, Value: []int64{5}}}
	return prof
}

func TestUnusableGoProfiles(t *testing.T) {
	bins := []*elfload.File{simulate.Open(t, fixtures+"pie/app")}
	for _, tt := range []struct {
		name   string
		change func(*profile.Profile)
		want   error
	}{
		{"a C program", func(*profile.Profile) {}, fit.ErrKindMismatch},
		{"no samples", func(p *profile.Profile) { p.Sample = nil }, fit.ErrEmpty},
		{"a heap profile", func(p *profile.Profile) { p.SampleType[0].Type = "alloc_objects" }, pgokit.ErrUnsupported},
		{"no start lines", func(p *profile.Profile) { p.Function[0].StartLine, p.Function[1].StartLine = 0, 0 }, pgokit.ErrUnsupported},
		{"a value too few", func(p *profile.Profile) { p.Sample[0].Value = nil }, pgokit.ErrMalformed},
	} {
		prof := oneCall()
		tt.change(prof)
		if _, err := fit.CheckGo(t.Context(), prof, bins, nil); !errors.Is(err, tt.want) {
			t.Errorf("%s: the error is %v, want %v", tt.name, err, tt.want)
		}
	}
}
