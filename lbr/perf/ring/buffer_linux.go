package ring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
)

// A buffer is the ring of one CPU, with the events that write to it. Threads that are
// born later write through the event of the thread that they descend from.
type buffer struct {
	memory  []byte // a page of control, then the data
	control *unix.PerfEventMmapPage
	data    []byte // its length is a power of two

	// events has a file descriptor for each thread that was there at the start. The first
	// ended of them are known to have no thread left.
	events []int
	ended  int
}

// add takes over an event. The first one gets a ring of size bytes, which the others share.
func (b *buffer) add(fd, size int) error {
	b.events = append(b.events, fd)
	if b.memory != nil {
		return os.NewSyscallError("PERF_EVENT_IOC_SET_OUTPUT",
			unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, b.events[0]))
	}
	// The kernel overwrites no unread record only if the mapping is writable.
	memory, err := unix.Mmap(fd, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("cannot lock a ring of %d KiB for each CPU: %w: lower Options.RingSize, "+
			"or raise kernel.perf_event_mlock_kb, which is %s, or ulimit -l",
			size>>10, err, setting("perf_event_mlock_kb"))
	}
	if err != nil {
		return fmt.Errorf("cannot map a ring of %d KiB: %w", size>>10, err)
	}
	b.memory = memory
	b.control = (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	b.data = memory[os.Getpagesize():]
	return nil
}

// copyTo writes the unread records to w, and gives their room back to the kernel.
//
// The kernel stores records and then the head, and loads the tail before it reuses their
// room. So the head must be loaded before the records are, and the tail stored after.
// Atomic operations order both, on any machine.
func (b *buffer) copyTo(w io.Writer) error {
	head := atomic.LoadUint64(&b.control.Data_head)
	tail := atomic.LoadUint64(&b.control.Data_tail)
	unread := uint32(head - tail) // a 32-bit kernel counts in 32 bits
	if unread == 0 {
		return nil
	}
	if unread > uint32(len(b.data)) {
		return fmt.Errorf("%w: a ring of %d bytes claims to hold %d", perf.ErrMalformed, len(b.data), unread)
	}
	start := int(tail % uint64(len(b.data)))
	beforeEnd := min(int(unread), len(b.data)-start)
	if _, err := w.Write(b.data[start : start+beforeEnd]); err != nil {
		return err
	}
	if _, err := w.Write(b.data[:int(unread)-beforeEnd]); err != nil {
		return err
	}
	atomic.StoreUint64(&b.control.Data_tail, head)
	return nil
}

// liveEvent returns an event that may still have a thread, if there is one. A ring
// that fills wakes all of its events, so it is enough to wait for one.
func (b *buffer) liveEvent() (fd int, ok bool) {
	if b.ended == len(b.events) {
		return -1, false
	}
	return b.events[b.ended], true
}

// disable stops the events, in all threads that have inherited them too.
func (b *buffer) disable() {
	for _, fd := range b.events {
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_DISABLE, 0) // If it fails, the event only runs until Close.
	}
}

// lost returns how many records have found no room in the ring. The events must have
// PERF_FORMAT_LOST, which is the last word that a read gives.
func (b *buffer) lost() (total uint64) {
	const wordSize, maxWords = 8, 6 // count, two times, value, id, lost
	var words [maxWords * wordSize]byte
	for _, fd := range b.events {
		if n, _ := unix.Read(fd, words[:]); n >= wordSize { // An event in error reads as empty.
			total += binary.NativeEndian.Uint64(words[n-wordSize:])
		}
	}
	return total
}

func (b *buffer) close() error {
	var err error
	if b.memory != nil {
		err = os.NewSyscallError("munmap", unix.Munmap(b.memory))
	}
	for _, fd := range b.events {
		err = errors.Join(err, os.NewSyscallError("close", unix.Close(fd)))
	}
	*b = buffer{}
	return err
}
