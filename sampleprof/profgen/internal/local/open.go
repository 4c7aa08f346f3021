package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/fileid"
)

// An identity tells a file on disk from others, and from what it was before it was rewritten.
type identity struct {
	path           string
	inode          uint64
	size, modified int64
}

var (
	errReplaced = errors.New("another file has taken its place")
	errTooNew   = errors.New("it has no build id, and may have been rewritten since its process ended")
)

// longestDelay is how long a record is taken to need, at most, from the kernel to here.
const longestDelay = 10 * time.Second

// open returns the binary of a mapping.
func (h *Host) open(pid mmap.PID, m mmap.Mapping) (*file, error) {
	if known := h.intact(m.BuildID); known != nil {
		return known, nil
	}
	name := strings.TrimSuffix(m.Path, " (deleted)")
	paths := []string{fmt.Sprintf("/proc/%d/root%s", pid, name), name}
	if !m.BuildID.IsZero() || !m.Inode.IsZero() {
		// These reach a file that has no path any more. The second needs privileges.
		paths = append(paths,
			fmt.Sprintf("/proc/%d/exe", pid),
			fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, uint64(m.Start), uint64(m.End())))
	} else if name != m.Path {
		return nil, fs.ErrNotExist
	}
	var cause error
	for _, path := range paths {
		f, err := h.openAt(path, name, m)
		if err == nil {
			return f, nil
		}
		if path == name {
			cause = err
		}
	}
	return nil, cause
}

// openAt returns the binary at a path, under the given name, if it can be the mapping's.
func (h *Host) openAt(path, name string, m mmap.Mapping) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	inode := fileid.Inode(info).Number
	hasOtherInode := m.BuildID.IsZero() && !m.Inode.IsZero() && m.Inode.Number != inode
	if !info.Mode().IsRegular() || hasOtherInode {
		return nil, errReplaced
	}
	// The other paths lead through the process, so that is alive and still holds its file.
	if path == name && m.BuildID.IsZero() && time.Since(info.ModTime()).Abs() < longestDelay {
		return nil, errTooNew
	}
	onDisk := identity{name, inode, info.Size(), info.ModTime().UnixNano()}
	f := h.byIdentity[onDisk]
	if f == nil || !f.content.isIntact() {
		f, err = h.load(path, name, info, m.BuildID)
		if err != nil {
			return nil, err
		}
		h.byIdentity[onDisk] = f
	}
	if !m.BuildID.IsZero() && !m.BuildID.Matches(f.id) {
		return nil, errReplaced
	}
	return f, nil
}

// load opens the file that info describes, unless its build is open already. The build
// id is the one that it must have, if that is known.
func (h *Host) load(path, name string, info fs.FileInfo, want mmap.BuildID) (*file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := newFile(opened, name, info)
	if err == nil && !want.IsZero() && !want.Matches(f.id) {
		err = errReplaced
	}
	if err == nil && h.intact(f.id) == nil {
		h.files[f] = true
		h.builds[f.id] = f
		return f, nil
	}
	_ = opened.Close() // It is of no use, and nothing was written.
	if err != nil {
		return nil, err
	}
	return h.builds[f.id], nil
}

// intact returns the open file of a build, unless there is none or it has been rewritten.
func (h *Host) intact(id mmap.BuildID) *file {
	if f := h.builds[id]; f != nil && f.content.isIntact() {
		return f
	}
	return nil
}
