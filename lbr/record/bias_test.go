//go:build linux && (amd64 || arm64)

package record_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// shares has the part of a profile that each of some functions should have.
type shares map[string]float64

var minorAndMajor = shares{"minor": 0.25, "major": 0.75}

// wantShares makes up to three recordings, and wants one to have the shares. A bias shows
// in all of them, but a moment's load on the machine does not.
func wantShares(t *testing.T, want shares, makeRecording func() *recording) {
	t.Helper()
	const tries = 3
	for range tries {
		r := makeRecording()
		if r.hasShares(want) {
			return
		}
		if report := r.Report(); report.Bursts < 100 && report.LongestHold > 50*time.Millisecond {
			t.Skipf("the recorder has been starved of a processor\n%v", report)
		}
		t.Log(r.Report())
	}
	t.Errorf("none of %d profiles has the shares %v", tries, want)
}

// hasShares allows for chance among some hundreds of bursts.
func (r *recording) hasShares(want shares) bool {
	r.t.Helper()
	const tolerance = 0.1
	hasAll := true
	for function, share := range want {
		got := r.share(function)
		r.t.Logf("%s has %.3f, of %d bursts", function, got, r.Report().Bursts)
		hasAll = hasAll && math.Abs(got-share) <= tolerance
	}
	return hasAll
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
			wantShares(t, minorAndMajor, func() *recording { return run(t, often, command[0], command[1:]...) })
		})
	}
}

func TestPeriodsAddUpToTheCPUTime(t *testing.T) {
	work := build(t, "work")
	for _, opts := range []*record.Options{often, {Interval: 10 * time.Millisecond}} {
		const tries = 3 // as in wantShares
		var ratios []float64
		isNear := func(ratio float64) bool { return ratio > 0.6 && ratio < 1.4 }
		for len(ratios) < tries && !slices.ContainsFunc(ratios, isNear) {
			r := run(t, opts, work, "phases", "800")
			ratios = append(ratios, float64(r.cpuTime)/float64(r.Report().ProgramTime))
		}
		if !slices.ContainsFunc(ratios, isNear) {
			t.Errorf("at an interval of %v, the periods add up to %.2f times the CPU time", opts.Interval, ratios)
		}
	}
}

// With a budget, a tick's rounds take longer than these children live.
func TestBriefChildrenWeighAsTheirCPUTime(t *testing.T) {
	work := build(t, "work")
	wantShares(t, shares{"minor": 0.25}, func() *recording {
		return run(t, &record.Options{Overhead: 0.3}, work, "brief-children", "2500")
	})
}

// The recorder is kept off the program's processor, from where stops come late.
func TestCodeWhereBurstsEndIsNoColder(t *testing.T) {
	work := build(t, "work")
	for _, mode := range []string{"near-calls", "near-clock"} {
		t.Run(mode, func(t *testing.T) {
			wantShares(t, shares{"minor": 0.25}, func() *recording { return runApart(t, work, mode, "1500") })
		})
	}
}

// runApart records a command that has a processor to itself.
func runApart(t *testing.T, program string, args ...string) *recording {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	r := start(t, cmd, often)
	defer separate(cmd.Process.Pid)()
	began := time.Now()
	r.finish()
	if err := r.Wait(); err != nil {
		t.Error(err)
	}
	// A program that mostly waits for its processor is stopped where it waits.
	if report := r.Report(); time.Since(began) > 2*(report.ProgramTime+report.Cost) {
		t.Skip("other programs have taken most of the processor")
	}
	return r
}

// separate gives a process one processor, and this one the others.
func separate(pid int) (undo func()) {
	var all, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil || all.Count() < 2 {
		return func() {}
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
	return func() { confine(os.Getpid(), &all) }
}

func TestGoRuntimeGetsNoExtraWeight(t *testing.T) {
	program := filepath.Join(t.TempDir(), "gowork")
	testenv.RunCmd(t, exec.Command(testenv.Tool(t, "go"), "build", "-o", program, "./testdata/gowork"))
	var r *recording
	wantShares(t, shares{"main.minor": 0.25}, func() *recording {
		r = run(t, often, program)
		return r
	})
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
