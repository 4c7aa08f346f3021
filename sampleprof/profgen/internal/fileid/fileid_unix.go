//go:build unix

package fileid

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/mmap"
)

// Inode returns a file's inode without its generation, or the zero one if it has none.
func Inode(info fs.FileInfo) mmap.Inode {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return mmap.Inode{}
	}
	device := uint64(stat.Dev) //nolint:unconvert // Its type depends on the system.
	return mmap.Inode{Major: unix.Major(device), Minor: unix.Minor(device), Number: stat.Ino}
}
