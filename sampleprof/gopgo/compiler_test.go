package gopgo_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// buildApp builds testdata/app for Linux, and returns it with what the compiler said.
func buildApp(t *testing.T, arch string, flags ...string) (bin *elfload.File, messages string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app")
	args := append([]string{"build", "-buildvcs=false", "-o", path}, flags...)
	cmd := exec.Command(testenv.Tool(t, "go"), append(args, "./testdata/app")...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	_, messages = testenv.RunCmd(t, cmd)
	return open(t, path), messages
}

func open(t *testing.T, path string) *elfload.File {
	t.Helper()
	bin, err := elfload.Open(path, &elfload.Options{DebugDirs: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bin.Close() })
	return bin
}

func save(t *testing.T, prof *profile.Profile) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "default.pgo")
	if err := gopgo.WriteFile(path, prof, nil); err != nil {
		t.Fatal(err)
	}
	return path
}

// compilersCalls is calls by the compiler's own reader.
func compilersCalls(t *testing.T, prof *profile.Profile) map[string]int64 {
	t.Helper()
	lines := strings.Split(testenv.Run(t, "go", "tool", "preprofile", "-i", save(t, prof)), "\n")
	weights := make(map[string]int64)
	for lines = lines[1:]; len(lines) >= 3; lines = lines[3:] {
		offset, weight, _ := strings.Cut(lines[2], " ")
		n, err := strconv.ParseInt(weight, 10, 64)
		if err != nil {
			t.Fatalf("go tool preprofile wrote %q: %v", lines[:3], err)
		}
		weights[fmt.Sprintf("%s+%s %s", lines[0], offset, lines[1])] = n
	}
	return weights
}

// A listing finds the instructions of a binary by their functions and lines.
type listing struct {
	t   *testing.T
	bin *elfload.File
}

func (l listing) span(name string) elfload.Span {
	l.t.Helper()
	funcs, err := l.bin.FuncsNamed(name)
	if err != nil || len(funcs) != 1 {
		l.t.Fatalf("functions named %s: %v, %v; want one", name, funcs, err)
	}
	return funcs[0].Spans[0]
}

// call returns the first call of a kind on a line of a function.
func (l listing) call(name string, offset uint32, kind elfload.InstKind) elfload.Inst {
	l.t.Helper()
	span := l.span(name)
	for inst := range l.bin.Insts(span.Start, span.End) {
		if frames, _ := l.bin.AppendFrames(nil, inst.Addr); inst.Kind == kind && len(frames) > 0 && frames[0].LineOffset() == offset {
			return inst
		}
	}
	l.t.Fatalf("%s+%d has no %v", name, offset, kind)
	return elfload.Inst{}
}

func TestCompilerReadsTheCalls(t *testing.T) {
	for _, tt := range []struct{ arch, ldflags string }{{"amd64", ""}, {"amd64", "-w"}, {"amd64", "-s -w"}, {"arm64", "-s -w"}} {
		t.Run(tt.arch+" "+tt.ldflags, func(t *testing.T) {
			bin, _ := buildApp(t, tt.arch, "-ldflags="+tt.ldflags)
			l := listing{t, bin}
			var counts lbr.Counts
			for _, name := range []string{"main.work", "main.(*Square).Area"} {
				counts.AddRange(nil, lbr.Range{Start: l.span(name).Start, End: l.span(name).End - 1}, 100)
			}
			take := func(from elfload.Inst, to, n uint64) { counts.AddBranch(nil, lbr.Branch{From: from.Addr, To: to}, n) }
			for _, offset := range []uint32{0, 2, 5} { // the first grows the stack
				call := l.call("main.work", offset, elfload.Call)
				take(call, call.Target, 100)
			}
			take(l.call("main.work", 3, elfload.IndirectCall), l.span("main.(*Square).Area").Start, 90)
			take(l.call("main.work", 3, elfload.IndirectCall), l.span("main.(*Circle).Area").Start, 10)
			take(l.call("main.work", 6, elfload.IndirectCall), l.span("main.main.func1").Start, 100)

			check(t, "calls", compilersCalls(t, symbolize(t, &counts, bin)), map[string]int64{
				"main.work+2 main.mix":                       100,
				"main.work+3 main.Square.Area":               90,
				"main.work+3 main.(*Circle).Area":            10,
				"main.work+4 main.fold":                      100,
				"main.work+5 main.scramble[go.shape.uint64]": 100,
				"main.work+6 main.main.func1":                100,
			})
		})
	}
}

