// Package kmod tells where Linux puts the code of a module.
//
// The loader ignores the addresses in a module's file. It takes the sections of code in
// the order of their headers, and puts each at the next multiple of its alignment. They
// come first in the module's memory, both where that is one block and, from Linux 6.4
// on, where data has blocks of its own. /proc/modules, and so perf, has the address of
// that start. Sections whose names begin with ".init" go elsewhere and are soon freed,
// and so do those of ".exit" in a kernel that cannot unload modules.
//
// On x86-64 that is all. On AArch64 the loader also gives some sections other sizes and
// alignments, by things that the file does not tell:
//
//	what                       depends on
//	the size of .plt           whether calls may be far, which before 6.5 needed KASLR
//	that of ftrace's stubs     the version and configuration: there are one or two
//	the alignment of code,     whether a processor has erratum 843419 of the Cortex-A53,
//	and more room in .plt      which forbids ADRP in the last 8 bytes of a page
//
// So a module has several layouts there. GNU ld puts the first two sections after all
// code, and its layouts differ only after .text. LLD puts them first.
package kmod

import (
	"debug/elf"
	"math/bits"
	"slices"
	"strings"
)

// A Section is one of code, other than those for which [IsInit] holds.
type Section struct {
	Name        string
	Size, Align uint64
	// Vaddr is the address by which the section is known, wherever it is loaded.
	Vaddr uint64

	// FarCallees is the number of places in other sections to which it calls or jumps.
	FarCallees uint64

	erratumAlign uint64 // keeps its ADRP instructions off the end of a page
	veneers      uint64 // for those that no alignment can
}

// AddPageReference is told of each ADRP instruction of the section.
func (s *Section) AddPageReference(offset uint64) {
	const pageSize = 4096
	// The last 8 bytes of a page have all of the bits 3 to 11 set. An alignment
	// beyond the lowest of them that is clear in the offset keeps that one clear.
	lowestClear := bits.TrailingZeros64(^(offset | 7))
	if lowestClear >= bits.TrailingZeros64(pageSize) {
		s.veneers++
		return
	}
	s.erratumAlign = max(s.erratumAlign, 2<<lowestClear)
}

// IsInit reports whether a section is freed once its module has started.
func IsInit(name string) bool { return strings.HasPrefix(name, ".init") }

const (
	pltName        = ".plt"
	trampolineName = ".text.ftrace_trampoline"
)

// IsStubs reports whether a section is an empty one that the loader fills with code.
func IsStubs(machine elf.Machine, name string) bool {
	return machine == elf.EM_AARCH64 && (name == pltName || name == trampolineName)
}

// A loader is one way in which a kernel lays out modules.
type loader struct {
	machine     elf.Machine
	canUnload   bool
	farCalls    bool
	erratum     bool
	trampolines uint64
}

// Layouts returns the distinct ways in which a kernel may lay out the sections, the
// likeliest first. Each is a list of segments, whose offsets count from the module's start.
func Layouts(machine elf.Machine, sections []Section, canUnload bool) [][]elf.ProgHeader {
	if machine != elf.EM_AARCH64 {
		return [][]elf.ProgHeader{loader{machine: machine, canUnload: canUnload}.layOut(sections)}
	}
	var layouts [][]elf.ProgHeader
	for _, farCalls := range []bool{true, false} {
		for _, erratum := range []bool{false, true} {
			for _, trampolines := range []uint64{1, 2} {
				layout := loader{machine, canUnload, farCalls, erratum, trampolines}.layOut(sections)
				isKnown := func(known []elf.ProgHeader) bool { return slices.Equal(known, layout) }
				if !slices.ContainsFunc(layouts, isKnown) {
					layouts = append(layouts, layout)
				}
			}
		}
	}
	return layouts
}

// The sizes of AArch64's stubs, from Linux 5.0 on.
const (
	stubSize  = 12
	stubAlign = 4
	pltAlign  = 64
)

func (l loader) layOut(sections []Section) []elf.ProgHeader {
	var segments []elf.ProgHeader
	var end uint64
	pltSize := (l.pltEntries(sections) + 1) * stubSize
	for _, s := range sections {
		isStubs := IsStubs(l.machine, s.Name)
		switch {
		case !l.isKept(s):
			continue
		case isStubs && s.Name == pltName:
			s.Size = pltSize
			s.Align = pltAlign
		case isStubs:
			s.Size = l.trampolines * stubSize
			s.Align = stubAlign
		case l.erratum:
			s.Align = max(s.Align, s.erratumAlign)
		}
		start := AlignUp(end, s.Align)
		end = start + s.Size
		if !isStubs && s.Size > 0 {
			segments = appendSegment(segments, Segment(start, s.Vaddr, s.Size))
		}
	}
	return segments
}

func (l loader) isKept(s Section) bool { return l.canUnload || !strings.HasPrefix(s.Name, ".exit") }

// pltEntries returns the number of stubs for which the loader makes room.
func (l loader) pltEntries(sections []Section) uint64 {
	const stubsPerPage = 4096 / stubSize
	var total uint64
	for _, s := range sections {
		if !l.isKept(s) {
			continue
		}
		var stubs uint64
		if l.farCalls {
			stubs = s.FarCallees
		}
		if l.erratum {
			// Stubs have an ADRP too, so one in each page may have to be left unused.
			stubs += s.veneers
			stubs += (stubs + stubsPerPage - 1) / stubsPerPage
		}
		total += stubs
	}
	return total
}

// AlignUp returns the first multiple of align, a power of two or 0, that is not below n.
func AlignUp(n, align uint64) uint64 {
	mask := max(align, 1) - 1
	return (n + mask) &^ mask
}

// Segment returns the header of size bytes of code, at an offset from a module's start.
func Segment(offset, vaddr, size uint64) elf.ProgHeader {
	return elf.ProgHeader{
		Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X,
		Off: offset, Vaddr: vaddr, Paddr: vaddr, Filesz: size, Memsz: size, Align: 1,
	}
}

func shiftOf(p elf.ProgHeader) uint64 { return p.Vaddr - p.Off }

// appendSegment extends the last segment instead, if the new one is shifted alike.
func appendSegment(segments []elf.ProgHeader, next elf.ProgHeader) []elf.ProgHeader {
	n := len(segments)
	if n == 0 || shiftOf(segments[n-1]) != shiftOf(next) {
		return append(segments, next)
	}
	last := segments[n-1]
	segments[n-1] = Segment(last.Off, last.Vaddr, next.Off+next.Filesz-last.Off)
	return segments
}

// Common returns the code that is at the same place in all layouts.
func Common(layouts [][]elf.ProgHeader) []elf.ProgHeader {
	common := layouts[0]
	for _, layout := range layouts[1:] {
		common = intersect(common, layout)
	}
	return common
}

// intersect takes two lists of segments that are in the order of their offsets.
func intersect(a, b []elf.ProgHeader) (both []elf.ProgHeader) {
	for len(a) > 0 && len(b) > 0 {
		endA, endB := a[0].Off+a[0].Filesz, b[0].Off+b[0].Filesz
		start, end := max(a[0].Off, b[0].Off), min(endA, endB)
		if start < end && shiftOf(a[0]) == shiftOf(b[0]) {
			both = append(both, Segment(start, start+shiftOf(a[0]), end-start))
		}
		if endA < endB {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
