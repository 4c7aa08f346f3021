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
	return spanList{isCode: u.file.data.config.IsCode, budget: 1<<16 + u.file.RngLists.Size() + u.host.file.Ranges.Size()}
}

func (l *spanList) add(start, end uint64) {
	if s := (source.Span{Start: start, End: end}); start < end && end-start <= math.MaxUint32 && l.isCode(s) {
		l.spans = append(l.spans, s)
	}
}

// addFrom adds a range that counts from base. Linkers set the base of
// discarded code to -1 or -2, from where an offset wraps around to real code.
func (l *spanList) addFrom(base, start, end uint64) {
	if base < math.MaxUint64-1 {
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
	c := ranges.At(offset)
	for list.more(&c) {
		switch start, end := c.U64(), c.U64(); {
		case start == 0 && end == 0:
			return c.Err()
		case start == math.MaxUint64:
			if base = end; base == 1 { // the tombstone of this section, where 0 ends a list
				base = math.MaxUint64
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
			if base = address(); base == 0 { // A symbol that is at 0 was discarded.
				base = math.MaxUint64
			}
		case rangeBase:
			base = c.U64()
		case rangeOffsets:
			list.addFrom(base, c.ULEB(), c.ULEB())
		case rangeIndexIndex:
			list.add(address(), address())
		case rangeIndexLength:
			list.addFrom(address(), 0, c.ULEB())
		case rangeStartEnd:
			list.add(c.U64(), c.U64())
		case rangeStartLength:
			list.addFrom(c.U64(), 0, c.ULEB())
		default:
			c.Failf(section.ErrMalformed, "unknown kind %d of range", kind)
		}
	}
	return c.Err()
}