func TestCallersOfFramelessCode(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		bin, _ := buildApp(t, arch, "-ldflags=-s -w")
		l := listing{t, bin}
		after := func(call elfload.Inst) uint64 { return call.Addr + uint64(call.Size) }
		inMain := after(l.call("main.main", 10, elfload.Call))
		atMix, atArea, atFinish := l.call("main.work", 2, elfload.Call), l.call("main.work", 3, elfload.IndirectCall), l.call("main.work", 6, elfload.IndirectCall)
		mix, area := l.span("main.mix").Start, l.span("main.(*Circle).Area").Start
		inFinish := l.call("main.main.func1", 1, elfload.Call).Addr

		for _, tt := range []struct {
			name   string
			stacks [][]uint64
			want   map[string]int64
		}{
			{"under a direct call", [][]uint64{{mix, inMain}}, map[string]int64{"main.work+2 main.mix": 6}},
			{
				"under an indirect call", [][]uint64{{mix, after(atFinish), inMain}, {inFinish, after(atFinish), inMain}},
				map[string]int64{"main.main.func1+1 main.mix": 6, "main.work+6 main.main.func1": 6},
			},
			{
				"called indirectly", [][]uint64{{area, inMain}, {atArea.Addr, inMain}},
				map[string]int64{"main.work+3 main.(*Circle).Area": 6, "main.main+10 main.work": 6},
			},
			{
				"with nothing to choose by", [][]uint64{{area, inMain}},
				map[string]int64{"main.work+3 main.(*Circle).Area": 3, "main.work+6 main.(*Circle).Area": 3},
			},
			{
				"in stacks that skip nothing", [][]uint64{{mix, after(atMix)}, {mix, after(atFinish)}, {inFinish, after(atFinish)}},
				map[string]int64{"main.work+2 main.mix": 6, "main.work+6 main.mix": 6, "main.work+6 main.main.func1": 6},
			},
		} {
			check(t, arch+", "+tt.name, calls(symbolize(t, sampled(bin, 6, tt.stacks...), bin)), tt.want)
		}

		// A sample profile gets the same callers.
		prof, err := profgen.Symbolize(t.Context(), sampled(bin, 6, []uint64{mix, inMain}), bin, &profgen.ProfileOptions{RawWeights: true})
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		if err := prof.Write(&text, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil || !strings.Contains(text.String(), " 2: 6 main.mix:6\n") {
			t.Errorf("%s: the sample profile lacks the call of mix (error %v):\n%s", arch, err, &text)
		}
	}
}

// perfRecord records a program by its CPU time, with call stacks.
func perfRecord(t *testing.T, data, program string) {
	t.Helper()
	args := []string{"record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock", "-g", "-o", data, "--"}
	if exec.Command(testenv.Tool(t, "perf"), append(args, "true")...).Run() != nil {
		testenv.Missing(t, "the right to run perf record")
	}
	testenv.Run(t, "perf", append(args, program)...)
}

func stepRecord(t *testing.T, data, program string) {
	t.Helper()
	recorder := filepath.Join(t.TempDir(), "lbrrec")
	testenv.Run(t, "go", "build", "-C", testenv.Shared(t, "bench", "lbrrec"), "-buildvcs=false", "-o", recorder, ".")
	cmd := exec.Command(recorder, "-o", data, "-n", "200", "--", program)
	cmd.Env = append(os.Environ(), "GODEBUG=asyncpreemptoff=1")
	testenv.RunCmd(t, cmd)
}

func TestGoBuildInlinesAndDevirtualizes(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("recording needs linux/amd64")
	}
	optimizations := []string{
		"main.go:74:10: inlining call to mix",
		"main.go:75:14: PGO devirtualizing interface call s.Area to Square.Area",
		"main.go:75:14: inlining call to Square.Area",
		"main.go:77:15: inlining call to scramble[go.shape.uint64]",
	}
	bin, before := buildApp(t, "amd64", "-pgo=off", "-gcflags=-m", "-ldflags=-w")
	for method, record := range map[profgen.Method]func(t *testing.T, data, program string){profgen.Branches: stepRecord, profgen.Addresses: perfRecord} {
		t.Run(method.String(), func(t *testing.T) {
			t.Parallel()
			data := filepath.Join(t.TempDir(), "perf.data")
			record(t, data, bin.Name())
			counts, report, err := profgen.Count(t.Context(), bin, profgen.Files(data), nil)
			if err != nil || report.Method != method {
				t.Fatalf("Count: %v\n%v", err, report)
			}
			prof := symbolize(t, counts, bin)
			_, after := buildApp(t, "amd64", "-pgo="+save(t, prof), "-gcflags=-m")
			for _, want := range optimizations {
				if strings.Contains(before, want) || !strings.Contains(after, want) {
					t.Errorf("want %q with the profile, and only then\nwith:\n%s\nwithout:\n%s", want, after, before)
				}
			}
			got := compilersCalls(t, prof)
			check(t, "the calls that the compiler reads", got, calls(prof))
			// Each turn of the loop calls both once, however long they take.
			if mix, fold := got["main.work+2 main.mix"], got["main.work+4 main.fold"]; method == profgen.Branches && (fold < mix/2 || fold > mix*2) {
				t.Errorf("the inlined call weighs %d, and the real one beside it %d", fold, mix)
			}
		})
	}
}
