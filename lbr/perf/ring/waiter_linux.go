package ring

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// roundTime is the longest wait between two rounds. The kernel itself wakes a reader only
// for a ring that is half full, unless the attribute says otherwise.
const roundTime = 100 * time.Millisecond

// A waiter waits until the rings are worth a look. Only wake is safe for concurrent use.
type waiter struct {
	// alarm is an eventfd. As a File, it is safe to write to while it is being closed.
	alarm   *os.File
	alarmFD int
	polled  []unix.PollFd
}

func newWaiter() (*waiter, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	return &waiter{alarm: os.NewFile(uintptr(fd), "eventfd"), alarmFD: fd}, nil
}

// wake ends the wait that is under way, or else the next.
func (w *waiter) wake() {
	_, _ = w.alarm.Write(binary.NativeEndian.AppendUint64(nil, 1)) // Once it is closed, nobody waits.
}

func (w *waiter) close() error { return w.alarm.Close() }

// wait returns when a ring is filling, a round's time has passed, ctx is done or wake is
// called. Its error is [io.EOF] once no event has a thread left.
func (w *waiter) wait(ctx context.Context, buffers []*buffer) error {
	stop := context.AfterFunc(ctx, w.wake)
	defer stop()
	deadline := time.Now().Add(roundTime)
	for {
		w.polled = w.polled[:0]
		anyLive := false
		for _, b := range buffers {
			fd, isLive := b.liveEvent() // poll passes over a negative one
			anyLive = anyLive || isLive
			w.polled = append(w.polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		}
		if !anyLive {
			return io.EOF
		}
		w.polled = append(w.polled, unix.PollFd{Fd: int32(w.alarmFD), Events: unix.POLLIN})
		n, err := unix.Poll(w.polled, int(max(time.Until(deadline), 0).Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return os.NewSyscallError("poll", err)
		}
		if due, err := w.noteResults(buffers); due || err != nil {
			return err
		}
	}
}

// noteResults takes in what poll has found, and reports whether the wait is over.
func (w *waiter) noteResults(buffers []*buffer) (due bool, err error) {
	if w.polled[len(buffers)].Revents != 0 {
		var count [8]byte
		_, err = w.alarm.Read(count[:])
		due = true
	}
	for i, b := range buffers {
		switch result := w.polled[i].Revents; {
		case result&(unix.POLLERR|unix.POLLNVAL) != 0:
			err = errors.New("the kernel has put an event in error, as it does if a pinned one finds no counter")
		case result&unix.POLLHUP != 0: // Its thread has ended, and all that inherited from it.
			b.ended++
		case result != 0:
			due = true
		}
	}
	return due, err
}
