//go:build linux && (amd64 || arm64)

package ptrace

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// OnNewThread calls trace on a thread that ends with the call, and returns when
// that thread is gone.
//
// The end of its tracer is the only thing that detaches a sleeping thread without
// waking it. So whatever trace has left attached is free, and undisturbed.
func OnNewThread(trace func()) {
	tracer := make(chan int)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// Go never ends the main thread. While this goroutine holds it, the next gets another.
			defer runtime.UnlockOSThread()
			OnNewThread(trace)
			close(tracer)
			return
		}
		trace()
		tracer <- unix.Gettid()
	}()
	tid, mustEnd := <-tracer
	for mustEnd && unix.Tgkill(os.Getpid(), tid, 0) == nil {
		Nap(exitPollInterval)
	}
}

const exitPollInterval = 50 * time.Microsecond

// BePunctual sets the calling thread up to run when it means to.
//
// It gets the highest priority if it has the right to, since a tracer that waits for a
// processor keeps stopped threads waiting too. And its naps are not stretched to end
// with another timer, which would put it in step with a program that uses timers.
func BePunctual() {
	const highest = -20
	_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), highest) // Most users may not.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)              // Anyone may.
}

// StartStopped starts a command, and leaves it stopped before its first
// instruction and not traced. A tracer then calls [Thread.SeizeStopped].
func StartStopped(cmd *exec.Cmd) error {
	// Go can only start a child that asks to be traced, which is not the same as to
	// be seized. A stop by job control bridges the two.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	callers := cmd.SysProcAttr
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	if callers != nil {
		*cmd.SysProcAttr = *callers
	}
	cmd.SysProcAttr.Ptrace = true
	err := cmd.Start()
	cmd.SysProcAttr = callers
	if err != nil {
		return err
	}
	child := Thread(cmd.Process.Pid)
	for {
		stop, err := child.wait(unix.WSTOPPED | unix.WNOWAIT)
		switch {
		case err != nil:
			return fmt.Errorf("waiting for %s to begin: %w", cmd.Path, err)
		case stop.Kind != Signal:
			return nil // It is stopped, or has been killed.
		case stop.Signal == unix.SIGTRAP:
			child.Detach(unix.SIGSTOP)
		default:
			child.Continue(stop.Signal)
		}
	}
}

// SeizeStopped seizes a process that [StartStopped] has left, and returns when it
// is in a [Trap] stop before its first instruction, or has ended.
func (t Thread) SeizeStopped(options int) error {
	if err := t.Seize(options); err != nil {
		return err
	}
	if _, err := t.wait(unix.WNOWAIT); err != nil {
		return err
	}
	// The process has inherited its mask, which may block the signal that is to wake it.
	var mask procfs.Signals
	if t.transferSignalMask(unix.PTRACE_GETSIGMASK, &mask) == nil && mask.Has(unix.SIGCONT) {
		open := mask &^ (1 << (unix.SIGCONT - 1))
		_ = t.transferSignalMask(unix.PTRACE_SETSIGMASK, &open) // It may have been killed.
		defer func() { _ = t.transferSignalMask(unix.PTRACE_SETSIGMASK, &mask) }()
	}
	if err := unix.Kill(int(t), unix.SIGCONT); err != nil {
		return err
	}
	for {
		stop, err := t.wait(unix.WNOWAIT)
		switch {
		case err != nil || stop.Kind == Ended:
			return err
		case stop.Signal == unix.SIGCONT:
			// The program never sees this signal.
			t.Interrupt()
			t.Continue(0)
			_, err := t.wait(unix.WNOWAIT)
			return err
		default:
			t.Continue(stop.Signal)
		}
	}
}
