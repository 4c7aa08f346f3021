//go:build linux && (amd64 || arm64)

package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/sampler"
	"github.com/pgokit/pgokit/lbr/record/internal/stepper"
	"github.com/pgokit/pgokit/mmap"
)

func archName() string {
	spec, _ := arch.For(ptrace.Machine)
	return spec.Name
}

func recordCommand(ctx context.Context, r *Recorder, cmd *exec.Cmd, opts *Options, began func(error)) {
	// Tracing threads end, and a child with Pdeathsig ends with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := startStopped(cmd); err != nil {
		began(err)
		return
	}
	seized := func(err error) {
		if err != nil {
			// The command has not run, and nobody else will wait for it.
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		began(err)
	}
	if opts.EveryInstruction {
		stepper.New(r.event, r.journal, &r.stats).RecordStarted(ctx, cmd.Process.Pid, seized)
	} else {
		r.newSampler(opts).RecordStarted(ctx, cmd.Process.Pid, seized)
	}
}

func (r *Recorder) newSampler(opts *Options) *sampler.Sampler {
	s := sampler.New(opts.pace(), r.event, r.journal, &r.stats)
	s.Restrict(opts.Files)
	return s
}

func startStopped(cmd *exec.Cmd) error {
	if err := cmp.Or(procfs.Check(), ptrace.CheckAllowed()); err != nil {
		return err
	}
	err := ptrace.StartStopped(cmd)
	if errors.Is(err, unix.EPERM) {
		return ptrace.Explain(0, err)
	}
	return err
}

func recordProcesses(ctx context.Context, r *Recorder, pids []mmap.PID, opts *Options, began func(error)) {
	err := cmp.Or(procfs.Check(), ptrace.CheckAllowed())
	roots := make([]int, len(pids))
	for i, pid := range pids {
		roots[i] = int(pid)
		if err == nil {
			err = checkProcess(roots[i])
		}
	}
	if err != nil {
		began(err)
		return
	}
	r.newSampler(opts).RecordRunning(ctx, roots, began)
}

// checkProcess returns why a process cannot be recorded, or nil. It stops no thread.
func checkProcess(pid int) error {
	status, err := procfs.AnyThread(pid).Status()
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ESRCH):
		return fmt.Errorf("process %d: %w", pid, errNoProcess)
	case err != nil:
		return err
	case status.PID == os.Getpid():
		return fmt.Errorf("process %d is the recorder itself, and no process can trace its own threads", pid)
	case status.PID != pid:
		return fmt.Errorf("%d is a thread, and not a process; attach to its process, %d", pid, status.PID)
	}
	tids, _ := procfs.Threads(pid)
	for _, tid := range tids {
		ptrace.OnNewThread(func() { err = ptrace.Thread(tid).Seize(0) })
		if err == nil {
			return nil
		}
		if !procfs.ThreadOf(pid, tid).State().Ended() {
			return ptrace.Explain(pid, err)
		}
	}
	return fmt.Errorf("process %d has exited: %w", pid, errNoProcess)
}

var errNoProcess = sentinel.New(fs.ErrNotExist, "no such process")
