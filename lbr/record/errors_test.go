//go:build linux && (amd64 || arm64)

package record_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/mmap"
)

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one that matches %v and says %q", err, kind, words)
	}
}

func TestBadOptions(t *testing.T) {
	for _, tt := range []struct {
		opts  *record.Options
		words string
	}{
		{&record.Options{Overhead: 5}, "Options.Overhead is 5"},
		{&record.Options{Overhead: -0.1}, "Options.Overhead"},
		{&record.Options{Overhead: math.NaN()}, "Options.Overhead"},
		{&record.Options{Overhead: 1e-300}, "Options.Overhead"},
		{&record.Options{Interval: -1}, "Options.Interval"},
		{&record.Options{Duration: -time.Second}, "Options.Duration"},
		{&record.Options{EveryInstruction: true, Interval: time.Second}, "Options.EveryInstruction"},
	} {
		cmd := exec.Command("true")
		_, err := record.Start(t.Context(), cmd, tt.opts)
		wantError(t, err, nil, tt.words)
		if cmd.Process != nil {
			t.Errorf("the command was started in spite of %+v", tt.opts)
		}
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	needTracing(t)
	_, err := record.Start(t.Context(), exec.Command("no-such-program"), nil)
	wantError(t, err, exec.ErrNotFound, "no-such-program")
	_, err = record.Start(t.Context(), exec.Command("/no/such/program"), nil)
	wantError(t, err, fs.ErrNotExist, "/no/such/program")
}

func TestProcessThatCannotBeAttachedTo(t *testing.T) {
	needTracing(t)
	p := startProcess(t, build(t, "watch"), "spin")
	tids, err := procfs.Threads(p.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	zombie := exec.Command("true")
	if err := zombie.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = zombie.Wait() }()
	eventually(t, "it has exited", func() bool { return procfs.AnyThread(zombie.Process.Pid).State().Ended() })
	for _, tt := range []struct {
		pids  []mmap.PID
		kind  error
		words string
	}{
		{nil, nil, "no process"},
		{[]mmap.PID{math.MaxInt32}, fs.ErrNotExist, "no such process"},
		{append(p.pids(), -1), fs.ErrNotExist, "process -1"},
		{[]mmap.PID{mmap.PID(zombie.Process.Pid)}, fs.ErrNotExist, "has exited"},
		{[]mmap.PID{mmap.PID(os.Getpid())}, nil, "the recorder itself"},
		{[]mmap.PID{mmap.PID(tids[1])}, nil, fmt.Sprintf("attach to its process, %d", p.Process.Pid)},
	} {
		_, err := record.Attach(t.Context(), tt.pids, nil)
		wantError(t, err, tt.kind, tt.words)
	}
	_, err = record.Attach(t.Context(), p.pids(), &record.Options{EveryInstruction: true})
	wantError(t, err, nil, "only for a command")
	p.wantUndisturbed(t)
}

func TestProcessThatIsTracedAlready(t *testing.T) {
	needTracing(t)
	p := startProcess(t, build(t, "watch"), "spin")
	var err error
	ptrace.OnNewThread(func() {
		err = ptrace.Thread(p.Process.Pid).Seize(0)
		if err == nil {
			_, err = record.Attach(t.Context(), p.pids(), nil)
		}
	})
	wantError(t, err, fs.ErrPermission, "traces it already")
}

func TestProcessOfAnotherUser(t *testing.T) {
	needTracing(t)
	if os.Getuid() != 0 {
		t.Skip("only root can start a process as another user")
	}
	p := startProcess(t, build(t, "watch"), "spin")
	recorder := inRole(t, "attach", strconv.Itoa(p.Process.Pid))
	recorder.Path = "/proc/self/exe" // The other user may not search the file's directory.
	recorder.Dir = "/"
	const nobody = 65534
	recorder.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := recorder.CombinedOutput()
	if !strings.Contains(string(out), "it belongs to user 0; record as that user") {
		t.Errorf("the recorder printed %q (%v)", out, err)
	}
}

// startUnderSeccomp is a role. It forbids itself a system call, and starts a recording.
func startUnderSeccomp(args []string) error {
	call, err := strconv.ParseUint(args[0], 10, 32)
	if err != nil {
		return err
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(call), Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	_, _, errno := unix.Syscall(
		unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	_, err = record.Start(context.Background(), exec.Command("true"), nil)
	return err
}

func TestSeccompIsNamed(t *testing.T) {
	for _, call := range []int{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV} {
		out, err := inRole(t, "filtered", strconv.Itoa(call)).CombinedOutput()
		if !strings.Contains(string(out), "a seccomp filter restricts this process; allow ptrace") {
			t.Errorf("with call %d forbidden, the recorder printed %q (%v)", call, out, err)
		}
	}
}
