// Package procmaps reads the code that a running process has mapped.
package procmaps

import (
	"bytes"
	"fmt"
	"os"

	"github.com/pgokit/pgokit/mmap"
)

// ReadCode returns the executable mappings in a file such as /proc/PID/maps, by address.
// They have the inodes that [mmap.ReadMaps] leaves out.
func ReadCode(path string) ([]mmap.Mapping, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	space, err := mmap.ReadMaps(bytes.NewReader(text), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	inodes := inodesOf(text, space)
	var code []mmap.Mapping
	for m := range space.Mappings() {
		if m.Perm&mmap.Exec != 0 {
			m.Inode = inodes[image{m.Path, m.Base()}]
			code = append(code, m)
		}
	}
	return code, nil
}

// An image is one file at one place in a process. Text that was moved onto huge pages is
// part of one, though its own line has no inode.
type image struct {
	path string
	base mmap.Addr
}

// inodesOf returns the inodes in the text that a space was read from.
func inodesOf(text []byte, space mmap.Space) map[image]mmap.Inode {
	inodes := make(map[image]mmap.Inode)
	for line := range bytes.Lines(text) {
		var start, end, offset uint64
		var perm string
		var inode mmap.Inode
		_, err := fmt.Sscanf(string(line), "%x-%x %s %x %x:%x %d",
			&start, &end, &perm, &offset, &inode.Major, &inode.Minor, &inode.Number)
		if m, ok := space.Find(mmap.Addr(start)); ok && err == nil && !inode.IsZero() {
			inodes[image{m.Path, m.Base()}] = inode
		}
	}
	return inodes
}
