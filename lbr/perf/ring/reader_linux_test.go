package ring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

func TestCPUClock(t *testing.T) {
	p := start(t)
	attr := cpuClock()
	attr.Sample_type = unix.PERF_SAMPLE_CALLCHAIN
	attr.Bits |= unix.PerfBitDisabled
	given := *attr
	r := record(t, attr, p, nil)
	p.do("spin 200")
	p.end()
	r.finish()
	if n := r.samplesIn(spin); n < 100 || n < r.samples/2 || r.unmapped != 0 || r.period != 500_000 {
		t.Errorf("got %d samples of period %d: %d in spin and %d in no mapping; want about 400 of 500000, in spin",
			r.samples, r.period, n, r.unmapped)
	}
	if r.stacks < r.samples/2 && math.MaxInt > math.MaxInt32 { // Go keeps frame pointers only on 64-bit machines.
		t.Errorf("only %d of %d samples have call stacks", r.stacks, r.samples)
	}
	if r.processes.Len() != 0 {
		t.Errorf("the records leave %d processes alive", r.processes.Len())
	}
	if info := r.Info(); info.Events[0].Name != "cpu-clock:u" || !info.Events[0].HasStacks || info.Arch == "" {
		t.Errorf("Info() = %+v, with the event %+v", info, info.Events[0])
	}
	if *attr != given {
		t.Errorf("Open changed its argument to %+v", attr)
	}
}

func TestEachThreadIsSampledOnce(t *testing.T) {
	for name, orders := range map[string][2][]string{
		"threads that were there": {{"hire"}, {"crew 300"}},
		"threads that come later": {nil, {"hire", "crew 300"}},
		"a child that was there":  {{"delegate 1", "hire"}, {"crew 300"}},
		"a child that comes":      {nil, {"delegate 1", "hire", "crew 300"}},
		"an orphan":               {nil, {"delegate 0", "hire", "crew 300"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, orders[0]...)
			r := record(t, everyFault(), p, nil)
			p.do(orders[1]...)
			p.end()
			r.finish()
			r.wantFaults(crewSize * 300)
			if threads := r.threadsIn(touch); len(threads) != crewSize || r.processes.Len() != 0 {
				t.Errorf("the samples by thread are %v, and %d processes are left", threads, r.processes.Len())
			}
		})
	}
}

func TestChildrenCanBeLeftOut(t *testing.T) {
	p := start(t)
	attr := everyFault()
	attr.Bits |= bitInheritThread
	needEvents(t)
	reader, err := Open(attr, p.pid, nil)
	if errors.Is(err, unix.EINVAL) {
		t.Skip("inherit_thread needs Linux 5.13")
	}
	r := newRecording(t, reader, err)
	p.do("hire", "crew 100", "delegate 1", "touch 300")
	p.end()
	r.finish()
	r.wantFaults(crewSize * 100)
}

// The crew is born when the first thread has its event on only one CPU.
func TestThreadsThatAreBornDuringOpen(t *testing.T) {
	needEvents(t)
	p := start(t)
	calls := 0
	reader, err := open(everyFault(), &opener{
		root: p.pid,
		perfEventOpen: func(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
			calls++
			if calls == 2 {
				p.do("hire")
			}
			return unix.PerfEventOpen(attr, pid, cpu, group, flags)
		},
	}, new(Options))
	r := newRecording(t, reader, err)
	p.do("crew 300")
	p.end()
	r.finish()
	r.wantFaults(crewSize * 300)
}

// needBuildID returns a program's build id, or skips the test.
func needBuildID(t *testing.T, path string) mmap.BuildID {
	t.Helper()
	bin, err := elfload.Open(path, nil)
	if err != nil {
		t.Skip(err) // elfload reads only some machines' programs.
	}
	defer bin.Close()
	if len(bin.BuildID()) == 0 {
		t.Skip(path, "has no build id")
	}
	return mmap.BuildID(bin.BuildID())
}

func TestBuildIDOfANewMapping(t *testing.T) {
	shell, _ := filepath.EvalSymlinks("/bin/sh") // If there is none, the test is skipped.
	want := needBuildID(t, shell)
	p := start(t)
	r := record(t, cpuClock(), p, nil)
	if !r.countsLost {
		t.Skip("this kernel may be too old for build ids")
	}
	p.do("shell")
	p.end()
	r.finish()
	if got := r.ids[filepath.Base(shell)]; got != want {
		t.Errorf("%s has the build id %v, want %v", shell, got, want)
	}
}

