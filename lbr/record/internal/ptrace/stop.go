//go:build linux && (amd64 || arm64)

package ptrace

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Stop is what has become of a traced thread.
type Stop struct {
	Thread Thread
	Kind   StopKind
	// Signal is the one to pass on after a stop of the kind Signal, and else 0.
	Signal unix.Signal
}

// A StopKind is why a thread has stopped.
type StopKind uint8

// The kinds of stop.
const (
	Running    StopKind = iota // it has not stopped
	Trap                       // after [Thread.Interrupt], or as it begins, or as job control continues it
	SystemCall                 // after [Thread.ToSystemCall]
	Signal                     // it is about to get a signal
	GroupStop                  // job control has stopped its process
	Spawned                    // it has made a thread or a process, if the options ask for that
	Exec                       // it has begun another program, if the options ask for that
	Ended                      // it awaits [Thread.Reap]
	Vanished                   // its id is gone; if an exec gave it its process's id, it is still traced
)

// signalInfo is the start of the kernel's siginfo_t, for a child's stop or for a
// signal that a process sent.
type signalInfo struct {
	_      [2]int32
	code   int32
	_      int32
	pid    int32
	_      uint32
	status int32
	_      [100]byte
}

// Poll returns the thread's stop without waiting for one. The same stop is
// returned until the thread goes on.
func (t Thread) Poll() Stop {
	stop, err := t.wait(unix.WNOHANG | unix.WNOWAIT)
	if err != nil {
		return Stop{Thread: t, Kind: Vanished}
	}
	return stop
}

// Reap hands a thread that has [Ended] back to the kernel, which then tells its
// parent. If that is this process, its exit status is lost.
func (t Thread) Reap() { _, _ = t.wait(unix.WNOHANG) }

func (t Thread) wait(options int) (Stop, error) {
	var info signalInfo
	options |= unix.WEXITED | unix.WALL
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, int(t), (*unix.Siginfo)(unsafe.Pointer(&info)), options, nil)
	}
	return info.stop(), err
}

func (info *signalInfo) stop() Stop {
	const (
		codeTrapped   = 4 // CLD_TRAPPED
		codeStopped   = 5 // CLD_STOPPED
		systemCallBit = 0x80
	)
	stop := Stop{Thread: Thread(info.pid)}
	signal := unix.Signal(info.status & 0xff)
	event := info.status >> 8
	switch {
	case info.pid == 0:
		stop.Kind = Running
	case info.code == codeStopped:
		stop.Kind = GroupStop
	case info.code != codeTrapped:
		stop.Kind = Ended
	case event == unix.PTRACE_EVENT_STOP && signal == unix.SIGTRAP:
		stop.Kind = Trap
	case event == unix.PTRACE_EVENT_STOP:
		stop.Kind = GroupStop
	case event == unix.PTRACE_EVENT_EXEC:
		stop.Kind = Exec
	case event != 0:
		stop.Kind = Spawned
	case signal == unix.SIGTRAP|systemCallBit:
		stop.Kind = SystemCall
	default:
		stop.Kind = Signal
		stop.Signal = signal
	}
	return stop
}
