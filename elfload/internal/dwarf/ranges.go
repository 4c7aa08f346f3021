package dwarf

import (
	"math"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A spanList collects the ranges that are code.
type spanList struct {
	spans  []source.Span
	isCode func(source.Span) bool
	// budget is how many more entries of range lists may be read. Entries
	// may share a list, but real ones do not multiply it.
	budget uint64
}

func (u *unit) newSpanList() spanList {
	const spareEntries = 1 << 16
	budget := spareEntries + u.file.RngLists.Size() + u.host.file.Ranges.Size()
	return spanList{isCode: u.file.data.config.IsCode, budget: budget}
}

func (l *spanList) add(start, end uint64) {
	s := source.Span{Start: start, End: end}
	// Rows hold offsets in a span in 32 bits.
	if start < end && end-start <= math.MaxUint32 && l.isCode(s) {
		l.spans = append(l.spans, s)
	}
}

// discarded is the lower of the bases -2 and -1, which linkers give to code that
// they drop. From there an offset would wrap around to real code.
const discarded = math.MaxUint64 - 1

// addFrom adds a range that counts from base.
func (l *spanList) addFrom(base, start, end uint64) {
	if base < discarded {
		l.add(base+start, base+end)
	}
}

// more reports whether another entry of a list can be read.
func (l *spanList) more(c *section.Cursor) bool {
	if l.budget == 0 {
		c.Failf(section.ErrMalformed, "range lists are shared beyond reason")
		return false
	}
	l.budget--
	return c.Err() == nil
}

// readSpans replaces the spans in list with those of e.
func (u *unit) readSpans(e *entry, list *spanList) error {
	list.spans = list.spans[:0]
	switch {
	case e.has(atLowPC) && e.has(atHighPC):
		start, err := u.address(e.values[atLowPC])
		if err != nil {
			return err
		}
		end, err := u.address(e.values[atHighPC])
		if !e.values[atHighPC].isAddress() {
			end += start
		}
		list.add(start, end)
		return err
	case !e.has(atRanges):
		return nil
	case u.version < 5:
		return u.readRanges(u.rangesBase+e.number(atRanges), list)
	}
	return u.readRngList(e.values[atRanges], list)
}

// readRanges reads a list of DWARF 4.
func (u *unit) readRanges(offset uint64, list *spanList) error {
	ranges := u.host.file.Ranges
	if err := u.need(ranges, ".debug_ranges"); err != nil {
		return err
	}
	base := u.host.baseAddr
	selectsBase := uint64(math.MaxUint64) >> (64 - 8*u.addrSize) // the highest address
	c := ranges.At(offset)
	for list.more(&c) {
		switch start, end := c.Uint(u.addrSize), c.Uint(u.addrSize); {
		case start == 0 && end == 0:
			return c.Err()
		case start == selectsBase:
			base = end
			if base == 1 { // Linkers mark discarded code so in this section, where 0 ends a list.
				base = discarded
			}
		default:
			list.addFrom(base, start, end)
		}
	}
	return c.Err()
}

// The kinds of entry in a range list of DWARF 5.
const (
	rangeEnd = iota
	rangeBaseIndex
	rangeIndexIndex
	rangeIndexLength
	rangeOffsets
	rangeBase
	rangeStartEnd
	rangeStartLength
)

// readRngList reads a list of DWARF 5.
func (u *unit) readRngList(v value, list *spanList) error {
	if err := u.need(u.file.RngLists, ".debug_rnglists"); err != nil {
		return err
	}
	offset := v.number
	if v.form == formRnglistx {
		relative, err := indexed(u.file.RngLists, u.rngListsBase, v.number, u.offsetSize)
		if err != nil {
			return err
		}
		offset = u.rngListsBase + relative
	}
	c := u.file.RngLists.At(offset)
	address := func() uint64 {
		addr, err := u.indexedAddress(c.ULEB())
		c.Fail(err)
		return addr
	}
	base := u.host.baseAddr
	for list.more(&c) {
		switch kind := c.U8(); kind {
		case rangeEnd:
			return c.Err()
		case rangeBaseIndex:
			base = address()
			if base == 0 { // A symbol that is at 0 was discarded.
				base = discarded
			}
		case rangeBase:
			base = c.Uint(u.addrSize)
		case rangeOffsets:
			list.addFrom(base, c.ULEB(), c.ULEB())
		case rangeIndexIndex:
			list.add(address(), address())
		case rangeIndexLength:
			list.addFrom(address(), 0, c.ULEB())
		case rangeStartEnd:
			list.add(c.Uint(u.addrSize), c.Uint(u.addrSize))
		case rangeStartLength:
			list.addFrom(c.Uint(u.addrSize), 0, c.ULEB())
		default:
			c.Failf(section.ErrUnsupported, "unknown kind %d of range", kind)
		}
	}
	return c.Err()
}