// Each child maps its program on one CPU, and runs it on another.
func TestChildrenThatForkAndExec(t *testing.T) {
	const children = 8
	p := start(t)
	r := record(t, cpuClock(), p, nil)
	go func() {
		p.do(fmt.Sprint("children ", children))
		p.end()
	}()
	r.finish()
	if threads := r.threadsIn(spin); len(threads) != children || r.execs != children || r.unmapped != 0 {
		t.Errorf("got %d execs, %d samples in no mapping, and in spin %v; want %d children that are all mapped",
			r.execs, r.unmapped, threads, children)
	}
	if r.processes.Len() != 0 {
		t.Errorf("the records leave %d processes alive", r.processes.Len())
	}
}

func TestBuildIDOfAReplacedProgram(t *testing.T) {
	want := needBuildID(t, "/proc/self/exe")
	path := filepath.Join(t.TempDir(), "app")
	if err := os.WriteFile(path, testenv.ReadFile(t, "/proc/self/exe"), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(path)
	cmd.Env = obedient().Env
	p := startCommand(t, cmd)
	if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("another"), 0o700)); err != nil {
		t.Fatal(err)
	}
	r := record(t, cpuClock(), p, nil)
	r.Stop()
	r.finish()
	if r.ids["app"] != want {
		t.Errorf("the build ids are %v, want app with %v", r.ids, want)
	}
}

var tiny = &Options{RingSize: 1}

// Samples of 40 bytes do not divide the ring, so some lie across its end.
func TestTinyRingWraps(t *testing.T) {
	p := start(t, "touch 1", "touch 1")
	attr := everyFault()
	attr.Sample_type = unix.PERF_SAMPLE_ADDR
	attr.Wakeup = 1
	r := record(t, attr, p, tiny)
	step := os.Getpagesize() / 40 / 2
	const steps = 12
	for i := range steps {
		p.do(fmt.Sprint("touch ", step))
		if err := r.readUntil(func() bool { return r.samplesIn(touch) >= (i+1)*step }); err != nil {
			t.Fatal(err)
		}
	}
	r.Stop()
	r.finish()
	r.wantFaults(steps * step)
}

func TestLossesAreReported(t *testing.T) {
	p := start(t, "hop 0")
	r := record(t, everyFault(), p, tiny)
	faults := os.Getpagesize() // 32 rings full
	p.do(fmt.Sprint("touch ", faults))
	if err := r.readUntil(func() bool { return r.samples > 0 }); err != nil {
		t.Fatal(err)
	}
	// The first of these brings the news of the loss. No record follows the second loss.
	p.do(fmt.Sprint("touch ", faults))
	r.Stop()
	r.finish()

	wantLosses, want := 2, 2*faults
	if !r.countsLost {
		wantLosses, want = 1, faults
	}
	got := r.samples
	for _, n := range r.lost {
		got += int(n)
	}
	if len(r.lost) < wantLosses || got < want || got > want+faults/10 {
		t.Errorf("got %d samples and the losses %v, want %d in all", r.samples, r.lost, want)
	}
}

func TestStopKeepsWhatWasSampled(t *testing.T) {
	p := start(t, "delegate 1")
	r := record(t, everyFault(), p, nil)
	p.do("touch 500")
	r.Stop()
	r.Stop()
	p.do("touch 500")
	r.finish()
	r.wantFaults(500)
	r.finish() // The end stays.
}

func openFiles(t *testing.T) (perfEvents int) {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*") // The pattern is valid.
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.Contains(target, "perf_event") {
			perfEvents++
		}
	}
	return perfEvents + bytes.Count(testenv.ReadFile(t, "/proc/self/maps"), []byte("perf_event"))
}

