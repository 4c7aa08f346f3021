package match

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// This file finds code that a program has copied into other memory at the same
// addresses, to have it on huge pages. Where a recording shows the file's mapping
// and then the anonymous one, an [mmap.Space] has already joined them. But a
// recorder that attaches later sees only what is left of the file's.

// A movedText says how much of a binary's code was moved.
type movedText uint8

const (
	notMoved   movedText = iota
	partOfText           // the rest is still mapped from the file, and tells where it all lies
	wholeText            // only its place or its size tells whose it may be
)

func isPlainMemory(m mmap.Mapping) bool {
	return m.IsAnonymous() || strings.HasPrefix(m.Path, "/memfd:")
}

// mayHoldMovedText reports whether m is executable memory with no lasting file behind
// it. A temporary file on hugetlbfs is deleted at once.
func mayHoldMovedText(m mmap.Mapping) bool {
	return m.Perm&mmap.Exec != 0 && (isPlainMemory(m) || strings.HasSuffix(m.Path, deletedMark))
}

// A move is a guess of whose code a mapping holds, and of how far that lies from
// its link-time addresses.
type move struct {
	candidate Candidate
	bias      uint64
}

// movedWindow returns the window around addr if the mapping has moved code there.
// Otherwise it returns plain, the mapping's ordinary window, cut to where that holds.
func (m *Matcher) movedWindow(space mmap.Space, mapping mmap.Mapping, addr mmap.Addr, plain Window) Window {
	m.mu.Lock()
	defer m.mu.Unlock()
	moves := m.partMoves(space, mapping)
	if isPlainMemory(mapping) {
		moves = append(moves, m.wholeMoves(space, mapping)...)
	}
	whole := wholeWindow(mapping, plain.File)
	for _, move := range moves {
		b := move.candidate.Binary
		if !mapping.BuildID.IsZero() && !mapping.BuildID.Matches(b.ID) {
			continue
		}
		for _, prog := range b.code {
			first := prog.Vaddr + move.bias
			last := first + prog.Filesz - 1
			if first <= uint64(addr) && uint64(addr) <= last {
				whole.narrow(uint64(addr), first, last)
				whole.Candidate = m.intern(move.candidate)
				whole.Delta = -move.bias
				return whole
			}
			whole.narrow(uint64(addr), first, last)
			plain.narrow(uint64(addr), first, last)
		}
	}
	return plain
}

// partMoves returns a move for the binary on each side of a mapping, if there is one.
func (m *Matcher) partMoves(space mmap.Space, mapping mmap.Mapping) []move {
	var moves []move
	for _, next := range []func(mmap.Space, mmap.Mapping) (mmap.Mapping, bool){mappingBelow, mappingAbove} {
		if p, ok := m.nearestFile(space, mapping, next); ok {
			if bias, ok := p.candidate.Binary.biasOf(p.mapping); ok {
				moved := *p.candidate
				moved.moved = partOfText
				moved.Mapped = m.file(mapping)
				moves = append(moves, move{moved, bias})
			}
		}
	}
	return moves
}

// maxSteps bounds the search for a mapping's neighbours, since a JIT may have thousands.
const maxSteps = 64

// nearestFile returns the nearest executable mapping of a file in one direction, if it is a binary's.
func (m *Matcher) nearestFile(
	space mmap.Space, from mmap.Mapping, next func(mmap.Space, mmap.Mapping) (mmap.Mapping, bool),
) (placement, bool) {
	for range maxSteps {
		var ok bool
		from, ok = next(space, from)
		if !ok {
			break
		}
		if from.Perm&mmap.Exec == 0 || from.IsAnonymous() {
			continue
		}
		for _, p := range m.placements(from) {
			if !p.candidate.isGuess() || !mayHoldMovedText(from) {
				return p, true
			}
		}
		if !mayHoldMovedText(from) {
			break
		}
	}
	return placement{}, false
}

func mappingBelow(space mmap.Space, m mmap.Mapping) (mmap.Mapping, bool) {
	start := m.Start
	if first, last := space.Gap(start - 1); first <= last {
		start = first
	}
	below, ok := space.Find(start - 1)
	return below, ok && below.Start < m.Start
}

