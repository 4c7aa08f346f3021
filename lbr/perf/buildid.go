package perf

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/mmap"
)

// kernelName is perf's name for the kernel. Its mapping adds a symbol to it.
const kernelName = "[kernel.kallsyms]"

// buildIDs is a recording's table of build ids.
type buildIDs struct {
	// byName has "" for a file that is listed with different ids.
	byName map[string]mmap.BuildID
	// waiting holds, by name, the paths of mappings that were delivered with no
	// id. It is nil if no more ids can come.
	waiting map[string][]string
}

// tableName returns the name under which the table lists a mapping's file. The
// kernel goes by its own name or by the path of its image, in either place.
func tableName(path string, inKernel bool) string {
	isImage := strings.HasPrefix(path, "/") && !strings.Contains(path, ".ko") && strings.Contains(path, "vmlinu")
	if inKernel && (isImage || strings.HasPrefix(path, kernelName)) {
		return kernelName
	}
	return path
}

// complete gives a mapping that is about to be delivered the id of its file.
func (t *buildIDs) complete(r *Mmap) {
	m := &r.Mapping
	if m.BuildID != "" {
		return
	}
	name := tableName(m.Path, r.PID == mmap.KernelPID)
	m.BuildID = t.byName[name]
	if m.BuildID != "" || t.waiting == nil {
		return
	}
	// Only the kernel has several spellings, and few.
	const maxSpellings = 8
	if paths := t.waiting[name]; len(paths) < maxSpellings && !slices.Contains(paths, m.Path) {
		t.waiting[name] = append(paths, m.Path)
	}
}

// add enters an id, and returns the paths that were waiting for it.
func (t *buildIDs) add(name string, id mmap.BuildID) []string {
	if t.byName == nil {
		t.byName = make(map[string]mmap.BuildID)
	}
	if known, ok := t.byName[name]; ok && !known.Matches(id) {
		t.byName[name] = ""
		return nil
	}
	t.byName[name] = id
	paths := t.waiting[name]
	delete(t.waiting, name)
	return paths
}

// emptyIfZero drops the id of all zeros, which perf records for a file with none.
func emptyIfZero(id mmap.BuildID) mmap.BuildID {
	if id.IsZero() {
		return ""
	}
	return id
}

// addFileID takes in an entry of the recording's table.
func (d *dataReader) addFileID(entry datafile.FileID) {
	if entry.BuildID.IsZero() || entry.Misc.InGuest() {
		return
	}
	inKernel := entry.Misc.InKernel() || strings.HasPrefix(entry.Path, kernelName)
	waiting := d.ids.add(tableName(entry.Path, inKernel), entry.BuildID)
	for _, path := range waiting {
		d.pushSideBand(sideBand{record: &FileID{Path: path, BuildID: entry.BuildID}})
	}
}
