package profgen

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// A dirIndex has the programs of a [Dir], or its kernel modules. It does not change once
// it is made, and the zero value has none.
type dirIndex struct {
	// Each list has the paths of files in the order of the walk, and then symbolic links.
	byID      map[mmap.BuildID][]*dirEntry // under idKey
	byName    map[string][]*dirEntry       // under nameKey
	byFile    map[*dirFile][]*dirEntry
	withoutID []*dirEntry

	// refused says, under nameKey, why the first file that is named like a module is none.
	refused map[string]error
}

func newDirIndex(entries []*dirEntry) dirIndex {
	x := dirIndex{
		byID:    make(map[mmap.BuildID][]*dirEntry),
		byName:  make(map[string][]*dirEntry),
		byFile:  make(map[*dirFile][]*dirEntry),
		refused: make(map[string]error),
	}
	for _, e := range slices.SortedStableFunc(slices.Values(entries), linksLast) {
		switch {
		case e.file == nil:
		case e.file.isBinary:
			x.add(e)
		case e.file.refusal != nil:
			key := nameKey(mmap.Mapping{Path: modulePathOf(e.path)})
			x.refused[key] = cmp.Or(x.refused[key], e.file.refusal)
		}
	}
	return x
}

func (x *dirIndex) add(e *dirEntry) {
	x.byFile[e.file] = append(x.byFile[e.file], e)
	if key := idKey(e.file.id); key != "" {
		x.byID[key] = append(x.byID[key], e)
	} else {
		x.withoutID = append(x.withoutID, e)
	}
	for _, name := range e.names() {
		key := nameKey(mmap.Mapping{Path: filepath.ToSlash(name)})
		x.byName[key] = append(x.byName[key], e)
	}
}

// names returns the paths by whose last elements a recording may know the binary.
func (e *dirEntry) names() []string {
	if namesModule(e.file.module) {
		return []string{e.file.module}
	}
	return namesOf(e.path)
}

func namesOf(path string) []string {
	if filepath.Base(path) == "elf" {
		// perf's cache keeps a binary as NAME/ID/elf.
		return []string{path, filepath.Dir(filepath.Dir(path))}
	}
	return []string{path}
}

// idKey is the same for ids that match. Perf cuts or pads them to 20 bytes.
func idKey(id mmap.BuildID) mmap.BuildID {
	const recordedSize = 20
	return mmap.BuildID(strings.TrimRight(string(id[:min(len(id), recordedSize)]), "\x00"))
}

// nameKey is the same for a mapping and a file whose names match.
func nameKey(m mmap.Mapping) string {
	const kernel = "vmlinux"
	if m.IsKernel() || strings.HasPrefix(m.BaseName(), kernel) {
		return kernel
	}
	if module, ok := m.ModuleName(); ok {
		return module + ".ko"
	}
	return m.BaseName()
}
