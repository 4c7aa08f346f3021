package ptrace

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/callsite"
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

// OldForkCalls are the system calls besides clone that make a process.
var OldForkCalls []uint64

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

// ClearTrapFlag does nothing, since a program cannot save this machine's flag for
// single steps.
func (t Thread) ClearTrapFlag(*Regs) {}

// WasInterrupted reports whether the thread is leaving, with EINTR, a call that a mere stop cuts short.
func (t Thread) WasInterrupted(regs *Regs) bool {
	isInterruptible := interruptible[regs.SystemCall()] != nil
	return isInterruptible && regs.Result() == -int64(unix.EINTR) && t.isSystemCall(regs.Pc-systemCallSize)
}

// UndoInterruption makes a system call that the stop has cut short begin again,
// and reports whether there was one. The thread must be in a [Trap], [Signal] or
// [GroupStop] stop.
//
// The kernel restarts most calls by itself. For the others it has decided against a
// restart before the stop, so the thread is moved back as the kernel would have moved it.
//
// That must not happen to a thread that has just returned from a signal handler to a
// call which the signal cut short. It has the same registers, but its EINTR is due, and
// the first argument that the kernel remembers is another call's. The handler's frame gives
// it away, unless that is on an alternate stack. So the argument must also fit the call.
// In any doubt, and if the argument cannot be found, the thread keeps its EINTR.
func (t Thread) UndoInterruption(regs *Regs) bool {
	if !t.WasInterrupted(regs) {
		return false
	}
	fits := interruptible[regs.SystemCall()]
	argument, ok := t.firstArgument(regs)
	if !ok || !fits(t, argument) || t.hasSignalFrameOf(regs) {
		return false
	}
	signal := t.Poll().Signal
	if t.mayRunHandler(signal) {
		return false
	}
	regs.Regs[0] = argument
	regs.Pc -= systemCallSize
	if t.writeRegs(regs) != nil {
		return false
	}
	t.restoreSignalMask(signal)
	return true
}

// An argumentCheck reports whether a value can be the first argument of a call that waits.
type argumentCheck func(t Thread, argument uint64) bool

// interruptible are the system calls that fail with EINTR when a thread is merely
// stopped, as signal(7) lists them. Those on sockets do so if a timeout is set.
var interruptible = map[uint64]argumentCheck{
	unix.SYS_EPOLL_PWAIT:     isEpoll,
	unix.SYS_EPOLL_PWAIT2:    isEpoll,
	unix.SYS_RT_SIGTIMEDWAIT: isSetOfBlockedSignals,
	unix.SYS_SEMOP:           isSemaphoreSet,
	unix.SYS_SEMTIMEDOP:      isSemaphoreSet,
	unix.SYS_IO_GETEVENTS:    isEventRing,
	unix.SYS_IO_URING_ENTER:  isOpenAs("anon_inode:[io_uring]"),
	unix.SYS_ACCEPT:          isSocket,
	unix.SYS_ACCEPT4:         isSocket,
	unix.SYS_CONNECT:         isSocket,
	unix.SYS_READ:            isSocket,
	unix.SYS_READV:           isSocket,
	unix.SYS_PREADV2:         isSocket,
	unix.SYS_RECVFROM:        isSocket,
	unix.SYS_RECVMSG:         isSocket,
	unix.SYS_RECVMMSG:        isSocket,
	unix.SYS_WRITE:           isSocket,
	unix.SYS_WRITEV:          isSocket,
	unix.SYS_PWRITEV2:        isSocket,
	unix.SYS_SENDTO:          isSocket,
	unix.SYS_SENDMSG:         isSocket,
	unix.SYS_SENDMMSG:        isSocket,
	unix.SYS_SENDFILE:        isSocket,
	unix.SYS_SPLICE:          isOpenAs("socket:", "pipe:"),
}

var (
	isEpoll  = isOpenAs("anon_inode:[eventpoll]")
	isSocket = isOpenAs("socket:")
)

