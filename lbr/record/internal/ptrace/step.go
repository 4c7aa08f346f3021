//go:build linux && (amd64 || arm64)

package ptrace

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Step is [Thread.Continue] for one instruction. It sets the processor's trap
// flag, which would kill the program if the tracer died.
func (t Thread) Step(signal unix.Signal) { _ = t.request(unix.PTRACE_SINGLESTEP, uintptr(signal)) }

// EndsStep reports whether a stop is the end of a [Thread.Step], and not a SIGTRAP
// of the program's own.
func (s Stop) EndsStep() bool {
	const (
		codeStep    = 2                   // TRAP_TRACE
		codeHandler = int32(unix.SIGTRAP) // the step has entered a signal handler
		codeUser    = 0                   // SI_USER, which has a sender
	)
	if s.Signal != unix.SIGTRAP {
		return false
	}
	var info signalInfo
	_, _, errno := unix.RawSyscall6(
		unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(s.Thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	wasSent := info.code == codeUser && info.pid != 0
	return errno == 0 && !wasSent && (info.code == codeStep || info.code == codeHandler || info.code == stepCode)
}

// IsSystemCall reports whether code begins with a system call.
func IsSystemCall(code []byte) bool { return bytes.HasPrefix(code, []byte(systemCallCode)) }
