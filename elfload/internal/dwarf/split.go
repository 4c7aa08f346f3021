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
	skeleton.Name, err = u.stringAttr(&u.root, atSplitName)
	if err != nil {
		return nil, err
	}
	skeleton.Dir, err = u.stringAttr(&u.root, atCompDir)
	if err != nil {
		return nil, err
	}
	split, err := u.file.data.config.Split(skeleton)
	if err != nil {
		return nil, err
	}
	s := split.unit
	s.file.data = u.file.data
	s.host = u
	s.rangesBase = u.root.number(atRangesBase)
	return s, nil
}

// FindSplit returns the unit with that id in the sections of a .dwo or .dwp
// file, or nil if they hold none. The machine's addresses have addrSize bytes.
func FindSplit(s Sections, id uint64, addrSize uint8) (*Split, error) {
	if s.CUIndex != nil {
		if found, err := s.narrow(id); !found || err != nil {
			return nil, err
		}
	}
	f := &file{Sections: s, addrSize: addrSize, split: true}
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
	index := readPackageIndex(s.CUIndex)
	row := index.findRow(id)
	if row == 0 {
		return false, index.Err()
	}
	// The DW_SECT numbers of the sections that matter.
	const sectInfo, sectAbbrev, sectStrOffsets, sectRngLists = 1, 3, 6, 8
	parts := map[uint64]**section.Section{sectInfo: &s.Info, sectAbbrev: &s.Abbrev, sectStrOffsets: &s.StrOffsets}
	if index.version == 5 {
		parts[sectRngLists] = &s.RngLists
	}
	for column := range index.columns {
		part := parts[index.cell(0, column)]
		if part == nil || *part == nil {
			continue
		}
		offset := index.cell(row, column)
		size := index.cell(index.units+row, column)
		*part, err = (*part).Slice(offset, size)
		index.Fail(err)
	}
	return true, index.Err()
}

// A packageIndex reads .debug_cu_index. After its header come a hash table, and
// a grid of words with a column for each section:
//
//	ids      8 bytes for each slot
//	rows     4 bytes for each slot: the unit's row from 1, or 0 if the slot is free
//	grid     a row of section numbers, then a row of offsets for each unit,
//	         and then a row of sizes for each unit
type packageIndex struct {
	section.Cursor
	version               uint32
	columns, units, slots uint64
}

const (
	indexHeaderSize = 16
	indexIDSize     = 8
	indexWordSize   = 4
	indexSlotSize   = indexIDSize + indexWordSize
	maxIndexColumns = 16
)

func readPackageIndex(data *section.Section) *packageIndex {
	x := &packageIndex{Cursor: data.At(0)}
	x.version = x.U32()
	x.columns = x.Uint(indexWordSize)
	x.units = x.Uint(indexWordSize)
	x.slots = x.Uint(indexWordSize)
	if x.version != 2 && x.version != 5 {
		x.Failf(section.ErrUnsupported, "package version %d; versions 2 and 5 are supported", x.version)
	}
	size := x.slots*indexSlotSize + (2*x.units+1)*x.columns*indexWordSize
	if bits.OnesCount64(x.slots) > 1 || x.columns > maxIndexColumns || size > x.Left() {
		x.Failf(section.ErrMalformed, "an index of %d slots, %d units and %d sections in %d bytes",
			x.slots, x.units, x.columns, x.Left())
	}
	return x
}

// number reads the size bytes at offset after the header.
func (x *packageIndex) number(offset uint64, size uint8) uint64 {
	x.Seek(indexHeaderSize + offset)
	return x.Uint(size)
}

// findRow returns the row of a unit, or 0. The low half of its id gives the
// first slot to try, and the high half the step to the next.
func (x *packageIndex) findRow(id uint64) uint64 {
	step := id>>32 | 1
	for try := uint64(0); try < x.slots && x.Err() == nil; try++ {
		slot := (id + try*step) & (x.slots - 1)
		row := x.number(x.slots*indexIDSize+slot*indexWordSize, indexWordSize)
		if row == 0 || x.number(slot*indexIDSize, indexIDSize) == id {
			return row
		}
	}
	return 0
}

func (x *packageIndex) cell(row, column uint64) uint64 {
	return x.number(x.slots*indexSlotSize+(row*x.columns+column)*indexWordSize, indexWordSize)
}
