//go:build linux && (amd64 || arm64)

package ptrace

import (
	"debug/elf"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// A Thread is a thread's id.
//
// Its requests fail with ESRCH if it has been killed, which can happen at any
// moment. Those that only let it go on return no error, as [Thread.Poll] tells
// of its end.
type Thread int

func (t Thread) request(request int, data uintptr) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), 0, data, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Seize begins to trace the thread, which does not stop it. The options are
// ptrace's PTRACE_O flags.
func (t Thread) Seize(options int) error {
	// This waits for an exec that is under way, so it is no raw system call.
	flags := uintptr(options | unix.PTRACE_O_TRACESYSGOOD)
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(t), 0, flags, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Interrupt makes the thread stop before it runs another instruction of its own.
func (t Thread) Interrupt() { _ = t.request(unix.PTRACE_INTERRUPT, 0) }

// Continue lets the stopped thread go on, with a signal or 0.
func (t Thread) Continue(signal unix.Signal) { _ = t.request(unix.PTRACE_CONT, uintptr(signal)) }

// ToSystemCall is [Thread.Continue] until a system call begins or ends.
func (t Thread) ToSystemCall(signal unix.Signal) {
	_ = t.request(unix.PTRACE_SYSCALL, uintptr(signal))
}

// Listen leaves the thread in its [GroupStop], until job control continues it.
func (t Thread) Listen() { _ = t.request(unix.PTRACE_LISTEN, 0) }

// Detach is [Thread.Continue] that also ends the tracing. It reports false if the
// thread has been killed, and so is traced until [Thread.Reap].
func (t Thread) Detach(signal unix.Signal) bool {
	return t.request(unix.PTRACE_DETACH, uintptr(signal)) == nil
}

// ErrNot64Bit is the error of [Thread.ReadRegs] for a 32-bit process.
var ErrNot64Bit = errors.New("it is a 32-bit process")

// Regs are a thread's general registers.
type Regs struct{ unix.PtraceRegs }

// ReadRegs reads the registers of the stopped thread.
func (t Thread) ReadRegs(regs *Regs) error {
	size, err := transfer(t, unix.PTRACE_GETREGSET, elf.NT_PRSTATUS, &regs.PtraceRegs)
	if err == nil && size != unsafe.Sizeof(regs.PtraceRegs) {
		return ErrNot64Bit
	}
	return err
}

func (t Thread) writeRegs(regs *Regs) error {
	_, err := transfer(t, unix.PTRACE_SETREGSET, elf.NT_PRSTATUS, &regs.PtraceRegs)
	return err
}

// transfer reads or writes a set of registers, and returns its size.
func transfer[Set unix.PtraceRegs | int32](t Thread, request int, kind elf.NType, set *Set) (uintptr, error) {
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(set)), Len: uint64(unsafe.Sizeof(*set))}
	_, _, errno := unix.RawSyscall6(
		unix.SYS_PTRACE, uintptr(request), uintptr(t), uintptr(kind), uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return uintptr(vector.Len), nil
}

// IsRestartCode reports whether a system call's result is one of the kernel's own, for
// a call that was cut short and may begin again. No program ever sees those.
func IsRestartCode(result int64) bool {
	const first, last = -516, -512
	return first <= result && result <= last
}

func (t Thread) transferSignalMask(request uintptr, mask *procfs.Signals) error {
	_, _, errno := unix.RawSyscall6(
		unix.SYS_PTRACE, request, uintptr(t), unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
