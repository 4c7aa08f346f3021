package match

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/fileid"
)

// This file tells apart the files that have had one path in turn, as when a program
// is deployed or rebuilt during its recording.

// deletedMark is what the kernel adds to the path of a file that no longer has it.
const deletedMark = " (deleted)"

func livePath(path string) string { return strings.TrimSuffix(path, deletedMark) }

// A pathHistory has the files whose code was mapped under each path.
type pathHistory struct {
	files    map[string]map[mmap.Inode]sighting // by livePath
	mappings int                                // so far
}

// A sighting is the last that a recording shows of a file.
type sighting struct {
	// turn is the place of its last mapping among all, or 0 if it was only mapped
	// before the recording began.
	turn    int
	deleted bool
}

// follows reports whether s is of a file that had the path after the other did.
// Files that were all deleted, such as temporary copies of a library, are in no order.
func (s sighting) follows(other sighting) bool {
	return !s.deleted && (other.deleted || s.turn > other.turn)
}

// rank is higher for a file that had the path later.
func (s sighting) rank() int {
	if s.deleted {
		return -1
	}
	return s.turn
}

func (h *pathHistory) add(m mmap.Mapping, wasThere bool) {
	if m.Inode.IsZero() || m.Perm&mmap.Exec == 0 || m.IsAnonymous() {
		return
	}
	path := livePath(m.Path)
	if h.files[path] == nil {
		h.files[path] = make(map[mmap.Inode]sighting)
	}
	seen := h.files[path][m.Inode]
	seen.deleted = path != m.Path
	if !wasThere {
		h.mappings++
		seen.turn = h.mappings
	}
	h.files[path][m.Inode] = seen
}

// keep takes from an earlier history a mapping's file, and the last to have had its path.
func (h *pathHistory) keep(earlier *pathHistory, m mmap.Mapping) {
	h.mappings = earlier.mappings
	path := livePath(m.Path)
	files := earlier.files[path]
	own, wasSeen := files[m.Inode]
	if !wasSeen {
		return
	}
	if h.files[path] == nil {
		last := slices.MaxFunc(slices.Collect(maps.Keys(files)), func(a, b mmap.Inode) int {
			return cmp.Or(cmp.Compare(files[a].rank(), files[b].rank()), compareInodes(a, b))
		})
		h.files[path] = map[mmap.Inode]sighting{last: files[last]}
	}
	h.files[path][m.Inode] = own
}

// hasSeveralFiles reports whether the path may have led to several files, in turn
// or in different containers.
func (h *pathHistory) hasSeveralFiles(path string) bool { return len(h.files[path]) > 1 }

// replaces reports whether a is another file than b, and had the path later.
func (h *pathHistory) replaces(path string, a, b mmap.Inode) bool {
	return a.Differs(b) && h.files[path][a].follows(h.files[path][b])
}

func (h *pathHistory) wasReplaced(path string, inode mmap.Inode) bool {
	for other := range h.files[path] {
		if h.replaces(path, other, inode) {
			return true
		}
	}
	return false
}

// keepOneFile leaves confirmed only one of the files that had a path in turn. Two
// builds can differ in nothing that the samples show, so a good fit clears neither.
func (j Judge) keepOneFile(path string, cases []*Case) {
	confirmed := slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool {
		return c.Status != Confirmed || c.Ground == ByCaller
	})
	if j.AllowMismatch || len(confirmed) == 0 || !j.paths.hasSeveralFiles(path) {
		return
	}
	// The path's build id names its last file, even if that has no samples.
	hasID := slices.ContainsFunc(cases, func(c *Case) bool { return j.hasOwnID(c.Candidate) })
	lastIsMismatched := slices.ContainsFunc(cases, func(c *Case) bool {
		return c.Status == Mismatched && !j.paths.wasReplaced(path, c.inode)
	})
	best := slices.MinFunc(confirmed, func(a, b *Case) int { return j.compareFiles(path, a, b) })
	for _, c := range confirmed {
		isOther := j.paths.replaces(path, best.inode, c.inode) || j.paths.replaces(path, c.inode, best.inode)
		if hasID && !lastIsMismatched {
			isOther = j.paths.wasReplaced(path, c.inode)
		}
		if isOther {
			c.Judgement = Judgement{
				Status: Replaced,
				Why:    fmt.Sprintf("%s was replaced during or before %s", path, j.Recording),
			}
		}
	}
}

// compareFiles puts the file first whose samples fit well, and then the later one.
func (j Judge) compareFiles(path string, a, b *Case) int {
	misfit := func(c *Case) float64 {
		if found := c.main(); found.exceeds(noteTolerance) {
			return found.falseShare()
		}
		return 0
	}
	turn := func(c *Case) int { return j.paths.files[path][c.inode].rank() }
	return cmp.Or(cmp.Compare(misfit(a), misfit(b)), cmp.Compare(turn(b), turn(a)))
}

func compareInodes(a, b mmap.Inode) int {
	return cmp.Or(
		cmp.Compare(a.Major, b.Major),
		cmp.Compare(a.Minor, b.Minor),
		cmp.Compare(a.Number, b.Number),
		cmp.Compare(a.Generation, b.Generation),
	)
}

// doubtsOnFile returns a note if a file that was confirmed may be an earlier one of its path.
func (j Judge) doubtsOnFile(c *Case) []string {
	const advice = "; perf record --buildid-mmap would tell"
	path := livePath(c.File.Path)
	switch {
	case c.Ground == ByName && j.hasOtherID(c.Candidate):
		return []string{"the file that " + path + " replaced has no build id, and was taken for the binary " +
			"only because its samples fit" + advice}
	case c.Ground == ByName && path != c.File.Path:
		return []string{path + " had been deleted or replaced, so it may be an older build " +
			"whose samples also fit" + advice}
	case j.hasOwnID(c.Candidate) && c.Binary.tookPlaceOf(path, c.inode):
		return []string{path + " is no longer the file that was recorded; if it was replaced during the recording, " +
			"the samples may be of the build before" + advice}
	}
	return nil
}

// tookPlaceOf reports whether the binary is now at a recorded file's path, and is another file.
func (b *Binary) tookPlaceOf(path string, recorded mmap.Inode) bool {
	own, err := filepath.Abs(b.File.RealName())
	if err != nil || own != path {
		return false
	}
	info, err := os.Stat(own)
	return err == nil && fileid.Inode(info).Differs(recorded)
}
