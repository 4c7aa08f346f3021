package ptrace

import (
	"debug/elf"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// Machine is the one that this program runs on, and so the only one that it can trace.
const Machine = elf.EM_AARCH64

// SystemCallStopsHaveAllRegs is whether the registers at a [SystemCall] stop are
// those with which the thread will go on. Here the kernel borrows x7.
const SystemCallStopsHaveAllRegs = false

// systemCallCode is the instruction that makes a system call, "svc #0".
const (
	systemCallCode = "\x01\x00\x00\xd4"
	systemCallSize = 4
)

// stepCode is the si_code of the SIGTRAP that ends a step over a system call.
const stepCode = 0 // SI_USER

// FramePointer returns the register that points to the innermost frame record.
func (r *Regs) FramePointer() uint64 { return r.Regs[29] }

// SystemCall returns the number of the system call that is just beginning.
func (r *Regs) SystemCall() uint64 { return r.Regs[8] }

// Result returns what a system call that has just ended returns.
func (r *Regs) Result() int64 { return int64(r.Regs[0]) }

// WasInKernel reports whether a [Trap] found the thread in the kernel, rather than
// among its own instructions. The kernel has forgotten that by then, but the thread
// stands after a system call, or before one that is to be restarted.
func (t Thread) WasInKernel(regs *Regs) bool {
	return t.isSystemCall(regs.Pc-systemCallSize) || t.isSystemCall(regs.Pc)
}

func (t Thread) isSystemCall(addr uint64) bool {
	var code [systemCallSize]byte
	_, err := t.ReadAt(code[:], int64(addr))
	return err == nil && IsSystemCall(code[:])
}

// UndoInterruption makes an epoll_pwait that the stop has cut short begin again,
// and reports whether there was one. The thread must be in a [Trap], [Signal] or
// [GroupStop] stop.
//
// Here the kernel has decided against a restart before the stop, so the thread is
// moved back as the kernel would have moved it. That needs the call's first argument,
// which is right only if the thread really comes from this call and not, say, from a
// signal handler. An epoll descriptor is one that can be checked.
func (t Thread) UndoInterruption(regs *Regs) bool {
	number := regs.SystemCall()
	isEpoll := number == unix.SYS_EPOLL_PWAIT || number == unix.SYS_EPOLL_PWAIT2
	if !isEpoll || regs.Result() != -int64(unix.EINTR) || !t.isSystemCall(regs.Pc-systemCallSize) {
		return false
	}
	dir := procfs.AnyThread(int(t))
	status, err := dir.Status()
	handlerWillRun := status.Pending&status.Caught&^status.Blocked != 0 || status.Caught.Has(t.Poll().Signal)
	if err != nil || handlerWillRun {
		return false
	}
	descriptor, ok := t.firstArgument(int32(number))
	file, _ := os.Readlink(dir.Path(fmt.Sprintf("fd/%d", descriptor)))
	if !ok || file != "anon_inode:[eventpoll]" {
		return false
	}
	regs.Regs[0] = descriptor
	regs.Pc -= systemCallSize
	return t.writeRegs(regs) == nil
}

// firstArgument returns the first argument of the thread's last system call, whose
// register now holds the result. The kernel shows it only while a call is under way.
func (t Thread) firstArgument(number int32) (argument uint64, ok bool) {
	const systemCallSet elf.NType = 0x404 // NT_ARM_SYSTEM_CALL
	if _, err := transfer(t, unix.PTRACE_SETREGSET, systemCallSet, &number); err != nil {
		return 0, false
	}
	text, _ := os.ReadFile(procfs.AnyThread(int(t)).Path("syscall"))
	_, scanErr := fmt.Sscanf(string(text), "%d %v", &number, &argument)
	number = -1
	_, err := transfer(t, unix.PTRACE_SETREGSET, systemCallSet, &number)
	return argument, scanErr == nil && err == nil
}

// ClearTrapFlag does nothing, since a program cannot save this machine's flag for
// single steps.
func (t Thread) ClearTrapFlag(*Regs) {}
