//go:build linux && (amd64 || arm64)

// Stepprof profiles a program with no perf: it single-steps bursts under ptrace.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"golang.org/x/sys/unix"
)

const burst, depth = 1000, 32       // steps in a burst, and branches in a sample
const rflags, trapFlag = 18, 1 << 8 // among x86-64's registers, and in that one

type profiler struct {
	interval time.Duration
	stacks   bool
	bin      *elfload.File
	image    *mmap.Image
	where    *mmap.Translator // from the process's addresses to bin's
	counter  *lbr.Counter
	saved    *perf.Writer // reports its errors at Close
	pid      int
	mem      *os.File // the process's memory
	entry    uint64   // the program's entry point
	covered  [4]byte  // the code there, while a trap replaces it
}

type thread struct {
	tid, steps int // steps are what is left of a burst
	pc, fp     uint64
	branches   []lbr.Branch // newest first
}

func main() { cli.Main("stepprof", new(profiler).run) }

func (p *profiler) run(ctx context.Context, std *cli.Command, args []string) (err error) {
	flags := std.Flags
	output := flags.String("o", "app.prof", "write the profile to this `file`")
	path := flags.String("binary", "", "profile this `file`, such as a library, in place of PROGRAM")
	saved := flags.String("perfdata", os.DevNull, "also save the samples in this `file`, as perf.data")
	flags.BoolVar(&p.stacks, "g", false, "take call stacks, for contexts; needs frame pointers")
	flags.DurationVar(&p.interval, "interval", 5*time.Millisecond, "a thread's run between bursts; 0 steps throughout")
	args, err = std.Parse("Usage: stepprof [flags] -- PROGRAM [ARG...]\n", args)
	if err != nil || len(args) == 0 {
		return cmp.Or(err, cli.Usagef("no program to run"))
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &unix.SysProcAttr{Ptrace: true}
	if *output == "-" || *saved == "-" {
		cmd.Stdout = os.Stderr
	}
	p.bin, err = elfload.Open(cmp.Or(*path, cmd.Path), nil)
	if err != nil {
		return cmp.Or(cmd.Err, err)
	}
	p.image, err = mmap.NewImage(p.bin.Progs())
	if err != nil || p.bin.CheckDebugInfo() != nil {
		return cmp.Or(err, p.bin.CheckDebugInfo())
	}
	written := std.WriteFile(ctx, *output, func(out io.Writer) error { // a bad path fails before the run
		return std.WriteFile(ctx, *saved, func(data io.Writer) error {
			p.counter, p.saved = lbr.NewCounter(p.bin, &lbr.Options{Contexts: p.stacks}), perf.NewWriter(data, nil)
			traced := p.trace(ctx, cmd)
			profile, symbolized := profgen.Symbolize(ctx, p.counter.Snapshot(), p.bin, nil)
			err = cmp.Or(traced, symbolized)
			if err != nil {
				return err
			}
			return profile.Write(out, nil)
		})
	})
	return cmp.Or(ctx.Err(), err, written)
}

// trace runs the program. If ptrace fails, the thread was killed, as a wait will tell.
func (p *profiler) trace(ctx context.Context, cmd *exec.Cmd) error {
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid = cmd.Process.Pid
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	for threads, status := map[int]*thread{}, unix.WaitStatus(0); ; {
		tid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		threads[tid] = cmp.Or(threads[tid], &thread{tid: tid})
		if err == nil && status.Stopped() {
			signal, request := p.stopped(threads[tid], status), uintptr(unix.PTRACE_CONT)
			if threads[tid].steps > 0 {
				request = unix.PTRACE_SINGLESTEP
			}
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, request, uintptr(tid), 0, uintptr(signal), 0, 0)
			continue
		}
		p.sample(threads[tid])
		if err != nil || tid == p.pid {
			if status != 0 {
				fmt.Fprintf(os.Stderr, "stepprof: warning: %s failed or was killed\n", cmd.Path)
			}
			if err == nil && p.counter.Stats().Ranges == 0 {
				err = fmt.Errorf("no samples in %s: check -binary, or lower -interval", p.bin.Name())
			}
			return cmp.Or(err, p.saved.Close())
		}
	}
}

