package match

import (
	"cmp"
	"math"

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

	// Mapped is the File of the windows that have this candidate. It differs from
	// the one above if the code was moved out of that.
	Mapped *mmap.File

	inode mmap.Inode
	// awaitsID says that it rests on a build id that is yet to come.
	awaitsID bool
	// mayHaveOtherID says that its path has another build's id, or may yet get one.
	mayHaveOtherID bool
	moved          movedText
	anchor         anchor // of a kernel or a module
}

// NeedsDetail reports whether the candidate's [Evidence] must have its [Detail].
func (c *Candidate) NeedsDetail() bool {
	mayBeEarlierFile := c.Ground == ByName && !c.inode.IsZero()
	return c.anchor != anchor{} || c.moved == wholeText || mayBeEarlierFile && c.mayHaveOtherID
}

// SharesSamples reports whether the addresses of two candidates are counted
// together when one sample has both. They are if they are of one binary. But
// those of a long shot are kept apart, as are those of a kernel's rival placements.
func (c *Candidate) SharesSamples(other *Candidate) bool {
	if c == other {
		return true
	}
	if other == nil || c.isLongShot() || other.isLongShot() {
		return false
	}
	return c.Binary == other.Binary && c.anchor == other.anchor
}

// isGuess reports whether the candidate has neither the binary's name nor, so far, its id.
func (c *Candidate) isGuess() bool { return c.Ground == ByPlace || c.awaitsID }

// isLongShot reports whether the candidate is of a kind that is nearly always wrong.
func (c *Candidate) isLongShot() bool { return c.awaitsID || c.moved == wholeText }

// CompareCandidates puts those of one binary in a fixed order.
func CompareCandidates(a, b *Candidate) int {
	return cmp.Or(
		CompareFiles(a.File, b.File),
		cmp.Compare(a.Ground, b.Ground),
		compareInodes(a.inode, b.inode),
		CompareFiles(*a.Mapped, *b.Mapped),
		cmp.Compare(a.moved, b.moved),
		cmp.Compare(a.anchor.symbol, b.anchor.symbol),
		cmp.Compare(a.anchor.credit, b.anchor.credit),
		cmp.Compare(a.anchor.layout, b.anchor.layout),
	)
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
	// Rival, if set, is another reading of the same addresses.
	Rival *Window
}

// wholeWindow returns the window of a whole mapping, with no candidate.
func wholeWindow(m mmap.Mapping, file *mmap.File) Window {
	return Window{First: uint64(m.Start), Span: uint64(m.End() - 1 - m.Start), File: file}
}

// narrow cuts a window that holds addr to the stretch from first to last, or if addr
// is not in that, to addr's side of it.
func (w *Window) narrow(addr, first, last uint64) {
	switch {
	case addr < first:
		first, last = 0, first-1
	case addr > last:
		first, last = last+1, math.MaxUint64
	}
	last = min(last, w.First+w.Span)
	w.First = max(first, w.First)
	w.Span = last - w.First
}

// Holds reports whether addr lies in the window.
func (w *Window) Holds(addr uint64) bool { return addr-w.First <= w.Span }
