package procfs

import (
	"bytes"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Poller reads the files that are wanted many times a second. It keeps some of
// them open, since to open one costs more than to read it.
//
// The zero Poller is ready to use. It is not safe for concurrent use.
type Poller struct {
	descriptors map[string]int // by path
	buf         [shortLine]byte
}

// maxOpen returns the most descriptors that a Poller takes from its process.
var maxOpen = sync.OnceValue(func() int {
	const most, share = 512, 16
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // This limit always exists.
	return int(min(limit.Cur/share, most))
})

// Close closes the files. The Poller can still be used.
func (p *Poller) Close() {
	for _, fd := range p.descriptors {
		_ = unix.Close(fd) // It was only read.
	}
	p.descriptors = nil
}

// read returns the start of a file, or nil. It is valid until the next call.
func (p *Poller) read(path string) []byte {
	if fd, isOpen := p.descriptors[path]; isOpen {
		n, err := unix.Pread(fd, p.buf[:], 0)
		if err == nil {
			return p.buf[:n]
		}
		// The thread has ended, but another may have its id by now.
		_ = unix.Close(fd)
		delete(p.descriptors, path)
	}
	if len(p.descriptors) >= maxOpen() || p.descriptors == nil {
		p.Close()
		p.descriptors = make(map[string]int)
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	p.descriptors[path] = fd
	n, _ := unix.Pread(fd, p.buf[:], 0)
	return p.buf[:max(n, 0)]
}

// Stat returns a thread's state and times. The state is [Dead] if there is no such thread.
func (p *Poller) Stat(t Thread) Stat { return parseStat(p.read(t.Path("stat"))) }

// Times is where a thread's runnable time has gone since it began.
type Times struct{ Running, Waiting time.Duration }

// Times returns a thread's times, or zeros if the kernel does not keep them.
func (p *Poller) Times(t Thread) Times {
	running, rest, _ := bytes.Cut(p.read(t.Path("schedstat")), []byte(" "))
	waiting, _, _ := bytes.Cut(rest, []byte(" "))
	return Times{Running: time.Duration(number(running, 10)), Waiting: time.Duration(number(waiting, 10))}
}

// LastID returns the id that was last given to a process or thread, or 0.
func (p *Poller) LastID() int {
	text := p.read("/proc/loadavg")
	return int(number(text[bytes.LastIndexByte(text, ' ')+1:], 10))
}
