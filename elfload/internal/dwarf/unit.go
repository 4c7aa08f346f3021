package dwarf

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// The types of a unit in DWARF 5.
const (
	unitCompile   = 1
	unitType      = 2
	unitPartial   = 3
	unitSkeleton  = 4
	unitSplit     = 5
	unitSplitType = 6
)

// A format is what the sizes of values depend on.
type format struct {
	version              uint16
	addrSize, offsetSize uint8
}

// A unit is the header and the root entry of a unit.
type unit struct {
	format
	file               *file
	offset, first, end uint64 // of the header, the root entry and the next unit
	abbrevOffset       uint64
	splitID            uint64
	root               entry

	// What addresses and indexes count from.
	baseAddr, addrBase, strOffsetsBase, rngListsBase, rangesBase uint64

	host    *unit // has the addresses and lines: the unit itself, or its skeleton
	abbrevs lazy.Value[*abbrevTable]
	lines   lazy.Value[*lineTable]
	classes lazy.Value[map[uint64]place] // see placesOfClasses
}

// readLength reads the length that starts a unit or a table, and returns where that ends.
func readLength(c *section.Cursor) (end uint64, offsetSize uint8) {
	const firstReserved, marksDWARF64 = 0xfffffff0, 0xffffffff
	offsetSize = 4
	length := c.Uint(offsetSize)
	if length == marksDWARF64 {
		offsetSize = 8
		length = c.Uint(offsetSize)
	} else if length >= firstReserved {
		c.Failf(section.ErrUnsupported, "the reserved length %#x, which marks a format that is unknown", length)
	}
	if length > c.Left() {
		c.Failf(section.ErrMalformed, "a length of %d, where %d bytes are left", length, c.Left())
		length = 0
	}
	return c.Offset() + length, offsetSize
}

// unitOffsets returns where each unit starts.
func (f *file) unitOffsets() ([]uint64, error) {
	return f.offsets.Get(func() (offsets []uint64, err error) {
		c := f.Info.Scan().At(0)
		for c.Left() > 0 {
			offset := c.Offset()
			end, _ := readLength(&c)
			if end == c.Offset() {
				c.Failf(section.ErrMalformed, "an empty unit")
			}
			offsets = append(offsets, offset)
			c.Seek(end)
		}
		return offsets, c.Err()
	})
}

// unitAt returns the unit that starts at offset.
func (f *file) unitAt(offset uint64) (*unit, error) {
	return f.units.Get(offset, func() (*unit, error) { return f.readUnit(offset) })
}

// unitAround returns the unit that holds the entry at offset.
func (f *file) unitAround(offset uint64) (*unit, error) {
	offsets, err := f.unitOffsets()
	if err != nil {
		return nil, err
	}
	i, _ := slices.BinarySearch(offsets, offset)
	if i == 0 {
		return nil, f.Info.Errorf(offset, section.ErrMalformed, "a reference leads to no entry")
	}
	return f.unitAt(offsets[i-1])
}

func (f *file) readUnit(offset uint64) (*unit, error) {
	u := &unit{file: f, offset: offset}
	u.host = u
	c := f.Info.At(offset)
	u.readHeader(&c)
	code := c.ULEB()
	if c.Err() != nil {
		return nil, c.Err()
	}
	if code != 0 {
		a, err := f.findAbbrev(abbrevKey{u.format, u.abbrevOffset}, code)
		if err != nil {
			return nil, err
		}
		u.readEntry(&c, a, &u.root)
		if c.Err() != nil {
			return nil, c.Err()
		}
	}
	return u, u.readBases()
}