// isOpenAs checks for a file descriptor whose name in /proc has one of the prefixes.
func isOpenAs(prefixes ...string) argumentCheck {
	return func(t Thread, descriptor uint64) bool {
		name, _ := os.Readlink(procfs.AnyThread(int(t)).Path(fmt.Sprintf("fd/%d", descriptor)))
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// isSetOfBlockedSignals relies on POSIX, which lets a thread wait only for signals that it blocks.
func isSetOfBlockedSignals(t Thread, addr uint64) bool {
	const unblockable = 1<<(unix.SIGKILL-1) | 1<<(unix.SIGSTOP-1)
	var set [8]byte
	if _, err := t.ReadAt(set[:], int64(addr)); err != nil {
		return false
	}
	awaited := procfs.Signals(binary.LittleEndian.Uint64(set[:]))
	var blocked procfs.Signals
	err := t.transferSignalMask(unix.PTRACE_GETSIGMASK, &blocked)
	return err == nil && awaited&^unblockable&^blocked == 0
}

// isSemaphoreSet knows only the sets of the tracer's own IPC namespace.
func isSemaphoreSet(_ Thread, id uint64) bool {
	const getValue = 12 // GETVAL
	_, _, errno := unix.RawSyscall(unix.SYS_SEMCTL, uintptr(id), 0, getValue)
	return id <= math.MaxInt32 && errno == 0
}

// isEventRing checks for a context of io_setup, which is the address of the kernel's struct aio_ring.
func isEventRing(t Thread, addr uint64) bool {
	const magicOffset, magic = 16, 0xa10a10a1
	var word [4]byte
	_, err := t.ReadAt(word[:], int64(addr+magicOffset))
	return err == nil && binary.LittleEndian.Uint32(word[:]) == magic
}

// firstArgument returns the first argument of the system call after which the thread
// stands, and whose register now holds the result.
//
// Under a kernel that does not tell, it fails for a wrapper that keeps no copy, such as
// syscall(2) and the cancellable calls of glibc 2.41, unless the call waits on the only epoll.
func (t Thread) firstArgument(regs *Regs) (argument uint64, ok bool) {
	number := regs.SystemCall()
	argument, ok = t.rememberedArgument(int32(number))
	if ok && argument != regs.Regs[0] {
		return argument, true
	}
	argument, ok = callsite.FirstArgument(&callsite.Registers{X: regs.Regs, SP: regs.Sp, PC: regs.Pc}, t)
	if !ok && (number == unix.SYS_EPOLL_PWAIT || number == unix.SYS_EPOLL_PWAIT2) {
		return t.onlyEpoll()
	}
	return argument, ok
}

// rememberedArgument asks the kernel for the first argument of the thread's last system
// call. It tells only while a call is under way, so the call's number is put back for a
// moment. That makes newer kernels, such as 6.1.195 and 6.12.122, replace the argument with x0.
func (t Thread) rememberedArgument(number int32) (argument uint64, ok bool) {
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

// onlyEpoll returns the process's epoll descriptor, if it has just one.
func (t Thread) onlyEpoll() (descriptor uint64, ok bool) {
	const maxDescriptors = 256 // To look at more would hold the thread too long.
	dir, err := os.Open(procfs.AnyThread(int(t)).Path("fd"))
	if err != nil {
		return 0, false
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxDescriptors + 1)
	if err != nil || len(names) > maxDescriptors {
		return 0, false
	}
	found := 0
	for _, name := range names {
		number, err := strconv.ParseUint(name, 10, 32)
		if err == nil && isEpoll(t, number) {
			descriptor = number
			found++
		}
	}
	return descriptor, found == 1
}

// hasSignalFrameOf reports whether the frame of a signal that found the thread with
// just these registers lies below its stack pointer. It may be left from an earlier call.
func (t Thread) hasSignalFrameOf(regs *Regs) bool {
	// A frame takes 4.6 KiB, and 13 KiB with the longest vectors that SVE allows.
	const maxFrameSize, pageSize = 16 << 10, 4 << 10
	var saved []byte // as struct sigcontext has them
	for _, value := range append(regs.Regs[:], regs.Sp, regs.Pc) {
		saved = binary.LittleEndian.AppendUint64(saved, value)
	}
	// The stack may end sooner.
	for size := uint64(maxFrameSize); size > 0; size -= pageSize {
		below := make([]byte, size+regs.Sp%pageSize)
		if _, err := t.ReadAt(below, int64(regs.Sp)-int64(len(below))); err == nil {
			return bytes.Contains(below, saved)
		}
	}
	return false
}

// mayRunHandler reports whether the thread may enter a handler when it goes on with a signal or 0.
func (t Thread) mayRunHandler(signal unix.Signal) bool {
	status, err := procfs.AnyThread(int(t)).Status()
	return err != nil || status.Caught.Has(signal) || status.Pending&status.Caught&^status.Blocked != 0
}

// restoreSignalMask ends the temporary mask of a call such as epoll_pwait, which the kernel
// would keep until the thread goes on. A signal that came meanwhile would otherwise be
// handled before the restart, and so fail to end the wait.
//
// Since Linux 5.1 the mask that is read is the thread's lasting one. Before, this changes nothing.
func (t Thread) restoreSignalMask(passedOn unix.Signal) {
	var lasting procfs.Signals
	err := t.transferSignalMask(unix.PTRACE_GETSIGMASK, &lasting)
	// A signal that is blocked as it is passed on stays pending, and would end the next wait.
	if err == nil && !lasting.Has(passedOn) {
		_ = t.transferSignalMask(unix.PTRACE_SETSIGMASK, &lasting)
	}
}
