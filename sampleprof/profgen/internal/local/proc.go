package local

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pgokit/pgokit/mmap"
)

// Mappings returns the executable mappings that a process has now. If they cannot be
// read there are none, and its samples are reported as having no mapping.
func (*Host) Mappings(pid mmap.PID) []mmap.Mapping {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil
	}
	space, err := mmap.ReadMaps(bytes.NewReader(text), nil)
	if err != nil {
		return nil
	}
	inodes := inodesByPath(text, space)
	var mappings []mmap.Mapping
	for m := range space.Mappings() {
		if m.Perm&mmap.Exec != 0 {
			m.Inode = inodes[placedFile{m.Path, m.Base()}]
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// A placedFile is one image in a process.
type placedFile struct {
	path string
	base mmap.Addr
}

// inodesByPath returns the inodes in the text of a space, which ReadMaps leaves out.
func inodesByPath(text []byte, space mmap.Space) map[placedFile]mmap.Inode {
	inodes := make(map[placedFile]mmap.Inode)
	for line := range bytes.Lines(text) {
		var start, end, offset uint64
		var perm string
		var inode mmap.Inode
		_, err := fmt.Sscanf(string(line), "%x-%x %s %x %x:%x %d",
			&start, &end, &perm, &offset, &inode.Major, &inode.Minor, &inode.Number)
		if m, ok := space.Find(mmap.Addr(start)); ok && err == nil && !inode.IsZero() {
			inodes[placedFile{m.Path, m.Base()}] = inode
		}
	}
	return inodes
}

// IsGone reports whether a process has ended.
func (*Host) IsGone(pid mmap.PID) bool {
	_, err := os.Stat(fmt.Sprintf("/proc/%d", pid))
	return errors.Is(err, fs.ErrNotExist)
}
