//go:build linux && (amd64 || arm64)

package record_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// wantShare allows for chance among some hundreds of bursts, on a machine that is busy.
func (r *recording) wantShare(function string, want float64) {
	r.t.Helper()
	const tolerance = 0.12
	got := r.share(function)
	r.t.Logf("%s has %.3f, of %d bursts", function, got, r.Report().Bursts)
	if report := r.Report(); report.Bursts < 100 && report.LongestHold > 50*time.Millisecond {
		r.t.Skipf("the recorder has been starved of a processor\n%v", report)
	}
	if !(math.Abs(got-want) <= tolerance) {
		r.t.Errorf("%s has %.3f of the profile, want %.2f\n%v", function, got, want, r.Report())
	}
}

func TestCodeWeighsAsItsCPUTime(t *testing.T) {
	work := build(t, "work")
	fixed := build(t, "work", "-no-pie")
	minor := build(t, "plugin", "-shared", "-fPIC", "-DNAME=minor")
	major := build(t, "plugin", "-shared", "-fPIC", "-DNAME=major")
	// Other code lies at the same addresses in this one.
	shifted := build(t, "work", "-no-pie", "-falign-functions=256")
	anonymousMinor := build(t, "plugin", "-shared", "-fPIC", "-DNAME=minor", "-Wl,--build-id=none")
	anonymousMajor := build(t, "plugin", "-shared", "-fPIC", "-DNAME=major", "-Wl,--build-id=none", "-falign-functions=256")
	for name, command := range map[string][]string{
		"start-up":                     {work, "phases", "800"},
		"a period like the interval":   {work, "period", "800"},
		"code between sleeps":          {work, "naps", "800"},
		"two threads":                  {work, "threads", "800"},
		"more threads than processors": {work, "busy", "4000"},
		"hundreds of threads by turns": {work, "crowd", "3000"},
		"hundreds of idle threads":     {work, "sleepers", "800"},
		"the first thread ends":        {work, "outlive", "800"},
		"a child":                      {work, "fork", "800"},
		"an exec":                      {fixed, "exec", "800", shifted},
		"an exec in a thread":          {work, "thread-exec", "800", work},
		"a library in another's room":  {work, "libraries", "800", minor, major},
		"the same with no build ids":   {work, "libraries", "800", anonymousMinor, anonymousMajor},
		"children of a shell":          {"sh", "-c", `"$0" phases 400; "$0" phases 400; true`, work},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, often, command[0], command[1:]...)
			r.wantShare("minor", 0.25)
			r.wantShare("major", 0.75)
		})
	}
}

// With a budget, a tick's rounds take longer than these children live.
func TestBriefChildrenWeighAsTheirCPUTime(t *testing.T) {
	r := run(t, &record.Options{Overhead: 0.3}, build(t, "work"), "brief-children", "2500")
	r.wantShare("minor", 0.25)
}

// The recorder is kept off the program's processor, from where stops come late.
func TestCodeWhereBurstsEndIsNoColder(t *testing.T) {
	work := build(t, "work")
	for _, mode := range []string{"near-calls", "near-clock"} {
		t.Run(mode, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), work, mode, "1500")
			r := start(t, cmd, often)
			separate(t, cmd.Process.Pid)
			began := time.Now()
			r.finish()
			if err := r.Wait(); err != nil {
				t.Error(err)
			}
			// A program that mostly waits for its processor is stopped where it waits.
			if report := r.Report(); time.Since(began) > 2*(report.ProgramTime+report.Cost) {
				t.Skip("other programs have taken most of the processor")
			}
			r.wantShare("minor", 0.25)
		})
	}
}

// separate gives a process one processor, and this one the others until the test ends.
func separate(t *testing.T, pid int) {
	t.Helper()
	var all, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil || all.Count() < 2 {
		return
	}
	first := 0
	for !all.IsSet(first) {
		first++
	}
	one.Set(first)
	others := all
	others.Clear(first)
	confine := func(pid int, set *unix.CPUSet) {
		tids, _ := procfs.Threads(pid)
		for _, tid := range tids {
			_ = unix.SchedSetaffinity(tid, set) // It may have ended.
		}
	}
	confine(pid, &one)
	confine(os.Getpid(), &others)
	t.Cleanup(func() { confine(os.Getpid(), &all) })
}

func TestGoRuntimeGetsNoExtraWeight(t *testing.T) {
	program := filepath.Join(t.TempDir(), "gowork")
	testenv.RunCmd(t, exec.Command(testenv.Tool(t, "go"), "build", "-o", program, "./testdata/gowork"))
	r := run(t, often, program)
	r.wantShare("main.minor", 0.25)
	if rest := 1 - r.share("main.minor") - r.share("main.major"); rest > 0.03 {
		t.Errorf("the runtime has %.3f of the profile: %v", rest, r.ranges)
	}
}

func TestShortRunGivesAProfile(t *testing.T) {
	r := run(t, nil, build(t, "work"), "major", "50")
	if r.share("major") < 0.9 {
		t.Errorf("the profile is %v\n%v", r.ranges, r.Report())
	}
}

func TestCallsKeepTheirProportion(t *testing.T) {
	r := run(t, often, build(t, "work"), "calls", "200")
	if ratio := float64(r.calls["always"]) / float64(r.calls["seldom"]); !(math.Abs(ratio-4) < 0.1) {
		t.Errorf("always is called %.3f times as often as seldom, want 4", ratio)
	}
}

func TestTinyRunIsCountedWhole(t *testing.T) {
	work := build(t, "work")
	for name, opts := range map[string]*record.Options{
		"by looking ahead": nil,
		"by single steps":  {EveryInstruction: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, opts, work, "count", "400")
			if r.calls["always"] != 400 || r.calls["seldom"] != 100 {
				t.Errorf("the calls are %v, want 400 of always and 100 of seldom\n%v", r.calls, r.Report())
			}
			if got, want := r.Report().StartUpOnly, opts == nil; got != want {
				t.Errorf("StartUpOnly is %v, want %v", got, want)
			}
		})
	}
}
