package ptrace

import (
	"debug/elf"
	"slices"

	"golang.org/x/sys/unix"
)

// Machine is the one that this program runs on, and so the only one that it can trace.
const Machine = elf.EM_X86_64

// SystemCallStopsHaveAllRegs is whether the registers at a [SystemCall] stop are
// those with which the thread will go on.
const SystemCallStopsHaveAllRegs = true

// systemCallCode is the instruction that makes a system call.
const systemCallCode = "\x0f\x05"

// stepCode is the si_code of the SIGTRAP that ends a step over a system call.
const stepCode = 1 // TRAP_BRKPT

// OldForkCalls are the system calls besides clone that make a process.
var OldForkCalls = []uint64{unix.SYS_FORK, unix.SYS_VFORK}

// FramePointer returns the register that points to the innermost frame record.
func (r *Regs) FramePointer() uint64 { return r.Rbp }

// SystemCall returns the number of the system call that is just beginning.
func (r *Regs) SystemCall() uint64 { return r.Orig_rax }

// Result returns what a system call that has just ended returns.
func (r *Regs) Result() int64 { return int64(r.Rax) }

// WasInKernel reports whether a [Trap] found the thread in the kernel, rather than
// among its own instructions.
func (t Thread) WasInKernel(regs *Regs) bool {
	// The processor sets this flag for a fault, such as a page fault, and in the
	// middle of a repeated string instruction.
	const resumeFlag = 1 << 16
	inSystemCall := int64(regs.Orig_rax) >= 0
	return inSystemCall || regs.Eflags&resumeFlag != 0
}

// interruptible are the system calls that fail with EINTR when a thread is merely
// stopped, as signal(7) lists them. Those on sockets do so if a timeout is set.
var interruptible = []uint64{
	unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2,
	unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
	unix.SYS_IO_GETEVENTS, unix.SYS_IO_URING_ENTER,
	unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT,
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
	unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITEV2, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
	unix.SYS_SENDFILE, unix.SYS_SPLICE,
}

// WasInterrupted reports whether the thread is leaving, with EINTR, a call that a mere stop cuts short.
func (t Thread) WasInterrupted(regs *Regs) bool {
	return regs.Result() == -int64(unix.EINTR) && slices.Contains(interruptible, regs.Orig_rax)
}

// UndoInterruption makes a system call that the stop has cut short begin again,
// and reports whether there was one. The thread must be in a [Trap], [Signal] or
// [GroupStop] stop.
//
// The kernel restarts most calls by itself. For the others, EINTR is replaced
// with the kernel's own code for "restart, unless a signal handler runs". The
// program never sees that code, and still gets the EINTR that a handler causes.
func (t Thread) UndoInterruption(regs *Regs) bool {
	const restartUnlessHandled = 514 // ERESTARTNOHAND
	if !t.WasInterrupted(regs) {
		return false
	}
	result := int64(-restartUnlessHandled)
	regs.Rax = uint64(result)
	return t.writeRegs(regs) == nil
}

// ClearTrapFlag clears the flag for single steps, in case the program has saved
// it during a step and then restored it.
func (t Thread) ClearTrapFlag(regs *Regs) {
	const trapFlag = 1 << 8
	if regs.Eflags&trapFlag != 0 {
		regs.Eflags &^= trapFlag
		_ = t.writeRegs(regs)
	}
}
