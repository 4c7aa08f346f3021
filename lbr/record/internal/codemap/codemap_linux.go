package codemap

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/mmap"
)

// A Map is a process's executable mappings at one moment. The zero Map has none.
type Map struct {
	regions []region // by address
	size    int
	readAt  time.Time
}

// A region is an executable mapping, with what shows whether it is still there.
type region struct {
	mmap.Mapping
	image image
	// link is the mapping's name in the directory map_files, or "". The name is there
	// only while a file is mapped at exactly these addresses. A build id makes it needless.
	link string
}

// anonymousLifetime is how long a mapping that cannot be checked is trusted.
const anonymousLifetime = time.Second

// Read reads the mappings of the process that has the given thread and memory.
func Read(tid int, memory io.ReaderAt) (Map, error) {
	dir := procfs.AnyThread(tid)
	space, err := mmap.ReadMapsFile(dir.Path("maps"), nil)
	if err != nil {
		return Map{}, err
	}
	all := slices.Collect(space.Mappings())
	m := Map{size: len(all), readAt: time.Now()}
	for i, mapping := range all {
		if mapping.Perm&mmap.Exec == 0 {
			continue
		}
		r := region{Mapping: mapping}
		if !mapping.IsAnonymous() {
			r.image = readImage(mappedFile{pieces: piecesAround(all, i), memory: memory})
			r.BuildID = r.image.buildID
		}
		if !mapping.IsAnonymous() && r.BuildID == "" {
			link := fmt.Sprintf("map_files/%x-%x", uint64(mapping.Start), uint64(mapping.End()))
			if _, err := os.Readlink(dir.Path(link)); err == nil {
				r.link = link
			}
		}
		m.regions = append(m.regions, r)
	}
	return m, nil
}

// Size returns the number of mappings of all kinds, which is what reading costs.
func (m *Map) Size() int { return m.size }

// Find returns the mapping that holds addr.
func (m *Map) Find(addr uint64) (mmap.Mapping, bool) {
	if r := m.find(addr); r != nil {
		return r.Mapping, true
	}
	return mmap.Mapping{}, false
}

func (m *Map) find(addr uint64) *region {
	i, found := slices.BinarySearchFunc(m.regions, addr, func(r region, addr uint64) int {
		if r.holds(addr) {
			return 0
		}
		return cmp.Compare(uint64(r.Start), addr)
	})
	if !found {
		return nil
	}
	return &m.regions[i]
}

func (r *region) holds(addr uint64) bool { return addr-uint64(r.Start) < r.Size }

// HasAny reports whether one of some files is mapped, or another build of the same name.
func (m *Map) HasAny(files []mmap.File) bool {
	for _, r := range m.regions {
		for _, file := range files {
			if file.Match(r.Mapping) != mmap.NoMatch {
				return true
			}
		}
	}
	return false
}

// Since returns the mappings that an older Map does not have.
func (m *Map) Since(older *Map) []mmap.Mapping {
	var added []mmap.Mapping
	for _, r := range m.regions {
		if old, _ := older.Find(uint64(r.Start)); old != r.Mapping {
			added = append(added, r.Mapping)
		}
	}
	return added
}

// A Check finds out whether a Map is still right about some addresses. It looks at
// each mapping once.
type Check struct {
	m       *Map
	tid     int
	memory  io.ReaderAt
	checked []*region
	stale   bool
}

// NewCheck begins a check through a thread of the process.
func (m *Map) NewCheck(tid int, memory io.ReaderAt) Check {
	return Check{m: m, tid: tid, memory: memory}
}

// Stale reports whether the Map was wrong about an address.
func (c *Check) Stale() bool { return c.stale }

// Code checks an address at which the process has code.
func (c *Check) Code(addr uint64) {
	if !c.isMapped(addr) {
		c.stale = true
	}
}

// Maybe checks an address that may be garbage, as one from a call stack may be.
func (c *Check) Maybe(addr uint64) { c.isMapped(addr) }

func (c *Check) isMapped(addr uint64) bool {
	for _, r := range c.checked {
		if r.holds(addr) {
			return true
		}
	}
	r := c.m.find(addr)
	if r == nil {
		return false
	}
	c.checked = append(c.checked, r)
	c.stale = c.stale || !c.isStillThere(r)
	return true
}

func (c *Check) isStillThere(r *region) bool {
	if r.link != "" {
		if _, err := os.Readlink(procfs.AnyThread(c.tid).Path(r.link)); err != nil {
			return false
		}
	}
	if len(r.image.mark) == 0 {
		return time.Since(c.m.readAt) < anonymousLifetime
	}
	now := make([]byte, len(r.image.mark))
	_, err := c.memory.ReadAt(now, int64(r.image.markAddr))
	return err == nil && bytes.Equal(now, r.image.mark)
}
