package loop

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

const requests = "12000000"

var days = []string{"monday", "tuesday", "wednesday"}

// A shell runs commands in the current directory, with ours on the path.
type shell struct{ *testing.T }

// setUp builds the commands, and goes to a new directory that has the source.
func setUp(t *testing.T) {
	for _, tool := range []string{"clang-22", "llvm-strip-22", "perf"} {
		testenv.Tool(t, tool)
	}
	tools := t.TempDir()
	testenv.Run(t, "go", "build", "-o", tools, "../../profgen", "../../profdata", "../../stepprof")
	t.Setenv("PATH", tools+string(filepath.ListSeparator)+os.Getenv("PATH"))
	source := testenv.WriteFile(t, "server.c", testenv.ReadFile(t, "testdata/server.c"))
	t.Chdir(filepath.Dir(source))
	if exec.Command("perf", "record", "-qN", "-e", "cpu-clock:u", "-o", "probe.data", "true").Run() != nil {
		t.Skip("perf may not record here")
	}
}

func (sh shell) run(line string) string {
	sh.Helper()
	stdout, stderr := testenv.RunCmd(sh.T, exec.Command("sh", "-ec", line))
	return stdout + stderr
}

// fails wants a command to exit with 1, and to say why.
func (sh shell) fails(line, mention string) {
	sh.Helper()
	cmd := exec.Command("sh", "-ec", line)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), mention) {
		sh.Errorf("%s: want status 1 and %q, got %v:\n%s", line, mention, cmd.ProcessState, out)
	}
}

func TestTheWholeLoop(t *testing.T) {
	setUp(t)
	for name, flag := range map[string]string{"lines": "-fdebug-info-for-profiling", "probes": "-fpseudo-probe-for-profiling"} {
		t.Run(name, func(t *testing.T) {
			sh := shell{t}
			sh.run("mkdir -p " + name + "/days; cp server.c " + name)
			t.Chdir(name)
			compile := "clang-22 -O2 -g -fno-omit-frame-pointer -fno-unroll-loops server.c " + flag
			for _, release := range []string{"1", "2", "3"} {
				sh.run(fmt.Sprintf("mkdir -p v%s/host; %s -DRELEASE=%[1]s -Wl,--build-id -o v%[1]s/server; "+
					"llvm-strip-22 v%[1]s/server -o v%[1]s/host/server", release, compile))
			}
			sh.collect(0, "v1")
			sh.collect(1, "v1", "v2")
			sh.collect(2, "v2")
			sh.fails("profgen --binary=v2/server --unsymbolized-profile=monday-v1-time-0.counts -o wrong.prof", "another build")
			sh.fails("cat monday-v1-*.counts | profgen --binary=v1/server --unsymbolized-profile=- -o wrong.prof", "do not add up")

			sh.run("profdata merge --sample --normalize --half-life=1d --age-from-mtime -o server.prof days/")
			sh.checkDecay("server.prof")

			sh.run("profgen --binary=v2/server --check-profile=server.prof --min-fit=95%")
			sh.fails("profgen --binary=v3/server --check-profile=server.prof --min-fit=80%", "gone")
			sh.checkRebuild(compile + " -DRELEASE=2 -fprofile-sample-use=server.prof")
		})
	}
}

// collect makes a day's profile. For each build, two hosts take time samples and two take branch stacks.
func (sh shell) collect(day int, builds ...string) {
	for _, build := range builds {
		prefix := days[day] + "-" + build
		server := build + "/host/server"
		for host := range 2 {
			work := fmt.Sprint(server, " ", day, " ", requests)
			sh.run(fmt.Sprintf("perf record -qN -e cpu-clock:u -g -o %s-%d.data -- %s; "+
				"profgen --binary=%s --perfdata=%[1]s-%[2]d.data --format=counts -o %[1]s-time-%[2]d.counts", prefix, host, work, server))
			sh.run(fmt.Sprintf("stepprof -overhead 30%% -format counts -o %s-branch-%d.counts -- %s", prefix, host, work))
		}
	}
	for _, kind := range []string{"time", "branch"} {
		sh.run(fmt.Sprintf("cat %s-*-%s-?.counts | profgen --binary-dir=. --unsymbolized-profile=- -o builds/%[1]s-%[2]s", days[day], kind))
	}
	for _, build := range builds {
		// Counting on stripped hosts loses nothing.
		sh.run(fmt.Sprintf("profgen --binary=%s/server --perfdata=%s-%[1]s-0.data --perfdata=%[2]s-%[1]s-1.data -o direct.prof; "+
			"cmp direct.prof builds/%[2]s-time/server.%s.prof", build, days[day], sh.buildID(build+"/server")))
	}
	sh.run(fmt.Sprintf("profdata merge --sample --normalize -o days/%s.prof builds/%[1]s-*/server.*.prof; "+
		"touch -d '2026-01-0%d' days/%[1]s.prof", days[day], day+1))
}

func (sh shell) buildID(path string) string {
	bin, err := elfload.Open(path, nil)
	if err != nil {
		sh.Fatal(err)
	}
	defer bin.Close()
	return hex.EncodeToString(bin.BuildID())
}

// checkDecay wants each day's work to weigh twice that of the day before.
func (sh shell) checkDecay(path string) {
	profile, err := sampleprof.ReadFile(path, nil)
	if err != nil {
		sh.Fatal(err)
	}
	var totals []float64
	for _, day := range days {
		f := profile.Function(day)
		if f == nil {
			sh.Fatalf("the blend lacks %s", day)
		}
		totals = append(totals, float64(f.Total))
	}
	for day := range len(days) - 1 {
		if ratio := totals[day+1] / totals[day]; ratio < 1.6 || ratio > 2.5 {
			sh.Errorf("the days' functions have the totals %v", totals)
		}
	}
}

func (sh shell) checkRebuild(compile string) {
	ir := sh.run(compile + " -S -emit-llvm -o -")
	handle := regexp.MustCompile(`(?s)define [^\n]*@handle\(.*?\n}`).FindString(ir)
	if !strings.Contains(handle, "@wednesday(") {
		sh.Errorf("the newest day's indirect call was not promoted:\n%s", handle)
	}
	branch := regexp.MustCompile(`br i1 .*!prof (!\d+)`).FindStringSubmatch(handle)
	if branch == nil {
		sh.Fatalf("no branch has weights:\n%s", handle)
	}
	found := regexp.MustCompile(`\n` + branch[1] + ` = .*i32 (\d+), i32 (\d+)`).FindStringSubmatch(ir)
	var weights []float64
	for _, text := range found[min(1, len(found)):] {
		weight, _ := strconv.ParseFloat(text, 64)
		weights = append(weights, weight)
	}
	if len(weights) != 2 || slices.Max(weights) < 5*slices.Min(weights) || slices.Max(weights) > 45*slices.Min(weights) {
		sh.Errorf("a branch of 15 to 1 has the weights %v", weights)
	}

	sh.run(compile + " -o faster; profgen --binary=faster --check-profile=server.prof --min-fit=95%")
	if got, want := sh.run("./faster 2 1000"), sh.run("v2/server 2 1000"); got != want {
		sh.Errorf("the rebuild prints %q, want %q", got, want)
	}
}
