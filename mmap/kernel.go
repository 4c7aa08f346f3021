package mmap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
)

// PlaceKernel returns the window in which a running kernel has the image, which
// is its vmlinux. The mapping is one for which [Mapping.IsKernel] holds, and
// symbol looks up a link-time address in vmlinux.
//
// The kernel is not mapped from its file. Instead the mapping's name ends in a
// reference symbol, and its Offset is that symbol's runtime address (if 0, Start
// is). The difference from the symbol's link-time address moves all segments
// alike, which undoes KASLR, and also the move to low addresses by which ChromeOS's
// quipper hides it. Where both addresses were hidden from the recorder, the kernel
// is taken not to have moved.
//
// If the name has no symbol, as from Android's simpleperf, it is _text or else
// _stext. But _stext comes first if only that moves the kernel by a multiple of
// 2 MiB, as KASLR does. Nothing is checked against the code, which package profgen does.
//
// The window reaches from the first executable segment to the last, within m.
// The error wraps [ErrNoSymbol], or [ErrNotMapped] if the window would be empty.
func (img *Image) PlaceKernel(m Mapping, symbol func(name string) (vaddr uint64, ok bool)) (Window, error) {
	if !m.IsKernel() || m.Size == 0 || len(img.code) == 0 {
		return Window{}, fmt.Errorf("%w: %v is not a kernel's code", ErrNotMapped, m)
	}
	slide, err := kernelSlide(m, symbol)
	if err != nil {
		return Window{}, err
	}
	w := Window{First: maxAddr, bias: slide, valid: true}
	for _, s := range img.code {
		first := Addr(uint64(s.vaddr(s.first)) + slide)
		last := Addr(uint64(s.vaddr(s.last)) + slide)
		if first > last {
			first = 0 // The reference symbol was moved to 0, and has code below it.
		}
		first = max(first, m.Start)
		last = min(last, m.last())
		if first <= last {
			w.First, w.Last = min(w.First, first), max(w.Last, last)
		}
	}
	if w.First > w.Last {
		return Window{}, fmt.Errorf(
			"%w: %v holds none of this kernel's code; give the vmlinux that was running", ErrNotMapped, m)
	}
	return w, nil
}

// kernelSlide returns how far the kernel has moved from its link-time addresses.
func kernelSlide(m Mapping, symbol func(string) (uint64, bool)) (uint64, error) {
	names := []string{"_text", "_stext"}
	if name := strings.TrimPrefix(m.Path, kernelPrefix); name != "" {
		names = []string{name}
	}
	var slides []uint64
	for _, name := range names {
		if linked, ok := symbol(name); ok {
			slides = append(slides, referenceAddr(m, linked)-linked)
		}
	}
	if len(slides) == 0 {
		return 0, fmt.Errorf(
			"%w: the kernel is placed by %s, which the binary lacks; give a vmlinux with its symbol table",
			ErrNoSymbol, strings.Join(names, " or "))
	}
	aligned := slices.IndexFunc(slides, func(slide uint64) bool { return slide%arch.KernelAlign == 0 })
	return slides[max(aligned, 0)], nil
}

// referenceAddr returns the runtime address of the symbol that was linked at linked.
func referenceAddr(m Mapping, linked uint64) uint64 {
	// No real kernel moves anywhere near as far as this.
	lowest := linked / 2
	switch {
	case uint64(m.Offset) > lowest:
		return uint64(m.Offset)
	case uint64(m.Start) > lowest:
		return uint64(m.Start)
	case uint64(m.last()) <= lowest: // All addresses were rewritten, those of the samples too.
		return cmp.Or(uint64(m.Offset), uint64(m.Start))
	}
	// Under kptr_restrict the kernel and its modules all seem to start at 0, and
	// so cut one another.
	return linked
}