func (u *unit) readHeader(c *section.Cursor) {
	u.end, u.offsetSize = readLength(c)
	c.Limit(u.end - c.Offset())
	u.version = c.U16()
	switch u.version {
	case 2, 3, 4:
		u.abbrevOffset = c.Uint(u.offsetSize)
		u.addrSize = c.U8()
	case 5:
		kind := c.U8()
		u.addrSize = c.U8()
		u.abbrevOffset = c.Uint(u.offsetSize)
		switch kind {
		case unitCompile, unitPartial:
		case unitSkeleton, unitSplit:
			u.splitID = c.U64()
		case unitType, unitSplitType:
			c.Skip(8 + uint64(u.offsetSize)) // the type's signature and offset
		default:
			c.Failf(section.ErrUnsupported, "DWARF unit type %#x; those of DWARF 5 are supported", kind)
		}
	default:
		c.Failf(section.ErrUnsupported, "DWARF version %d; versions 2 to 5 are supported", u.version)
	}
	if u.addrSize != u.file.addrSize {
		c.Failf(section.ErrMalformed, "addresses of %d bytes, want %d", u.addrSize, u.file.addrSize)
	}
	u.first = c.Offset()
}

func (u *unit) readBases() (err error) {
	root := &u.root
	if root.has(atSplitID) {
		u.splitID = root.number(atSplitID)
	}
	u.addrBase = root.number(atAddrBase)
	u.strOffsetsBase = root.number(atStrOffsetsBase)
	u.rngListsBase = root.number(atRngListsBase)
	if u.file.split {
		// Its tables are its own, so they start right after their headers.
		if u.version >= 5 {
			u.strOffsetsBase = u.lengthSize() + strOffsetsHeaderRest
			u.rngListsBase = u.lengthSize() + rngListsHeaderRest
		}
		return u.checkTables()
	}
	if err := u.checkTables(); err != nil {
		return err
	}
	if root.has(atLowPC) {
		u.baseAddr, err = u.address(root.values[atLowPC])
	}
	return err
}

// entries returns a reader at the entry at offset.
func (u *unit) entries(offset uint64) reader {
	r := reader{unit: u, Cursor: u.file.Info.At(offset)}
	if offset < u.first || offset >= u.end {
		r.Failf(section.ErrMalformed, "a reference leads to no entry of the unit at %#x", u.offset)
	}
	r.Limit(u.end - offset)
	var err error
	r.abbrevs, err = u.abbrevs.Get(func() (*abbrevTable, error) {
		return u.file.abbrevTable(abbrevKey{u.format, u.abbrevOffset})
	})
	r.Fail(err)
	return r
}

// A reader goes through the entries of a unit.
type reader struct {
	section.Cursor
	unit    *unit
	abbrevs *abbrevTable
}

// next starts an entry, whose attributes the caller must read or skip. It
// returns nil at the end of a list of children, and after an error.
func (r *reader) next() *abbrev {
	code := r.ULEB()
	if code == 0 || r.Err() != nil {
		return nil
	}
	a := r.abbrevs.lookup(code)
	if a == nil {
		r.Failf(section.ErrMalformed, "unknown abbreviation %d", code)
	}
	return a
}

func (r *reader) read(a *abbrev, e *entry) { r.unit.readEntry(&r.Cursor, a, e) }

func (r *reader) skip(a *abbrev) {
	for _, s := range a.skips {
		r.Skip(uint64(s.before))
		r.unit.readValue(&r.Cursor, s.form)
	}
	r.Skip(uint64(a.tail))
}

func (r *reader) checkDepth(depth int) {
	if limit := r.unit.file.data.config.MaxDepth; depth > limit {
		r.Failf(section.ErrLimit, "entries are nested more than %d deep; raise Options.MaxDepth", limit)
	}
}

// subtree yields the abbreviation of the next entry, and then those of all entries below
// it, each with its depth below the first. The loop must read or skip each.
func (r *reader) subtree(yield func(*abbrev, int) bool) {
	for depth := 0; r.Left() > 0; {
		a := r.next()
		switch {
		case a == nil:
			depth--
		case !yield(a, depth):
			return
		case a.children:
			depth++
		}
		if depth <= 0 {
			return
		}
	}
}
