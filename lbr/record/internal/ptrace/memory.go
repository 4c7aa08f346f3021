//go:build linux && (amd64 || arm64)

package ptrace

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// ReadAt reads the memory of the thread's process. The thread need not be
// stopped or traced, and any goroutine may call it.
func (t Thread) ReadAt(p []byte, addr int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	local := [1]unix.Iovec{{Base: &p[0], Len: uint64(len(p))}}
	remote := [1]unix.RemoteIovec{{Base: uintptr(addr), Len: len(p)}}
	n, err := unix.ProcessVMReadv(int(t), local[:], remote[:], 0)
	if err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}

// ReadPage makes the thread an [interp.PageReader].
func (t Thread) ReadPage(addr uint64, page *interp.Page) bool {
	_, err := t.ReadAt(page[:], int64(addr))
	return err == nil
}
