package dwarf

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A codeUnit is a unit that has code. Nothing more of it is held until it is hit.
type codeUnit struct {
	offset uint64
	table  lazy.Value[*functionTable]
}

func (u *codeUnit) functions(d *Data) (*functionTable, error) {
	return u.table.Get(func() (*functionTable, error) { return d.readFunctions(u.offset) })
}

// A unitMap finds the unit of an address.
type unitMap struct {
	intervals []interval[*codeUnit]
	units     []*codeUnit
	byOffset  map[uint64]*codeUnit
}

func (m *unitMap) add(offset uint64, spans []source.Span) {
	if len(spans) == 0 {
		return
	}
	u := m.byOffset[offset]
	if u == nil {
		u = &codeUnit{offset: offset}
		m.byOffset[offset] = u
		m.units = append(m.units, u)
	}
	if len(m.intervals)+len(spans) > cap(m.intervals) {
		// Doubling leaves the least garbage.
		m.intervals = slices.Grow(m.intervals, len(m.intervals)+len(spans))
	}
	for _, s := range spans {
		m.intervals = append(m.intervals, interval[*codeUnit]{s, u})
	}
}

// listedUnits reads .debug_aranges, which spares a look at each unit.
func (d *Data) listedUnits() (*unitMap, error) {
	return d.listed.Get(func() (*unitMap, error) {
		m := &unitMap{byOffset: map[uint64]*codeUnit{}}
		list := spanList{isCode: d.config.IsCode}
		c := d.main.Aranges.Scan().At(0)
		for c.Left() > 0 {
			list.spans = list.spans[:0]
			offset := readArangeSet(&c, &list, d.config.AddrSize)
			m.add(offset, list.spans)
		}
		m.intervals = disjoin(m.intervals)
		return m, c.Err()
	})
}

// readArangeSet reads the ranges of one unit, and returns that unit's offset. It
// skips a set of an unknown version, whose unit is then found by its own ranges.
func readArangeSet(c *section.Cursor, list *spanList, wantAddrSize uint8) (offset uint64) {
	start := c.Offset()
	end, offsetSize := readLength(c)
	// Every standard says 2. Some producers of DWARF 3 wrote 3, in the same layout.
	if version := c.U16(); version != 2 && version != 3 {
		c.Seek(end)
		return 0
	}
	offset = c.Uint(offsetSize)
	if addrSize, segmentSize := c.U8(), c.U8(); addrSize != wantAddrSize || segmentSize != 0 {
		c.Failf(section.ErrMalformed, "addresses of %d bytes and segments of %d, want %d and 0",
			addrSize, segmentSize, wantAddrSize)
	}
	pairSize := 2 * uint64(wantAddrSize)
	c.Skip((start - c.Offset()) % pairSize) // The pairs are aligned from the start of the set.
	for c.Err() == nil && c.Offset()+pairSize <= end {
		low := c.Uint(wantAddrSize)
		list.add(low, low+c.Uint(wantAddrSize))
	}
	c.Seek(end)
	return offset
}

// unlistedUnits reads the ranges of the units that .debug_aranges lacks: all
// of them, by clang's default.
func (d *Data) unlistedUnits() (*unitMap, error) {
	return d.unlisted.Get(func() (*unitMap, error) {
		listed, err := d.listedUnits()
		if err != nil {
			return nil, err
		}
		offsets, err := d.main.unitOffsets()
		if err != nil {
			return nil, err
		}
		scan := d.scanFile()
		m := &unitMap{byOffset: map[uint64]*codeUnit{}}
		var spans []source.Span
		for _, offset := range offsets {
			if listed.byOffset[offset] != nil {
				continue
			}
			u, err := scan.readUnit(offset)
			if err != nil {
				return nil, err
			}
			list := u.newSpanList()
			list.spans = spans
			if err := u.readSpans(&u.root, &list); err != nil {
				return nil, err
			}
			spans = list.spans
			m.add(offset, spans)
		}
		m.intervals = disjoin(m.intervals)
		return m, nil
	})
}

// scanFile returns the main file for a pass that touches a little of every unit, none of
// which is worth keeping.
func (d *Data) scanFile() *file {
	s := &d.main.Sections
	return d.newFile(Sections{
		Info: s.Info.Scan(), Abbrev: s.Abbrev.Scan(), Addr: s.Addr.Scan(),
		Ranges: s.Ranges.Scan(), RngLists: s.RngLists.Scan(), Line: s.Line.Scan(),
	})
}