func TestBlockedReadsEnd(t *testing.T) {
	for _, tt := range []struct {
		name string
		end  func(*recording, *process, context.CancelFunc)
		want error
	}{
		{"cancel", func(_ *recording, _ *process, cancel context.CancelFunc) { cancel() }, context.Canceled},
		{"Stop", func(r *recording, _ *process, _ context.CancelFunc) { r.Stop() }, io.EOF},
		{"Close", func(r *recording, _ *process, _ context.CancelFunc) { _ = r.Close() }, fs.ErrClosed},
		{"exit", func(_ *recording, p *process, _ context.CancelFunc) { p.end() }, io.EOF},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := start(t)
			r := record(t, everyFault(), p, nil)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(3*roundTime/2, func() {
				r.Info()
				tt.end(r, p, cancel)
			})
			var batch perf.Batch
			var err error
			for err == nil {
				r.add(&batch)
				err = r.readBatch(ctx, &batch)
			}
			if !errors.Is(err, tt.want) || batch.Len() != 0 {
				t.Errorf("reading ended with %d records and %v, want none and %v", batch.Len(), err, tt.want)
			}
			if ctx.Err() != nil {
				p.do("touch 200")
				p.end()
				r.finish()
				r.wantFaults(200)
			}
		})
	}
	if n := openFiles(t); n != 0 {
		t.Errorf("%d events and rings are left", n)
	}
}

func TestOlderKernels(t *testing.T) {
	needEvents(t)
	for name, isTooNew := range map[string]func(*unix.PerfEventAttr) bool{
		"5.15": func(a *unix.PerfEventAttr) bool { return a.Read_format&unix.PERF_FORMAT_LOST != 0 },
		"4.19": func(a *unix.PerfEventAttr) bool { return a.Read_format != 0 || a.Bits&bitBuildID != 0 },
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t)
			reader, err := open(everyFault(), &opener{
				root: p.pid,
				perfEventOpen: func(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
					if isTooNew(attr) {
						return -1, unix.EINVAL
					}
					return unix.PerfEventOpen(attr, pid, cpu, group, flags)
				},
			}, new(Options))
			r := newRecording(t, reader, err)
			p.do("delegate 1", "touch 300")
			p.end()
			r.finish()
			r.wantFaults(300)
		})
	}
}

func TestCPUsThatLackTheEvent(t *testing.T) {
	needEvents(t)
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &allowed); err != nil {
		t.Fatal(err)
	}
	first := 0
	for !allowed.IsSet(first) {
		first++
	}
	p := start(t, "hop 0")
	reader, err := open(everyFault(), &opener{
		root: p.pid,
		perfEventOpen: func(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
			if cpu != first {
				return -1, unix.ENOENT
			}
			return unix.PerfEventOpen(attr, pid, cpu, group, flags)
		},
	}, new(Options))
	r := newRecording(t, reader, err)
	p.do("touch 300")
	p.end()
	r.finish()
	r.wantFaults(300)
}

func TestOpenErrors(t *testing.T) {
	needEvents(t)
	p := start(t)
	threads, err := listThreads(p.pid, false)
	if err != nil {
		t.Fatal(err)
	}
	other := threads[slices.IndexFunc(threads, func(t thread) bool { return t.tid != perf.TID(t.pid) })]
	with := func(change func(*unix.PerfEventAttr)) *unix.PerfEventAttr {
		attr := cpuClock()
		change(attr)
		return attr
	}
	for _, tt := range []struct {
		name    string
		attr    *unix.PerfEventAttr
		pid     mmap.PID
		opts    *Options
		want    error
		mention string
	}{
		{"no attribute", nil, p.pid, nil, nil, "PerfEventAttr.Sample"},
		{"no such process", cpuClock(), math.MaxInt32, nil, fs.ErrNotExist, "2147483647"},
		{"no process at all", cpuClock(), mmap.AnyPID, nil, fs.ErrNotExist, "no such process"},
		{"a thread", cpuClock(), mmap.PID(other.tid), nil, nil, "a thread"},
		{"ring size", cpuClock(), p.pid, &Options{RingSize: -1}, nil, "Options.RingSize"},
		{"backward", with(func(a *unix.PerfEventAttr) { a.Bits |= unix.PerfBitWriteBackward }), p.pid, nil, perf.ErrUnsupported, "PerfBitWriteBackward"},
		{"no such event", with(func(a *unix.PerfEventAttr) { a.Config = 999 }), p.pid, nil, perf.ErrUnsupported, "config 0x3e7"},
		{"branches of a clock", with(func(a *unix.PerfEventAttr) { a.Sample_type = unix.PERF_SAMPLE_BRANCH_STACK }), p.pid, nil, perf.ErrUnsupported, "branch stacks"},
		{"too often", with(func(a *unix.PerfEventAttr) { a.Sample = 1 << 40 }), p.pid, nil, unix.EINVAL, "perf_event_max_sample_rate"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := Open(tt.attr, tt.pid, tt.opts)
			if err == nil || tt.want != nil && !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.mention) {
				t.Errorf("got %v, want %v with %q in it", err, tt.want, tt.mention)
			}
			if errors.Is(err, fs.ErrNotExist) && !errors.Is(tt.want, fs.ErrNotExist) {
				t.Errorf("%v passes for a process that does not exist", err)
			}
		})
	}
}