// stopped deals with a thread's stop, and returns the signal to pass on, or 0.
func (p *profiler) stopped(t *thread, status unix.WaitStatus) unix.Signal {
	var regs unix.PtraceRegs
	_ = unix.PtraceGetRegs(t.tid, &regs)
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&regs)), unsafe.Sizeof(regs)/8)
	t.fp = words[map[string]int{"amd64": 4, "arm64": 29}[runtime.GOARCH]]
	switch signal := status.StopSignal(); {
	case p.mem == nil || status.TrapCause() == unix.PTRACE_EVENT_EXEC: // skip the loader
		_ = unix.PtraceSetOptions(t.tid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACEEXEC|unix.PTRACE_O_EXITKILL)
		p.mem, _ = os.Open(fmt.Sprintf("/proc/%d/mem", t.tid))
		auxv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", t.tid))
		_, entry, _ := bytes.Cut(auxv, []byte{8: 9, 15: 0}) // AT_FLAGS is 0, and AT_ENTRY follows
		_, _ = binary.Decode(entry, binary.LittleEndian, &p.entry)
		_, _ = unix.PtracePeekText(t.tid, uintptr(p.entry), p.covered[:])
		_, _ = unix.PtracePokeText(t.tid, uintptr(p.entry), []byte{0xff, 0xff, 0xff, 0xff}) // no instruction
	case signal == unix.SIGILL && regs.PC() == p.entry:
		_, _ = unix.PtracePokeText(t.tid, uintptr(p.entry), p.covered[:])
		t.pc, t.steps = regs.PC(), 20*burst // a short program has no second burst
	case signal == unix.SIGSTOP: // from step, or the start of a thread
		t.pc, t.steps = regs.PC(), max(t.steps, burst)
	case signal == unix.SIGTRAP && t.steps > 0:
		p.step(t, regs.PC())
	case signal == unix.SIGTRAP && runtime.GOARCH == "amd64" && words[rflags]&trapFlag != 0:
		words[rflags] &^= trapFlag // a stepped pushf saved it, and popf has brought it back
		_ = unix.PtraceSetRegs(t.tid, &regs)
	case status.TrapCause() != unix.PTRACE_EVENT_CLONE:
		p.sample(t)
		t.pc = lbr.External // a handler is entered from nowhere
		return signal
	}
	return 0
}

// step notes that a thread has moved on to pc.
func (p *profiler) step(t *thread, pc uint64) {
	if t.steps%burst == 0 { // libraries come and go
		space, _ := mmap.ReadMapsFile(fmt.Sprintf("/proc/%d/maps", t.tid), nil)
		where, _ := mmap.BindFunc(space, p.image, p.claim)
		p.where = cmp.Or(where, new(mmap.Translator))
	}
	if v := lbr.Translate(lbr.Sample{Stack: []uint64{t.pc, pc}}, p.where.Vaddr).Stack; lbr.Taken(p.bin, v[0], v[1]) {
		t.branches = slices.Insert(t.branches, 0, lbr.Branch{From: t.pc, To: pc})
	}
	t.pc = pc
	t.steps--
	if t.steps == 0 && p.interval <= 0 {
		t.steps = burst
	} else if t.steps == 0 {
		go p.stopLater(t.tid)
	}
	if len(t.branches) == depth || t.steps == 0 {
		p.sample(t)
	}
}

// stopLater stops a thread when it is next found running, for its next burst.
func (p *profiler) stopLater(tid int) {
	for stat, err := []byte(nil), error(nil); err == nil && !bytes.Contains(stat, []byte(") R ")); {
		time.Sleep(p.interval)
		stat, err = os.ReadFile(fmt.Sprintf("/proc/%d/stat", tid))
	}
	_ = unix.Tgkill(p.pid, tid, unix.SIGSTOP)
}

// claim reports whether m is a mapping of the binary, and saves it if so.
func (p *profiler) claim(m mmap.Mapping) (mmap.Offset, bool) {
	mapped, _ := os.Stat(m.Path)
	own, _ := os.Stat(p.bin.Name())
	m.BuildID = mmap.BuildID(p.bin.BuildID())
	isOurs := m.Perm&mmap.Exec != 0 && os.SameFile(mapped, own)
	return 0, isOurs && p.saved.Write(&perf.Mmap{PID: mmap.PID(p.pid), TID: perf.TID(p.pid), Mapping: m}) == nil
}

// sample saves and counts a thread's branches, and forgets them.
func (p *profiler) sample(t *thread) {
	s := lbr.Sample{Branches: t.branches}
	if p.stacks {
		s.Stack = lbr.AppendStack(nil, p.mem, t.pc, t.fp)
	}
	t.branches = nil
	if len(s.Branches) > 0 {
		_ = p.saved.Write(&perf.Sample{
			PID: mmap.PID(p.pid), TID: perf.TID(t.tid), IP: t.pc, Stack: s.Stack, Branches: s.Branches,
		})
		p.counter.Add(lbr.Translate(s, p.where.Vaddr))
	}
}
