package native

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64"
)

// A stoppedThread is an [arm64.Thread] that asks ptrace.
type stoppedThread struct{ tid int }

// floatSet is the kernel's struct user_fpsimd_state.
type floatSet struct {
	v    [32][16]byte
	_    uint32 // FPSR
	fpcr uint32
	_    [2]uint32
}

// ReadVectors is right for a thread that uses SVE too: the kernel then gives the
// lowest 128 bits of each of its registers, which are NEON's.
func (t *stoppedThread) ReadVectors(vectors *arm64.Vectors) bool {
	var set floatSet
	if readSet(t.tid, unix.NT_PRFPREG, &set) != nil {
		return false
	}
	vectors.V = set.v
	vectors.FPCR = set.fpcr
	return true
}

func (t *stoppedThread) ThreadPointer() (value uint64, ok bool) {
	err := readSet(t.tid, unix.NT_ARM_TLS, &value)
	return value, err == nil
}

func (t *stoppedThread) SignatureMask() (mask uint64, ok bool) {
	var masks struct{ data, code uint64 }
	err := readSet(t.tid, unix.NT_ARM_PAC_MASK, &masks)
	if errors.Is(err, unix.EINVAL) {
		// Either the processor or the kernel has no pointer authentication.
		return 0, true
	}
	return masks.code, err == nil && masks.code == masks.data
}

// scalableHeader is the kernel's struct user_sve_header.
type scalableHeader struct {
	_      [2]uint32
	length uint16
	_      uint16
	flags  uint16
	_      uint16
}

func (t *stoppedThread) VectorLength() (size uint64, ok bool) {
	// A thread in SME's streaming mode has registers in this set, and another length.
	const hasRegisters = 1 // SVE_PT_REGS_SVE
	var header scalableHeader
	err := readSet(t.tid, unix.NT_ARM_SSVE, &header)
	if err != nil || header.flags&hasRegisters == 0 {
		err = readSet(t.tid, unix.NT_ARM_SVE, &header)
	}
	return uint64(header.length), err == nil
}

// readSet fills in the beginning of one of a thread's sets of registers.
func readSet[Set any](tid int, kind uintptr, set *Set) error {
	size := uint64(unsafe.Sizeof(*set))
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(set)), Len: size}
	_, _, errno := unix.RawSyscall6(
		unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), kind, uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return errno
	}
	if vector.Len != size {
		return unix.ENODATA
	}
	return nil
}
