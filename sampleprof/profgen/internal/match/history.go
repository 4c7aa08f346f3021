package match

import "github.com/pgokit/pgokit/mmap"

// A History is what a whole recording has shown about its files. It never changes.
type History struct {
	userMappings, kernelMappings bool             // whether there were any
	named                        map[*Binary]bool // whether a mapping had its id or name
	ran                          map[*Binary]bool // whether a process had its name
	lateIDs                      map[string]mmap.BuildID
	paths                        pathHistory
	placeErrs                    map[*Binary]error
}

func newHistory() History {
	return History{
		named:   make(map[*Binary]bool),
		ran:     make(map[*Binary]bool),
		lateIDs: make(map[string]mmap.BuildID),
		paths:   pathHistory{files: make(map[string]map[mmap.Inode]sighting)},
	}
}

// HasMappingsFor reports whether the recording has mappings of the kind that could
// be the binary's.
func (h *History) HasMappingsFor(b *Binary) bool {
	return h.userMappings || b.Kernel && h.kernelMappings
}

// WithLateID returns a recorded file with the build id that came later, if it had
// none at first.
func (h *History) WithLateID(file mmap.File) mmap.File {
	if id, late := h.lateIDs[file.Path]; late && file.BuildID.IsZero() {
		file.BuildID = id
	}
	return file
}

// HasLateID reports whether a file got the binary's build id after it was mapped.
func (h *History) HasLateID(path string, b *Binary) bool { return h.lateIDs[path].Matches(b.ID) }

// PlacementErr returns why a kernel's code could not be found in its mapping, or nil.
func (h *History) PlacementErr(b *Binary) error { return h.placeErrs[b] }