func TestFailureMidwayLeavesNothingOpen(t *testing.T) {
	needEvents(t)
	p := start(t, "hire")
	for errno, mention := range map[unix.Errno]string{unix.EMFILE: "ulimit -n", unix.EACCES: "perf_event_paranoid"} {
		calls := 0
		_, err := open(cpuClock(), &opener{
			root: p.pid,
			perfEventOpen: func(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
				calls++
				if calls > crewSize {
					return -1, errno
				}
				return unix.PerfEventOpen(attr, pid, cpu, group, flags)
			},
		}, new(Options))
		if !errors.Is(err, errno) || !strings.Contains(err.Error(), mention) || openFiles(t) != 0 {
			t.Errorf("got %v with %d files left, want %v with %q in it", err, openFiles(t), errno, mention)
		}
	}
}

func TestProcessThatHasExited(t *testing.T) {
	needEvents(t)
	p := start(t)
	p.end()
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, int(p.pid), &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
	if _, err := Open(cpuClock(), p.pid, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Open of a zombie: %v, want fs.ErrNotExist", err)
	}
}

func TestWithoutPrivileges(t *testing.T) {
	needEvents(t)
	if setting("perf_event_paranoid") != "2" {
		t.Skip("kernel.perf_event_paranoid is not at its default")
	}
	answer := start(t).ask("unprivileged")
	if strings.HasPrefix(answer, "skip") {
		t.Skip(answer)
	}
	if !strings.HasPrefix(answer, "with the kernel, true") || !strings.Contains(answer, "perf_event_paranoid is 2") {
		t.Errorf("got %q, want a refusal of the kernel alone, which names the setting", answer)
	}
}

func TestZeroReader(t *testing.T) {
	var r Reader
	r.Stop()
	if err := r.ReadBatch(new(perf.Batch)); !errors.Is(err, fs.ErrInvalid) || r.Close() != nil || r.Info().Events != nil {
		t.Errorf("ReadBatch: %v, want fs.ErrInvalid and no other effect", err)
	}
}

func TestCopyFromARing(t *testing.T) {
	for _, tt := range []struct {
		name       string
		tail, head uint64
		want       string
	}{
		{"empty", 21, 21, ""},
		{"in one piece", 9, 12, "bcd"},
		{"up to the end", 13, 16, "fgh"},
		{"round the end", 14, 19, "ghabc"},
		{"past 32 bits", 1<<32 - 2, 1<<32 + 1, "gha"},
		{"past 32 bits, by a 32-bit kernel", 1<<32 - 2, 1, "gha"},
		{"more than fits", 0, 9, "error"},
	} {
		b := buffer{control: &unix.PerfEventMmapPage{Data_tail: tt.tail, Data_head: tt.head}, data: []byte("abcdefgh")}
		var got strings.Builder
		if err := b.copyTo(&got); errors.Is(err, perf.ErrMalformed) {
			got.WriteString("error")
		} else if b.control.Data_tail != tt.head {
			t.Errorf("%s: the tail is %d, want %d", tt.name, b.control.Data_tail, tt.head)
		}
		if got.String() != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, &got, tt.want)
		}
	}
}

var cpuLists = map[string][]int{
	"0": {0}, "0-3": {0, 1, 2, 3}, "0,2-3,8": {0, 2, 3, 8},
	"": nil, "3-1": nil, "0-": nil, "1,1": nil, "0-99999999": nil, "x": nil,
}

func TestParseCPUs(t *testing.T) {
	for list, want := range cpuLists {
		if got, ok := parseCPUs(list); !cmp.Equal(got, want) || ok != (want != nil) {
			t.Errorf("parseCPUs(%q) = %v, %v; want %v", list, got, ok, want)
		}
	}
}

func FuzzCPUs(f *testing.F) {
	for list := range cpuLists {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		if cpus, ok := parseCPUs(list); ok != (len(cpus) > 0) || !slices.IsSorted(cpus) || len(cpus) > 1<<16 {
			t.Errorf("parseCPUs(%q) gave %d CPUs and %v", list, len(cpus), ok)
		}
	})
}
