package perf

import (
	"slices"
	"strings"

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
	// Only the kernel has several spellings, and few.
	const maxSpellings = 8
	if paths := t.waiting[name]; t.waiting != nil && m.BuildID == "" && len(paths) < maxSpellings && !slices.Contains(paths, m.Path) {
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

func toBuildID(b []byte) mmap.BuildID {
	if id := mmap.BuildID(b); !id.IsZero() {
		return id
	}
	return ""
}

// addBuildID takes in an entry of the table, which has the form of a record.
func (d *dataReader) addBuildID(rec *rawRecord) error {
	c := cursor{data: rec.body, order: d.order}
	c.u32() // the machine
	field := c.bytes(buildIDSize + 4)
	if c.short {
		return rec.tooShort()
	}
	size := byte(buildIDSize) // before perf 5.10, a shorter id was padded
	if rec.misc&miscBuildIDSize != 0 {
		size = min(field[buildIDSize], size)
	}
	id, path := toBuildID(field[:size]), cString(c.data)
	if id == "" || rec.guest() {
		return nil
	}
	name := tableName(path, rec.mode() == modeKernel || strings.HasPrefix(path, kernelName))
	for _, path := range d.ids.add(name, id) {
		d.pushSideBand(&FileID{Path: path, BuildID: id}, 0, false)
	}
	return nil
}

// parseBuildIDs takes in the table of a file's header, which is at offset.
func (d *dataReader) parseBuildIDs(table []byte, offset int64) error {
	for len(table) >= recordHeaderSize {
		size := int(d.order.u16(table[6:]))
		if size < recordHeaderSize || size > len(table) {
			return errorAt(offset, ErrMalformed, "an entry of the build-id table claims %d of its remaining %d bytes", size, len(table))
		}
		rec := rawRecord{kind: recordBuildID, misc: d.order.u16(table[4:]), body: table[recordHeaderSize:size], offset: offset}
		if err := d.addBuildID(&rec); err != nil {
			return err
		}
		table, offset = table[size:], offset+int64(size)
	}
	return nil
}
