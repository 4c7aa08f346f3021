package pgokit_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/perf/ring"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// The agents run as programs, and sample a workload. All are this test program, under these names.
var programs = map[string]func(){
	"perfEventAgent": Example_perfEventAgent,
	"recorderAgent":  Example_recorderAgent,
	"workload":       workload,
}

func TestMain(m *testing.M) {
	if program := programs[filepath.Base(os.Args[0])]; program != nil {
		program()
		return
	}
	os.Exit(m.Run())
}

// workload uses as many milliseconds of CPU time as each line of its input says, and then answers.
func workload() {
	runtime.LockOSThread()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		n, _ := strconv.Atoi(lines.Text())
		for end := threadTime() + time.Duration(n)*time.Millisecond; threadTime() < end; {
			hotResult = hot(hotResult)
		}
		fmt.Println("done")
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Every Linux has this clock.
	return time.Duration(now.Nano())
}

var hotResult uint64

//go:noinline
//go:norace
func hot(x uint64) uint64 {
	for i := range uint64(500_000) {
		x = x*31 + i
	}
	return x
}

// program returns a path by which this program is one of the programs.
func program(t *testing.T, name string) string {
	t.Helper()
	self, err := os.Executable()
	path := filepath.Join(t.TempDir(), name)
	if err := errors.Join(err, os.Symlink(self, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

// A running is a command that is the workload, or passes its input and output on to that.
type running struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func prepare(t *testing.T, cmd *exec.Cmd) *running {
	t.Helper()
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = os.Stderr
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait() // The test has checked what it cares for.
	})
	return &running{cmd, input, bufio.NewReader(output)}
}

func start(t *testing.T, cmd *exec.Cmd) *running {
	t.Helper()
	r := prepare(t, cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.work(t, 0)
	return r
}

func (r *running) work(t *testing.T, milliseconds int) {
	t.Helper()
	fmt.Fprintln(r.input, milliseconds)
	if line, err := r.output.ReadString('\n'); line != "done\n" {
		t.Errorf("the workload answered %q, %v", line, err)
	}
}

// openSelf opens this program, and moves the test to a directory for the counts.
func openSelf(t *testing.T) *elfload.File {
	t.Helper()
	bin, err := elfload.Open("/proc/self/exe", nil)
	skipIfRefused(t, err)
	t.Cleanup(func() { _ = bin.Close() })
	t.Chdir(t.TempDir())
	return bin
}

func skipIfRefused(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, pgokit.ErrUnsupported) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// storedCounts returns the sum of the stored counts of a build, and the number of their files.
func storedCounts(t *testing.T, bin *elfload.File) (*lbr.Counts, int) {
	t.Helper()
	build, err := bin.BuildKey()
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(build + ".*.counts") // The pattern is valid.
	total := new(lbr.Counts)
	for _, path := range paths {
		counts, err := lbr.ReadFile(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := total.Merge(counts); err != nil {
			t.Fatal(err)
		}
	}
	if got := total.Origin().Build; string(got) != build {
		t.Fatalf("%d files hold counts of the build %q, want %s", len(paths), got, build)
	}
	return total, len(paths)
}

// wantHot checks that most of the counts are in the function hot.
func wantHot(t *testing.T, bin *elfload.File, counts *lbr.Counts) {
	t.Helper()
	name := runtime.FuncForPC(reflect.ValueOf(hot).Pointer()).Name()
	var all, inHot uint64
	for r, n := range counts.Total().Ranges() {
		all += n
		if fn, _ := bin.FuncAt(r.Start); fn != nil && fn.Name == name {
			inHot += n
		}
	}
	if inHot <= all/2 {
		t.Errorf("%d of %d counts are in %s, want most", inHot, all, name)
	}
}

// shutDown ends an agent in one of its two ways, and waits for it.
func shutDown(t *testing.T, how string, agent *exec.Cmd, workload *running) {
	t.Helper()
	var err error
	if how == "SIGTERM" {
		err = agent.Process.Signal(unix.SIGTERM)
	} else {
		err = workload.input.Close()
	}
	if err := errors.Join(err, agent.Wait()); err != nil {
		t.Fatalf("the agent failed: %v", err)
	}
}

func openClock(pid int) (*ring.Reader, error) {
	return ring.Open(&unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 4000, Bits: unix.PerfBitFreq | unix.PerfBitExcludeKernel,
	}, mmap.PID(pid), nil)
}

// isSampling reports whether a process has opened its rings for good, which the eventfd follows.
func isSampling(pid int) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // The pattern is valid.
	hasEvents, eventFDs := false, 0
	for _, link := range links {
		target, _ := os.Readlink(link)
		hasEvents = hasEvents || strings.Contains(target, "perf_event")
		if strings.Contains(target, "eventfd") {
			eventFDs++
		}
	}
	const ofGoRuntime = 1
	return hasEvents && eventFDs > ofGoRuntime
}

func TestPerfEventAgent(t *testing.T) {
	for _, how := range []string{"SIGTERM", "exit"} {
		t.Run(how, func(t *testing.T) {
			bin := openSelf(t)
			workload := start(t, exec.Command(program(t, "workload")))
			trial, err := openClock(workload.Process.Pid)
			skipIfRefused(t, err)
			_ = trial.Close()

			agent := exec.CommandContext(t.Context(), program(t, "perfEventAgent"), strconv.Itoa(workload.Process.Pid))
			agent.Stderr = os.Stderr
			if err := agent.Start(); err != nil {
				t.Fatal(err)
			}
			for deadline := time.Now().Add(time.Minute); !isSampling(agent.Process.Pid) && time.Now().Before(deadline); {
				time.Sleep(5 * time.Millisecond)
			}
			workload.work(t, 300)
			shutDown(t, how, agent, workload)

			counts, _ := storedCounts(t, bin)
			wantHot(t, bin, counts)
			if origin := counts.Origin(); origin.Unit != lbr.UnitNanoseconds || counts.Sampling().Samples < 150 {
				t.Errorf("got %+v of %+v, want about 300 samples, in nanoseconds", counts.Sampling(), origin)
			}
		})
	}
}

func TestRecorderAgent(t *testing.T) {
	for _, how := range []string{"SIGTERM", "exit"} {
		t.Run(how, func(t *testing.T) {
			bin := openSelf(t)
			trial, err := record.Start(t.Context(), exec.Command(program(t, "workload")), nil)
			skipIfRefused(t, err)
			_ = trial.Wait()

			agent := start(t, exec.CommandContext(t.Context(), program(t, "recorderAgent"), program(t, "workload")))
			agent.work(t, 1500)
			shutDown(t, how, agent.Cmd, agent)

			counts, _ := storedCounts(t, bin)
			wantHot(t, bin, counts)
			if origin := counts.Origin(); origin.Unit != lbr.UnitExecutions || counts.AddressesOnly() {
				t.Errorf("got counts of %+v, want executions", origin)
			}
		})
	}
}

// A tee also saves the records of its source as perf.data.
type tee struct {
	profgen.Source
	w *perf.Writer
}

func (s tee) ReadBatch(b *perf.Batch) error {
	err := s.Source.ReadBatch(b)
	for i := 0; i < b.Len() && err == nil; i++ {
		r := b.SideBand(i)
		if r == nil {
			sample := new(perf.Sample)
			err = b.Sample(i, sample)
			r = sample
		}
		err = errors.Join(err, s.w.Write(r))
	}
	return err
}

// However often an agent drains, its files add up to the counts of one run over the same records.
func TestAgentsStoreEachSampleOnce(t *testing.T) {
	type source interface {
		profgen.Source
		Info() perf.Info
		Stop()
	}
	for name, open := range map[string]func(*testing.T, int) (source, error){
		"ring": func(t *testing.T, pid int) (source, error) {
			r, err := openClock(pid)
			if err == nil {
				t.Cleanup(func() { _ = r.Close() })
			}
			return r, err
		},
		"recorder": func(t *testing.T, pid int) (source, error) {
			return record.Attach(t.Context(), []mmap.PID{mmap.PID(pid)}, &record.Options{Interval: 5 * time.Millisecond})
		},
	} {
		t.Run(name, func(t *testing.T) {
			bin := openSelf(t)
			workload := start(t, exec.Command(program(t, "workload")))
			source, err := open(t, workload.Process.Pid)
			skipIfRefused(t, err)
			var saved bytes.Buffer
			w := perf.NewWriter(&saved, &perf.WriteOptions{Events: source.Info().Events})
			go func() {
				defer source.Stop()
				for files, turns := 0, 0; files < 3 && turns < 1000 && !t.Failed(); turns++ {
					workload.work(t, 50)
					paths, _ := filepath.Glob("*.counts") // The pattern is valid.
					files = len(paths)
				}
			}()
			if err := errors.Join(collect(tee{source, w}, time.Tick(20*time.Millisecond)), w.Close()); err != nil {
				t.Fatal(err)
			}

			want, _, err := profgen.Count(t.Context(), bin, []profgen.Recording{{Reader: &saved}}, nil)
			if err != nil {
				t.Fatal(err)
			}
			got, files := storedCounts(t, bin)
			wantHot(t, bin, got)
			if got, want := ranges(got), ranges(want); !reflect.DeepEqual(got, want) {
				t.Errorf("%d files have the counts\n%x, want\n%x", files, got, want)
			}
		})
	}
}

func ranges(counts *lbr.Counts) map[lbr.Range]uint64 { return maps.Collect(counts.Total().Ranges()) }
