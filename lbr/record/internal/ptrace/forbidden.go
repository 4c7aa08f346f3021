//go:build linux && (amd64 || arm64)

package ptrace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// CheckAllowed returns an error if this process may trace nothing at all.
func CheckAllowed() error {
	// No thread has this id, so ESRCH is the answer of a kernel that takes requests.
	const nobody = Thread(-1)
	err := nobody.Seize(0)
	if errors.Is(err, unix.ESRCH) {
		_, err = nobody.ReadAt(make([]byte, 1), 0)
	}
	if !errors.Is(err, unix.ESRCH) {
		return forbidden(gather(0), err)
	}
	return nil
}

// Explain returns the error with which tracing a process failed, with its likely
// cause and the remedy. It matches [fs.ErrPermission]. A pid of 0 stands for a
// command that did not start.
func Explain(pid int, err error) error { return forbidden(gather(pid), err) }

// circumstances are what bears on whether one process may trace another.
type circumstances struct {
	pid          int
	self, target procfs.Status
	// undumpable is whether the target has forbidden it, or has changed its user.
	undumpable bool
	yamaScope  int
	// mayTraceAll is whether this process has CAP_SYS_PTRACE, which root in a container mostly lacks.
	mayTraceAll bool
}

func gather(pid int) circumstances {
	c := circumstances{pid: pid, yamaScope: procfs.YamaScope()}
	c.self, _ = procfs.AnyThread(os.Getpid()).Status()
	var capabilities [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0]) == nil {
		c.mayTraceAll = capabilities[0].Effective&(1<<unix.CAP_SYS_PTRACE) != 0
	}
	if pid == 0 {
		return c
	}
	target := procfs.AnyThread(pid)
	c.target, _ = target.Status()
	// The kernel gives such a process's files to root.
	if info, err := os.Stat(target.Path("mem")); err == nil {
		owner, ok := info.Sys().(*syscall.Stat_t)
		c.undumpable = ok && int(owner.Uid) != c.target.UID
	}
	return c
}

func forbidden(c circumstances, err error) error {
	subject := "ptrace is forbidden"
	if c.pid != 0 {
		subject = fmt.Sprintf("process %d may not be traced", c.pid)
	}
	if !errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w, so %w", err, fs.ErrPermission)
	}
	return fmt.Errorf("%s (%w): %s", subject, err, c.advice())
}

// The values of Yama's kernel.yama.ptrace_scope.
const (
	yamaDescendants = 1
	yamaAdmin       = 2
	yamaNobody      = 3
)

func (c circumstances) advice() string {
	const capability = "give the recorder CAP_SYS_PTRACE, as sudo does outside a container"
	exists := c.pid != 0
	isRestricted := !c.mayTraceAll
	switch {
	case exists && c.target.Tracer != 0:
		return fmt.Sprintf("thread %d traces it already; end that debugger or recorder first", c.target.Tracer)
	case c.yamaScope == yamaNobody:
		return "Yama's kernel.yama.ptrace_scope is 3, which allows no tracing; lower it in /etc/sysctl.d and reboot"
	case exists && isRestricted && c.target.UID != c.self.UID:
		return fmt.Sprintf("it belongs to user %d; record as that user, or %s", c.target.UID, capability)
	case exists && isRestricted && c.undumpable:
		return "it has changed its user or made itself undumpable; " + capability
	case c.yamaScope == yamaAdmin && isRestricted:
		return "Yama's kernel.yama.ptrace_scope is 2; " + capability + ", or `sysctl kernel.yama.ptrace_scope=0`"
	case exists && c.yamaScope == yamaDescendants && isRestricted:
		return "Yama's kernel.yama.ptrace_scope is 1, which allows only the recorder's own descendants; " +
			"let the recorder start the program, or " + capability + ", or `sysctl kernel.yama.ptrace_scope=0`"
	case c.self.Seccomp:
		return "a seccomp filter restricts this process; allow ptrace and process_vm_readv in it, " +
			"which `docker run --cap-add=SYS_PTRACE` and systemd's SystemCallFilter=@debug @ipc do"
	case !exists && c.self.Tracer != 0:
		return "the recorder is itself traced, as by `strace -f`, and so are its children; run it alone"
	}
	return "a container's profile, AppArmor or SELinux may deny it, or the kernel may lack it; " +
		"give the container CAP_SYS_PTRACE, or see the audit log"
}
