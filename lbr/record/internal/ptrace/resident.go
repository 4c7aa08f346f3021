//go:build linux && (amd64 || arm64)

package ptrace

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// Memory is a process's memory, as far as it can be read.
type Memory interface {
	interp.PageReader
	ReadAt(p []byte, addr int64) (int, error)
}

// A Resident is the part of a process's [Memory] that can be read without waiting.
//
// To read a page that is not there makes the kernel fetch it. That may take a disk, or even
// a thread of the process, if that serves a userfaultfd or a FUSE file system.
type Resident struct {
	thread  Thread
	pagemap int // a descriptor
}

// OpenResident returns the resident memory of the thread's process, until its next exec.
func (t Thread) OpenResident() (*Resident, error) {
	fd, err := unix.Open(procfs.AnyThread(int(t)).Path("pagemap"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &Resident{thread: t, pagemap: fd}, nil
}

// Close gives back the Resident's descriptor.
func (r *Resident) Close() {
	_ = unix.Close(r.pagemap) // It was only read.
}

var errAbsent = errors.New("the page is not in memory")

// ReadAt is [Thread.ReadAt], but stops before the first page that is not there.
func (r *Resident) ReadAt(p []byte, addr int64) (int, error) {
	pageSize := int64(os.Getpagesize())
	end := addr
	for end-addr < int64(len(p)) && r.has(end/pageSize) {
		end += pageSize - end%pageSize
	}
	size := int(min(end-addr, int64(len(p))))
	n, err := r.thread.ReadAt(p[:size], addr)
	if err == nil && n < len(p) {
		err = errAbsent
	}
	return n, err
}

func (r *Resident) has(page int64) bool {
	const entrySize, presentBit = 8, 1 << 63
	var entry [entrySize]byte
	_, err := unix.Pread(r.pagemap, entry[:], page*entrySize)
	return err == nil && binary.NativeEndian.Uint64(entry[:])&presentBit != 0
}

// ReadPage makes r an [interp.PageReader].
func (r *Resident) ReadPage(addr uint64, page *interp.Page) bool {
	_, err := r.ReadAt(page[:], int64(addr))
	return err == nil
}
