//go:build unix

package fileid

import (
	"io/fs"
	"syscall"
)

// Inode returns the number of a file's inode, or 0 if it has none.
func Inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
