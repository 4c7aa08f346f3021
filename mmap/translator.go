package mmap

import (
	"cmp"
	"fmt"
	"slices"
)

// A Translator converts between the addresses of one process, at one moment,
// and the link-time addresses of one binary. It is immutable, and so safe for
// concurrent use, and its methods allocate nothing. The zero value translates
// nothing.
type Translator struct {
	windows []Window // by address
	best    []Window // the same, in the order in which Addr prefers them
}

// Bind returns the translator for the mappings of space that [File.Match] gives
// to file, whose layout is image. It looks at every mapping: call it again only
// when the space is no longer equal to this one. Once any of the code is
// executable, the file's mappings at other bases that are not count as data.
//
// If none of the binary's code is mapped, the error wraps [ErrOtherBuild] where
// that is the reason, and otherwise [ErrNotMapped].
func Bind(space Space, file File, image *Image) (*Translator, error) {
	var otherBuild BuildID
	t, err := BindFunc(space, image, func(m Mapping) (Offset, bool) {
		match := file.Match(m)
		if match == OtherBuild {
			otherBuild = m.BuildID
		}
		return 0, match.OK()
	})
	switch {
	case err == nil:
		return t, nil
	case otherBuild != "":
		return nil, fmt.Errorf("%s: %w: the file has build id %v, the mapping %v",
			file.Path, ErrOtherBuild, file.BuildID, otherBuild)
	}
	return nil, fmt.Errorf("%s: %w", file.Path, err)
}

// BindFunc is [Bind] with the caller's own match, which reports whether a
// mapping is the binary's, and at what offset in the mapped file the binary
// begins: 0, unless it is stored in an archive such as an APK. The error wraps
// [ErrNotMapped].
func BindFunc(space Space, image *Image, match func(Mapping) (at Offset, ok bool)) (*Translator, error) {
	var windows []Window
	executable := map[uint64]bool{} // by bias
	for m := range space.Mappings() {
		at, ok := match(m)
		if ok {
			m, ok = m.Embedded(at)
		}
		if !ok {
			continue
		}
		for _, s := range image.codeFrom(m.Offset) {
			if w := image.window(&m, s); w.valid {
				windows = append(windows, w)
				if m.Perm&Exec != 0 {
					executable[w.bias] = true
				}
			}
		}
	}
	if len(windows) == 0 {
		return nil, fmt.Errorf("%w: no mapping of the process holds its code", ErrNotMapped)
	}
	if len(executable) > 0 {
		windows = slices.DeleteFunc(windows, func(w Window) bool { return !executable[w.bias] })
	}
	return newTranslator(windows), nil
}

// newTranslator takes over windows, which are in order.
func newTranslator(windows []Window) *Translator {
	t := new(Translator)
	bytes := map[uint64]Addr{} // by bias
	for _, w := range windows {
		bytes[w.bias] += w.Last - w.First + 1
		n := len(t.windows) - 1
		continuesLast := n >= 0 && t.windows[n].bias == w.bias && t.windows[n].Last+1 == w.First
		if continuesLast {
			t.windows[n].Last = w.Last
		} else {
			t.windows = append(t.windows, w)
		}
	}
	// Segments that share a page of the file show in each other's mappings, at
	// addresses that never run. The loader's bias is the one that all have.
	t.best = slices.Clone(t.windows)
	slices.SortStableFunc(t.best, func(a, b Window) int { return cmp.Compare(bytes[b.bias], bytes[a.bias]) })
	return t
}

// Vaddr returns the link-time address of addr, or false if addr is not in the
// binary's code.
func (t *Translator) Vaddr(addr Addr) (Vaddr, bool) {
	// BenchmarkTranslatorSearch shows what this gains over package slices.
	windows := t.windows
	for len(windows) > 1 {
		if half := len(windows) / 2; addr < windows[half].First {
			windows = windows[:half]
		} else {
			windows = windows[half:]
		}
	}
	if len(windows) == 0 {
		return 0, false
	}
	return windows[0].Vaddr(addr)
}

// Addr returns the runtime address of the code at vaddr, or false if it is not
// mapped. If the binary is loaded more than once, the most complete copy counts,
// and of those the lowest.
func (t *Translator) Addr(vaddr Vaddr) (Addr, bool) {
	for _, w := range t.best {
		if addr, ok := w.Addr(vaddr); ok {
			return addr, true
		}
	}
	return 0, false
}
