package mmap

import (
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"slices"
)

// An Image is the layout of an ELF binary: which bytes of its file are code,
// and at which link-time addresses. It is immutable, and so safe for concurrent
// use. The zero value has no code. Translation allocates nothing.
type Image struct {
	code      []segment // the executable segments by offset, cut so as not to overlap
	codeLasts []Offset  // the last offset of each of those
	loads     []segment // all segments by offset
}

// A segment is the bytes of a PT_LOAD that are in the file.
type segment struct {
	first, last Offset
	shift       uint64 // vaddr - offset
}

func (s segment) vaddr(offset Offset) Vaddr { return Vaddr(uint64(offset) + s.shift) }

// NewImage returns the image with the given program headers, of which only the
// PT_LOAD entries count. The error wraps [ErrNoCode] if none of them is
// executable and has bytes in the file, and [ErrMalformed] if one runs past the
// highest offset or address.
func NewImage(progs []elf.ProgHeader) (*Image, error) {
	img := new(Image)
	var code []segment
	for i, p := range progs {
		if p.Type != elf.PT_LOAD || p.Filesz == 0 {
			continue
		}
		if p.Filesz-1 > math.MaxUint64-max(p.Off, p.Vaddr) {
			return nil, fmt.Errorf(
				"%w: program header %d: %#x bytes at offset %#x and address %#x do not fit in 64 bits",
				ErrMalformed, i, p.Filesz, p.Off, p.Vaddr)
		}
		s := segment{first: Offset(p.Off), last: Offset(p.Off + p.Filesz - 1), shift: p.Vaddr - p.Off}
		img.loads = append(img.loads, s)
		if p.Flags&elf.PF_X != 0 {
			code = append(code, s)
		}
	}
	if len(code) == 0 {
		return nil, fmt.Errorf(
			"%w: give the linked executable or shared library, not an object or debug file", ErrNoCode)
	}
	byOffset := func(a, b segment) int { return cmp.Compare(a.first, b.first) }
	slices.SortStableFunc(img.loads, byOffset)
	slices.SortStableFunc(code, byOffset)
	img.code = code[:1]
	for _, s := range code[1:] {
		if taken := img.code[len(img.code)-1].last; s.last > taken {
			s.first = max(s.first, taken+1)
			img.code = append(img.code, s)
		}
	}
	for _, s := range img.code {
		img.codeLasts = append(img.codeLasts, s.last)
	}
	return img, nil
}

// NewImageFromELF is [NewImage] for the program headers of f, which it does not keep.
func NewImageFromELF(f *elf.File) (*Image, error) {
	progs := make([]elf.ProgHeader, len(f.Progs))
	for i, p := range f.Progs {
		progs[i] = p.ProgHeader
	}
	return NewImage(progs)
}

// codeFrom returns the executable segments that do not end before offset.
func (img *Image) codeFrom(offset Offset) []segment {
	i, _ := slices.BinarySearch(img.codeLasts, offset)
	return img.code[i:]
}

// Vaddr returns the link-time address of the byte at offset, if an executable
// segment holds it. Of several, the one that begins first in the file counts.
func (img *Image) Vaddr(offset Offset) (Vaddr, bool) {
	if code := img.codeFrom(offset); len(code) > 0 && code[0].first <= offset {
		return code[0].vaddr(offset), true
	}
	return 0, false
}

// Offset is the inverse of [Image.Vaddr].
func (img *Image) Offset(vaddr Vaddr) (Offset, bool) {
	for _, s := range img.code {
		if offset := Offset(uint64(vaddr) - s.shift); s.first <= offset && offset <= s.last {
			return offset, true
		}
	}
	return 0, false
}

// Translate returns the link-time address of addr, given a mapping of the
// image's file. It is false unless addr lies in m, and at an offset that an
// executable segment holds.
//
// A mapping without [Exec] translates too, since a loader maps a whole library
// before it makes the text executable, unless it is plainly data: it is
// writable, or begins with a segment that is loaded at another base than the
// code. The kernel's mapping never translates: see [Image.PlaceKernel].
func (img *Image) Translate(m Mapping, addr Addr) (Vaddr, bool) {
	w, _ := img.Window(m, addr)
	return w.Vaddr(addr)
}

// Addr is the inverse of [Image.Translate]: where m has the code at vaddr.
func (img *Image) Addr(m Mapping, vaddr Vaddr) (Addr, bool) {
	if offset, ok := img.Offset(vaddr); ok {
		w, _ := img.Window(m, m.Base()+Addr(offset))
		return w.Addr(vaddr)
	}
	return 0, false
}

// Window returns the stretch around addr that lies both in m and in one
// executable segment, and so translates by one constant. It is false, and the
// window empty, where [Image.Translate] is false.
func (img *Image) Window(m Mapping, addr Addr) (Window, bool) {
	if code := img.codeFrom(m.OffsetOf(addr)); len(code) > 0 {
		if w := img.window(&m, code[0]); w.contains(addr) {
			return w, true
		}
	}
	return Window{}, false
}

// window returns the part of m that maps the executable segment s.
func (img *Image) window(m *Mapping, s segment) Window {
	if m.Size == 0 || s.last < m.Offset || m.IsKernel() {
		return Window{}
	}
	// These count from the mapping's start, where nothing can wrap.
	first := Addr(max(s.first, m.Offset) - m.Offset)
	last := min(Addr(s.last-m.Offset), m.last()-m.Start)
	if first > last || img.isData(m, s) {
		return Window{}
	}
	return Window{First: m.Start + first, Last: m.Start + last, bias: uint64(m.Base()) - s.shift, valid: true}
}

// isData reports whether m holds bytes of the executable segment code only by
// the way, as when another segment shares a page of the file with it.
func (img *Image) isData(m *Mapping, code segment) bool {
	if m.Perm&Exec != 0 {
		return false
	}
	leading := slices.IndexFunc(img.loads, func(s segment) bool { return s.last >= m.Offset })
	return m.Perm&Write != 0 || img.loads[leading].shift != code.shift
}
