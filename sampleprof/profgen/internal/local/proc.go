package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pgokit/pgokit/internal/procmaps"
	"github.com/pgokit/pgokit/mmap"
)

// Mappings returns the executable mappings that a process has now. If they cannot be
// read there are none, and its samples are reported as having no mapping.
func (*Host) Mappings(pid mmap.PID) []mmap.Mapping {
	mappings, _ := procmaps.ReadCode(fmt.Sprintf("/proc/%d/maps", pid))
	return mappings
}

// IsGone reports whether a process has ended.
func (*Host) IsGone(pid mmap.PID) bool {
	_, err := os.Stat(fmt.Sprintf("/proc/%d", pid))
	return errors.Is(err, fs.ErrNotExist)
}
