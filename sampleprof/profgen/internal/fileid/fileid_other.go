//go:build !unix

package fileid

import "io/fs"

// Inode returns the number of a file's inode, or 0 if it has none.
func Inode(fs.FileInfo) uint64 { return 0 }