func mappingAbove(space mmap.Space, m mmap.Mapping) (mmap.Mapping, bool) {
	end := m.End()
	if first, last := space.Gap(end); first <= last {
		end = last + 1
	}
	above, ok := space.Find(end)
	return above, ok && above.Start > m.Start
}

// biasOf returns how far an executable mapping has the binary from its link-time addresses.
func (b *Binary) biasOf(m mmap.Mapping) (uint64, bool) {
	for _, prog := range b.code {
		addr := m.Base() + mmap.Addr(max(prog.Off, uint64(m.Offset)))
		if vaddr, ok := b.image.Translate(m, addr); ok {
			return uint64(addr) - uint64(vaddr), true
		}
	}
	return 0, false
}

// pageSizes are those of which memory for moved code is made.
var pageSizes = [...]uint64{4 << 10, 16 << 10, 64 << 10, 2 << 20}

// wholeMoves returns a move for each given binary whose code fills just the pages of the
// mapping, or of the mapping and those that adjoin it.
func (m *Matcher) wholeMoves(space mmap.Space, mapping mmap.Mapping) []move {
	var moves []move
	for _, region := range slices.Compact([]mmap.Mapping{mapping, withAdjoining(space, mapping)}) {
		for _, b := range m.catalog.given {
			guess := Candidate{Binary: b, File: fileOf(region), Ground: ByPlace, moved: wholeText}
			guess.Mapped = m.file(region)
			for _, bias := range b.biasesToFill(region) {
				moves = append(moves, move{guess, bias})
			}
		}
	}
	return moves
}

// withAdjoining returns the executable plain memory around m as one mapping, under the first name.
func withAdjoining(space mmap.Space, m mmap.Mapping) mmap.Mapping {
	joins := func(other mmap.Mapping) bool { return other.Perm&mmap.Exec != 0 && isPlainMemory(other) }
	for range maxSteps {
		if below, ok := space.Find(m.Start - 1); ok && below.Start < m.Start && joins(below) {
			below.Size += m.Size
			m = below
		} else if above, ok := space.Find(m.End()); ok && above.Start > m.Start && joins(above) {
			m.Size += above.Size
		} else {
			break
		}
	}
	return m
}

// biasesToFill returns how far the binary must lie from its link-time addresses to fill
// some memory: with a segment of code, or with that and all the segments before it.
func (b *Binary) biasesToFill(memory mmap.Mapping) []uint64 {
	if b.ByCaller || b.Module != nil {
		return nil
	}
	var biases []uint64
	for _, prog := range b.code {
		for _, first := range []uint64{prog.Vaddr, b.firstAddr()} {
			for _, page := range pageSizes {
				start := first &^ (page - 1)
				end := (prog.Vaddr + prog.Filesz + page - 1) &^ (page - 1)
				bias := uint64(memory.Start) - start
				canLieThere := bias == 0 || b.File.Type() != elf.ET_EXEC && bias%page == 0
				if end-start == memory.Size && canLieThere {
					biases = append(biases, bias)
				}
			}
		}
	}
	return biases
}

// firstAddr returns the address of the first segment of a binary that has code.
func (b *Binary) firstAddr() uint64 {
	progs := b.File.Progs()
	return progs[slices.IndexFunc(progs, func(prog elf.ProgHeader) bool { return prog.Type == elf.PT_LOAD })].Vaddr
}

// provesWholeText reports whether the samples in memory of the size of a binary's
// code show that it is that code, and not a JIT's.
func (h *History) provesWholeText(c *Case) bool {
	fits := c.branchesProve() || c.Sources.All == 0 && c.addressesFit()
	return c.provesCode() || fits && h.ran[c.Binary] && !h.named[c.Binary]
}

// isProgramOf reports whether a process of the given name may run the binary.
func (b *Binary) isProgramOf(process string) bool {
	const maxName = 15 // to which the kernel cuts a name
	return slices.ContainsFunc(b.identities, func(file mmap.File) bool {
		name := mmap.Mapping{Path: filepath.ToSlash(file.Path)}.BaseName()
		return process == name[:min(len(name), maxName)]
	})
}

func (c *Candidate) noteOnMovedText() string {
	evidence := "lies within the code of " + c.File.Path
	if c.moved == wholeText {
		evidence = "has the size of the binary's code, and its samples fit"
	}
	return fmt.Sprintf("%s was taken for code that was moved to huge pages, as it %s", c.Mapped.Path, evidence)
}
