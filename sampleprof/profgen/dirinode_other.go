//go:build !unix

package profgen

import "io/fs"

func inodeOf(fs.FileInfo) uint64 { return 0 }
