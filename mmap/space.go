package mmap

import (
	"cmp"
	"iter"
)

// A Space is the address space of one process: mappings that do not overlap.
// The zero value is empty and ready to use.
//
// A Space is a small value over immutable data. Assignment takes a snapshot in
// constant time, and any number of goroutines may read or change their own
// copies. Spaces are comparable: equal ones hold the same mappings, so a Space
// can key a cache, but two that were built apart are unequal whatever they hold.
//
// Look-ups take logarithmic time and allocate nothing. Changes take logarithmic
// time, besides a look at each mapping that they replace.
type Space struct {
	root *node
	// byLast is nil unless the space is an overlay, whose byFirst is then root.
	byLast *node
}

func (s Space) overlaid() bool { return s.byLast != nil }

func (s Space) asOverlay() overlay { return overlay{s.root, cmp.Or(s.byLast, s.root)} }

// Map adds m, which cuts whatever it overlaps. A mapping of size 0 is ignored.
// Two kinds of mapping take over what was known about their addresses:
//
//   - A mapping of the same file at the same [Mapping.Base] is a change of
//     permissions. It keeps the build id, if it has none, and [Exec], if any of
//     what it replaces had that.
//   - An anonymous executable mapping wholly inside executable mappings of one
//     image is text that was moved onto huge pages. It keeps the file's path,
//     build id and offsets, even if the memory was first mapped as not
//     executable, to be filled.
//
// So call [Space.Unmap] when memory is known to be unmapped.
func (s *Space) Map(m Mapping) { s.add(m, 0) }

func (s *Space) add(m Mapping, serial uint64) {
	if m.Size == 0 {
		return
	}
	s.flatten()
	first, last := m.Start, m.last()
	p := &piece{Mapping: m.cut(first, last), serial: serial}
	if m.IsAnonymous() {
		p.cover(s.root.textAt(first, last))
	} else {
		s.root.visit(first, last, p.inherit)
	}
	s.root = s.root.replace(first, last, p)
}

// inherit takes over what old knows, if it is of the same image, and reports
// whether there is more to learn.
func (p *piece) inherit(old *piece) bool {
	if p.sameImage(&old.Mapping) {
		p.Perm |= old.Perm & Exec
		if p.BuildID.IsZero() {
			p.BuildID = old.BuildID
		}
	}
	return p.Perm&Exec == 0 || p.BuildID.IsZero()
}

// cover records that the anonymous piece p lies over text, if that is not nil.
func (p *piece) cover(text *Mapping) {
	if text == nil || p.Perm&Exec == 0 {
		p.covered = text
		return
	}
	p.Mapping = p.asPartOf(text)
}

// asPartOf returns m's addresses and permissions as a piece of another's image.
func (m Mapping) asPartOf(image *Mapping) Mapping {
	m.Path = image.Path
	m.BuildID = image.BuildID
	m.Inode = image.Inode
	m.Offset = image.OffsetOf(m.Start)
	return m
}

// text returns the executable file mapping that p is or covers, or nil.
func (p *piece) text() *Mapping {
	if p.Perm&Exec != 0 && !p.IsAnonymous() && !p.IsKernel() {
		return &p.Mapping
	}
	return p.covered
}

// textAt returns a mapping of the one image whose text fills first to last, or nil.
func (n *node) textAt(first, last Addr) *Mapping {
	var image *Mapping
	next, filled := first, false
	n.visit(first, last, func(p *piece) bool {
		text := p.text()
		if p.Start > next || text == nil {
			return false
		}
		if image != nil && !image.sameImage(text) {
			return false
		}
		if image == nil || image.BuildID.IsZero() {
			image = text
		}
		next = p.last() + 1
		filled = p.last() >= last
		return true
	})
	if !filled {
		return nil
	}
	return image
}

// Unmap removes size bytes from start on, cutting any mapping that lies partly
// among them. They need not be mapped.
func (s *Space) Unmap(start Addr, size uint64) {
	if size == 0 {
		return
	}
	s.flatten()
	hole := Mapping{Start: start, Size: size}
	s.root = s.root.replace(start, hole.last(), nil)
}

// Find returns the mapping that holds addr, cut to the part around addr that
// nothing has replaced.
func (s Space) Find(addr Addr) (Mapping, bool) {
	if !s.overlaid() {
		if p := s.root.find(addr); p != nil {
			return p.Mapping, true
		}
	} else if p := s.asOverlay().top(addr); p != nil {
		return p.Mapping.cut(s.asOverlay().freeStretch(addr, p.Start, p.last(), p.serial+1)), true
	}
	return Mapping{}, false
}

// Gap returns the whole unmapped stretch around addr, both ends included, so
// that a miss can be cached. If addr is mapped, the stretch is empty: first is
// greater than last.
func (s Space) Gap(addr Addr) (first, last Addr) {
	if s.asOverlay().top(addr) != nil {
		return 1, 0
	}
	return s.asOverlay().freeStretch(addr, 0, maxAddr, 0)
}

// Mappings yields the mappings, as [Space.Find] returns them, by rising
// address. Neighbours are not merged.
func (s Space) Mappings() iter.Seq[Mapping] {
	if s.overlaid() {
		return s.visible
	}
	return func(yield func(Mapping) bool) {
		s.root.visit(0, maxAddr, func(p *piece) bool { return yield(p.Mapping) })
	}
}

// visible yields what shows of an overlay.
func (s Space) visible(yield func(Mapping) bool) {
	for addr, last := Addr(0), Addr(0); last != maxAddr; addr = last + 1 {
		m, ok := s.Find(addr)
		if !ok {
			_, last = s.Gap(addr)
			continue
		}
		// Two processes may have cut one inherited mapping in different places.
		last = m.last()
		if !yield(m.cut(addr, last)) {
			return
		}
	}
}

// flatten turns an overlay into an ordinary space, which can be changed.
func (s *Space) flatten() {
	if !s.overlaid() {
		return
	}
	var root *node
	for m := range s.visible {
		root = join(root, &piece{Mapping: m}, nil)
	}
	*s = Space{root: root}
}
