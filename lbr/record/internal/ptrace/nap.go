//go:build linux && (amd64 || arm64)

package ptrace

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keepsProcessor is whether a tracer is asleep on one of Go's processors.
var keepsProcessor atomic.Bool

// Nap sleeps for at most d. A stop of a thread that the caller traces nearly always
// ends it early, since the kernel sends the tracer a SIGCHLD.
//
// Go's runtime is not told of the sleep. If it were, its monitor would poll in a hurry
// after each one, which takes 5% of a virtual processor. So the tracer keeps one of the
// GOMAXPROCS processors until it is preempted. Only one tracer at a time does that.
func Nap(d time.Duration) {
	timeout := unix.NsecToTimespec(max(d, 0).Nanoseconds())
	if !keepsProcessor.CompareAndSwap(false, true) {
		_ = unix.Nanosleep(&timeout, nil)
		return
	}
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	keepsProcessor.Store(false)
}
