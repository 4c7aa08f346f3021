package dwarf

import (
	"math/bits"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A Skeleton is what a binary keeps of a unit that was split off.
type Skeleton struct {
	ID        uint64
	Dir, Name string // of the compilation, and of the .dwo file
}

// Path returns where the compiler wrote the .dwo file.
func (s Skeleton) Path() string { return joinPath(s.Dir, s.Name) }

// A Split is the unit that a skeleton stands for.
type Split struct{ unit *unit }

// splitUnit returns the unit that the skeleton u stands for.
func (u *unit) splitUnit() (_ *unit, err error) {
	skeleton := Skeleton{ID: u.splitID}
	if skeleton.Name, err = u.stringAttr(&u.root, atSplitName); err != nil {
		return nil, err
	}
	if skeleton.Dir, err = u.stringAttr(&u.root, atCompDir); err != nil {
		return nil, err
	}
	split, err := u.file.data.config.Split(skeleton)
	if err != nil {
		return nil, err
	}
	s := split.unit
	s.file.data, s.host, s.rangesBase = u.file.data, u, u.root.number(atRangesBase)
	return s, nil
}

// FindSplit returns the unit with that id in the sections of a .dwo or .dwp
// file, or nil if they hold none.
func FindSplit(s Sections, id uint64) (*Split, error) {
	if s.CUIndex != nil {
		if found, err := s.narrow(id); !found || err != nil {
			return nil, err
		}
	}
	f := &file{Sections: s, split: true}
	offsets, err := f.unitOffsets()
	if err != nil {
		return nil, err
	}
	for _, offset := range offsets {
		u, err := f.unitAt(offset)
		if err != nil {
			return nil, err
		}
		if u.splitID == id {
			return &Split{u}, nil
		}
	}
	return nil, nil
}

// narrow cuts the sections of a package to the parts of one unit.
func (s *Sections) narrow(id uint64) (found bool, err error) {
	const headerSize = 16
	c := s.CUIndex.At(0)
	version, columns, units, slots := c.U32(), c.Uint(4), c.Uint(4), c.Uint(4)
	if version != 2 && version != 5 {
		c.Failf(section.ErrUnsupported, "package version %d; versions 2 and 5 are supported", version)
	}
	if bits.OnesCount64(slots) > 1 || columns > 16 || 12*slots+(2*units+1)*4*columns > c.Left() {
		c.Failf(section.ErrMalformed, "an index of %d slots, %d units and %d sections in %d bytes", slots, units, columns, c.Left())
	}
	word := func(offset uint64) uint64 {
		c.Seek(headerSize + offset)
		return c.Uint(4)
	}
	// The table is hashed twice, by the halves of the id. Rows count from 1.
	var row uint64
	for try := uint64(0); try < slots && c.Err() == nil; try++ {
		slot := (id + try*(id>>32|1)) & (slots - 1)
		if r := word(8*slots + 4*slot); r == 0 || word(8*slot)|word(8*slot+4)<<32 == id {
			row = r
			break
		}
	}
	parts := map[uint64]**section.Section{1: &s.Info, 3: &s.Abbrev, 6: &s.StrOffsets}
	if version == 5 {
		parts[8] = &s.RngLists
	}
	for column := uint64(0); column < columns && row != 0; column++ {
		cell := func(row uint64) uint64 { return word(12*slots + 4*(row*columns+column)) }
		if part := parts[cell(0)]; part != nil && *part != nil {
			*part, err = (*part).Slice(cell(row), cell(units+row))
			c.Fail(err)
		}
	}
	return row != 0, c.Err()
}
