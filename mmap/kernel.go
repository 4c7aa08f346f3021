package mmap

import (
	"fmt"
	"strings"
)

// PlaceKernel returns the window in which a running kernel has the image, which
// is its vmlinux. The mapping is one for which [Mapping.IsKernel] holds, and
// symbol looks up a link-time address in vmlinux.
//
// The kernel is not mapped from its file. Instead the mapping's name ends in a
// reference symbol (if not, it is _text or else _stext), and its Offset is that
// symbol's runtime address (if 0, Start is). The difference from the symbol's
// link-time address moves all segments alike, which undoes KASLR. Where both
// addresses were hidden from the recorder, the kernel is taken not to have moved.
//
// The window reaches from the first executable segment to the last, within m.
// The error wraps [ErrNoSymbol], or [ErrNotMapped] if the window would be empty.
func (img *Image) PlaceKernel(m Mapping, symbol func(name string) (vaddr uint64, ok bool)) (Window, error) {
	if !m.IsKernel() || m.Size == 0 || len(img.code) == 0 {
		return Window{}, fmt.Errorf("%w: %v is not a kernel's code", ErrNotMapped, m)
	}
	linked, err := referenceSymbol(m, symbol)
	if err != nil {
		return Window{}, err
	}
	slide := referenceAddr(m, linked) - linked
	w := Window{First: maxAddr, bias: slide, valid: true}
	for _, s := range img.code {
		first := max(m.Start, Addr(uint64(s.vaddr(s.first))+slide))
		last := min(m.last(), Addr(uint64(s.vaddr(s.last))+slide))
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

func referenceSymbol(m Mapping, symbol func(string) (uint64, bool)) (uint64, error) {
	names := []string{"_text", "_stext"}
	if name := strings.TrimPrefix(m.Path, kernelPrefix); name != "" {
		names = []string{name}
	}
	for _, name := range names {
		if vaddr, ok := symbol(name); ok {
			return vaddr, nil
		}
	}
	return 0, fmt.Errorf(
		"%w: the kernel is placed by %s, which the binary lacks; give a vmlinux with its symbol table",
		ErrNoSymbol, strings.Join(names, " or "))
}

// referenceAddr returns the runtime address of the symbol that was linked at linked.
func referenceAddr(m Mapping, linked uint64) uint64 {
	// Under kptr_restrict the kernel and its modules all seem to start at 0, and
	// so cut one another. No real kernel moves anywhere near that far.
	for _, addr := range []uint64{uint64(m.Offset), uint64(m.Start)} {
		if addr > linked/2 {
			return addr
		}
	}
	return linked
}
