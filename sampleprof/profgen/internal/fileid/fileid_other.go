//go:build !unix

package fileid

import (
	"io/fs"

	"github.com/pgokit/pgokit/mmap"
)

// Inode returns the zero one, as this system has none.
func Inode(fs.FileInfo) mmap.Inode { return mmap.Inode{} }
