// Package local opens the binaries that the processes of this machine have mapped.
//
// A path says little: the process may be in a container, and the file may have been
// replaced or deleted. So a file is opened as soon as its mapping is heard of, is held
// against the mapping's build id or inode, and stays open while a process maps it.
package local

import (
	"errors"
	"iter"
	"maps"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
)

// A Host is this machine. It is safe for concurrent use.
type Host struct {
	mu sync.Mutex
	// files are all that are open, and builds has the newest of each build.
	files  map[*file]bool
	builds map[mmap.BuildID]*file
	// byIdentity has them by the file on disk, and byRecord as Identify has named them.
	byIdentity map[identity]*file
	byRecord   map[mmap.File]lookUp

	period    int // from 1
	crowdedAt int
	closed    bool
}

// A lookUp is a file, or why it could not be opened.
type lookUp struct {
	file *file
	err  error
}

// leastCrowd is how many files are known before any is released between two drains.
const leastCrowd = 256

// NewHost returns a Host that has no file open.
func NewHost() *Host {
	return &Host{
		files:      make(map[*file]bool),
		builds:     make(map[mmap.BuildID]*file),
		byIdentity: make(map[identity]*file),
		byRecord:   make(map[mmap.File]lookUp),
		period:     1,
		crowdedAt:  leastCrowd,
	}
}

// Identify opens a mapping's file. If that is surely the one that was mapped, it returns
// the mapping with the file's build id in place of its inode.
func (h *Host) Identify(pid mmap.PID, m mmap.Mapping) mmap.Mapping {
	if pid < 0 || m.Perm&mmap.Exec == 0 || m.IsAnonymous() || !strings.HasPrefix(m.Path, "/") {
		return m
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return m
	}
	f, err := h.open(pid, m)
	isSure := !m.BuildID.IsZero() || !m.Inode.IsZero()
	if err == nil && isSure {
		m.BuildID = f.id
		m.Inode = mmap.Inode{}
	}
	h.byRecord[mmap.File{Path: m.Path, BuildID: m.BuildID}] = lookUp{f, err}
	return m
}

// Find returns the binary of a mapping that Identify has returned, or why there is none.
func (h *Host) Find(recorded mmap.File) (*elfload.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := h.byRecord[recorded]
	if found.file == nil {
		return nil, found.err
	}
	found.file.counted = h.period
	return found.file.File, nil
}

// IsCrowded reports whether so many files have been opened that Release is due.
func (h *Host) IsCrowded() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.size() >= h.crowdedAt
}

func (h *Host) size() int { return max(len(h.byRecord), len(h.byIdentity), len(h.files)) }

// EndPeriod says that the counts so far are being drained.
func (h *Host) EndPeriod() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.period++
}

// Release closes the files that are in none of the mappings, and had no samples in this
// period or the last.
func (h *Host) Release(live iter.Seq[mmap.Mapping]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	mapped := make(map[mmap.File]lookUp)
	inUse := make(map[*file]bool)
	for m := range live {
		recorded := mmap.File{Path: m.Path, BuildID: m.BuildID}
		if found, ok := h.byRecord[recorded]; ok {
			mapped[recorded] = found
			inUse[found.file] = true
		}
	}
	h.byRecord = mapped
	for f := range h.files {
		if !inUse[f] && f.counted < max(h.period-1, 1) {
			_ = f.close() // Nothing was written, so nothing can be lost.
			delete(h.files, f)
		}
	}
	maps.DeleteFunc(h.builds, func(_ mmap.BuildID, f *file) bool { return !h.files[f] })
	clear(h.byIdentity) // Copies of one build may come and go without end.
	h.crowdedAt = max(2*h.size(), leastCrowd)
}

// Close closes every file.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for f := range h.files {
		errs = append(errs, f.close())
	}
	clear(h.files)
	clear(h.builds)
	clear(h.byRecord)
	h.closed = true
	return errors.Join(errs...)
}
