package native

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A tracee is a child of the test, whose first thread is stopped between the calls of its methods.
type tracee struct {
	t       testing.TB
	pid     int
	regs    unix.PtraceRegs
	pending syscall.Signal // held back during single steps
}

func startTracee(t testing.TB, path string) *tracee {
	t.Helper()
	runtime.LockOSThread()
	cmd := exec.Command(path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	err := cmd.Start()
	if os.IsPermission(err) {
		t.Skipf("ptrace is forbidden: %v", err)
	}
	p := &tracee{t: t}
	p.check(err)
	p.pid = cmd.Process.Pid
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		// A thread that is still traced stays until its tracer has waited for it.
		for _, tid := range p.otherThreads() {
			_, _ = unix.Wait4(tid, nil, unix.WALL, nil)
		}
		_ = cmd.Wait()
		runtime.UnlockOSThread()
	})
	p.wait()
	return p
}

func (p *tracee) check(err error) {
	if err != nil {
		p.t.Helper()
		p.t.Fatal(err)
	}
}

// wait returns the signal with which the thread stops, and reads its registers.
func (p *tracee) wait() syscall.Signal {
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, unix.WALL, nil)
	p.check(err)
	if !status.Stopped() {
		p.t.Fatalf("the program ended with status %#x", status)
	}
	p.check(unix.PtraceGetRegs(p.pid, &p.regs))
	return status.StopSignal()
}

// runFor lets the program run, and stops it neither in a system call nor about to restart one.
// If a signal has held it up, it runs again: otherwise most stops of a Go program would
// be at the entry of its signal handler.
func (p *tracee) runFor(duration time.Duration) {
	const systemCall = "\x0f\x05"
	for {
		p.check(unix.PtraceCont(p.pid, int(p.pending)))
		time.Sleep(duration)
		p.check(unix.Tgkill(p.pid, p.pid, unix.SIGSTOP))
		p.pending = p.wait()
		wasHeldUp := p.pending != unix.SIGSTOP
		for p.pending != unix.SIGSTOP {
			if p.pending == unix.SIGTRAP {
				p.pending = 0 // after an exec
			}
			p.check(unix.PtraceCont(p.pid, int(p.pending)))
			p.pending = p.wait()
		}
		p.pending = 0
		next := make([]byte, len(systemCall))
		p.read(p.regs.Rip, next)
		if !wasHeldUp && int64(p.regs.Orig_rax) < 0 && string(next) != systemCall {
			return
		}
	}
}

// step runs one instruction, or one round of a string instruction. A signal that
// another thread has sent is kept for later.
func (p *tracee) step() {
	for {
		p.check(unix.PtraceSingleStep(p.pid))
		signal := p.wait()
		switch signal {
		case unix.SIGTRAP:
			return
		case unix.SIGURG:
			p.pending = signal
		default:
			p.t.Fatalf("%v at %#x", signal, p.regs.Rip)
		}
	}
}

func (p *tracee) otherThreads() []int {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.pid))
	var tids []int
	for _, entry := range entries {
		tid, err := strconv.Atoi(entry.Name())
		if err == nil && tid != p.pid {
			tids = append(tids, tid)
		}
	}
	return tids
}

// holdOtherThreads keeps them from storing to memory until release is called.
func (p *tracee) holdOtherThreads() (release func()) {
	held := make(map[int]syscall.Signal)
	for foundMore := true; foundMore; {
		foundMore = false
		for _, tid := range p.otherThreads() {
			_, isHeld := held[tid]
			if isHeld || unix.PtraceSeize(tid) != nil {
				continue
			}
			foundMore = true
			p.check(unix.PtraceInterrupt(tid))
			var status unix.WaitStatus
			_, err := unix.Wait4(tid, &status, unix.WALL, nil)
			p.check(err)
			held[tid] = 0
			if status>>16 != unix.PTRACE_EVENT_STOP {
				held[tid] = status.StopSignal()
			}
		}
	}
	return func() {
		for tid, signal := range held {
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(signal), 0, 0)
		}
	}
}

// read returns how many bytes it could read.
func (p *tracee) read(addr uint64, bytes []byte) int {
	local := []unix.Iovec{{Base: &bytes[0], Len: uint64(len(bytes))}}
	n, _ := unix.ProcessVMReadv(p.pid, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(bytes)}}, 0)
	return max(n, 0)
}

// ReadPage implements [interp.PageReader]. It depends on the kernel whether it can read
// the data of the vDSO, which the kernel changes at any time.
func (p *tracee) ReadPage(addr uint64, page *interp.Page) bool {
	return p.read(addr, page[:]) == len(page)
}
