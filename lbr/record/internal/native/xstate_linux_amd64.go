package native

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86"
)

// The places in the area that fxsave writes, and in the header that xsave adds.
const (
	x87ControlOffset = 0
	mxcsrOffset      = 24
	xmmOffset        = 160
	legacySize       = 512
	inUseOffset      = 512
	headerEnd        = 576
)

// The numbers of the components of xsave's area.
const (
	x87Component     = 0
	xmmComponent     = 1
	ymmComponent     = 2 // bytes 16 to 31 of the first 16 registers
	maskComponent    = 5
	zmmComponent     = 6 // bytes 32 to 63 of those
	highZMMComponent = 7 // the other 16 registers
)

// A stoppedThread reads the registers that a burst asks for.
type stoppedThread struct {
	tid        int
	components []x86.Component
	area       []byte
}

// newStoppedThread makes room for the components that hold vectors. The kernel cuts
// the area to that, so the 8 KiB of AMX are not copied.
func newStoppedThread(components []x86.Component) stoppedThread {
	size := legacySize
	if len(components) > 0 {
		size = headerEnd
		for _, component := range components[:highZMMComponent+1] {
			size = max(size, component.Offset+component.Size)
		}
	}
	return stoppedThread{components: components, area: make([]byte, size)}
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

// ReadVectors implements [x86.Thread].
func (t *stoppedThread) ReadVectors(registers *x86.VectorRegisters) bool {
	set := uintptr(unix.NT_X86_XSTATE)
	if len(t.components) == 0 {
		set = unix.NT_PRFPREG
	}
	area, err := readRegisterSet(t.tid, set, t.area)
	return err == nil && parseVectors(area, t.components, registers)
}

// MayHaveShadowStack implements [x86.Thread].
func (t *stoppedThread) MayHaveShadowStack() bool {
	_, err := readRegisterSet(t.tid, unix.NT_X86_SHSTK, t.area[:8])
	// The thread has none, or the kernel does not know of them.
	return !errors.Is(err, unix.ENODEV) && !errors.Is(err, unix.EINVAL)
}

// parseVectors reads what fxsave or xsave wrote, and reports whether that is whole.
// A component that is not in use has its initial value, whatever its bytes are.
func parseVectors(area []byte, components []x86.Component, registers *x86.VectorRegisters) bool {
	const initialX87Control = 0x37f
	if len(area) < legacySize {
		return false
	}
	inUse := uint64(1<<x87Component | 1<<xmmComponent)
	if len(area) >= headerEnd {
		inUse = binary.LittleEndian.Uint64(area[inUseOffset:])
	}
	*registers = x86.VectorRegisters{
		MXCSR:      binary.LittleEndian.Uint32(area[mxcsrOffset:]),
		X87Control: initialX87Control,
	}
	if inUse>>x87Component&1 != 0 {
		registers.X87Control = binary.LittleEndian.Uint16(area[x87ControlOffset:])
	}
	for _, part := range []struct{ component, firstRegister, firstByte, count, size int }{
		{xmmComponent, 0, 0, 16, 16},
		{ymmComponent, 0, 16, 16, 16},
		{zmmComponent, 0, 32, 16, 32},
		{highZMMComponent, 16, 0, 16, 64},
		{maskComponent, 0, 0, 8, 8},
	} {
		if inUse>>part.component&1 == 0 {
			continue
		}
		offset := xmmOffset
		if part.component != xmmComponent {
			offset = components[part.component].Offset
		}
		if offset == 0 || offset+part.count*part.size > len(area) {
			return false
		}
		for i := range part.count {
			bytes := area[offset+i*part.size:][:part.size]
			if part.component == maskComponent {
				registers.Mask[i] = binary.LittleEndian.Uint64(bytes)
			} else {
				copy(registers.Vector[part.firstRegister+i][part.firstByte:], bytes)
			}
		}
	}
	return true
}
