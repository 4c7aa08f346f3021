package match

import (
	"cmp"

	"github.com/pgokit/pgokit/mmap"
)

// A Ground is why a recorded file is taken for a binary. The package comment has
// a table of them. The values are those of profgen's type of this name.
type Ground uint8

// The grounds.
const (
	ByBuildID Ground = iota
	ByName
	ByCaller
	ByPlace
	ByLinkAddress
)

// A Candidate is a guess that a recorded file is one of our binaries. It is
// confirmed or rejected once the whole recording is read. A [Matcher] has one of
// each, so pointers compare.
type Candidate struct {
	Binary *Binary
	File   mmap.File
	Ground Ground

	// awaitsID says that it rests on a build id that is yet to come.
	awaitsID bool
}

// SharesSamples reports whether the addresses of two candidates are counted
// together when one sample has both. They are if they are of one binary. But
// nearly all candidates that await an id are wrong, so theirs are kept apart.
func (c *Candidate) SharesSamples(other *Candidate) bool {
	if c == other {
		return true
	}
	return other != nil && c.Binary == other.Binary && !c.awaitsID && !other.awaitsID
}

// CompareFiles orders recorded files by path, and then by build id.
func CompareFiles(a, b mmap.File) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.BuildID, b.BuildID))
}

func fileOf(m mmap.Mapping) mmap.File { return mmap.File{Path: m.Path, BuildID: m.BuildID} }

// A Window is a stretch of addresses that all translate alike. It is never empty.
type Window struct {
	First, Span uint64 // the last address is First+Span

	// File is nil if nothing is mapped. A Matcher has one pointer for each file.
	File *mmap.File
	// Candidate is nil if the code is no binary's.
	Candidate *Candidate
	// Delta leads from a runtime address to the binary's virtual address.
	Delta uint64
}

// Holds reports whether addr lies in the window.
func (w *Window) Holds(addr uint64) bool { return addr-w.First <= w.Span }
