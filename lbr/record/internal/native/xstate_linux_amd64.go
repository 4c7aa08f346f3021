package native

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A stoppedThread reads the registers that a burst asks for.
type stoppedThread struct {
	tid      int
	hasXSAVE bool
	// area has room for the components that hold vectors. The kernel cuts its answer
	// to that, so the 8 KiB of AMX are not copied.
	area []byte
}

// readRegisterSet fills buffer, and returns the part of it that the set has.
func readRegisterSet(tid int, set uintptr, buffer []byte) ([]byte, error) {
	vector := unix.Iovec{Base: &buffer[0], Len: uint64(len(buffer))}
	_, _, errno := unix.Syscall6(
		unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), set, uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return nil, errno
	}
	return buffer[:vector.Len], nil
}

// ExtendedState implements [x86.Thread].
func (t *stoppedThread) ExtendedState() []byte {
	set := uintptr(unix.NT_PRFPREG)
	if t.hasXSAVE {
		set = unix.NT_X86_XSTATE
	}
	area, err := readRegisterSet(t.tid, set, t.area)
	if err != nil {
		return nil
	}
	return area
}

// MayHaveShadowStack implements [x86.Thread].
func (t *stoppedThread) MayHaveShadowStack() bool {
	_, err := readRegisterSet(t.tid, unix.NT_X86_SHSTK, t.area[:8])
	// The thread has none, or the kernel does not know of them.
	return !errors.Is(err, unix.ENODEV) && !errors.Is(err, unix.EINVAL)
}
