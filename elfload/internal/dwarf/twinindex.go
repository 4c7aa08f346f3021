package dwarf

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A Trace is what a linker leaves of a folded function in its unit, short of its entry.
type Trace int

const (
	// NoTrace is for a linker that does not fold.
	NoTrace Trace = iota
	// InRanges is a range of the unit.
	InRanges
	// InLines is a line sequence.
	InLines
)

// A unitIndex has the starts of code that units claim, by address.
type unitIndex []claim

type claim struct{ start, unitOffset uint64 }

// UnitsAt returns the offsets of the units that have a trace of code that starts at
// vaddr, once for each copy of that code. The first call looks at every unit.
func (x *TwinFinder) UnitsAt(vaddr uint64, trace Trace) ([]uint64, error) {
	if trace == NoTrace {
		return nil, nil
	}
	index, ok := x.indexes[trace]
	if !ok {
		var err error
		index, err = x.data.indexUnits(trace)
		if err != nil {
			return nil, err
		}
		x.indexes[trace] = index
	}
	i, _ := slices.BinarySearchFunc(index, vaddr, func(c claim, vaddr uint64) int {
		return cmp.Compare(c.start, vaddr)
	})
	var offsets []uint64
	for ; i < len(index) && index[i].start == vaddr; i++ {
		offsets = append(offsets, index[i].unitOffset)
	}
	return offsets, nil
}

func (d *Data) indexUnits(trace Trace) (unitIndex, error) {
	offsets, err := d.main.unitOffsets()
	if err != nil {
		return nil, err
	}
	scan := d.scanFile()
	var index unitIndex
	for _, offset := range offsets {
		u, err := scan.readUnit(offset)
		if err != nil {
			return nil, err
		}
		spans, err := u.traces(trace)
		if err != nil {
			return nil, err
		}
		for _, s := range spans {
			index = append(index, claim{s.Start, offset})
		}
	}
	slices.SortStableFunc(index, func(a, b claim) int { return cmp.Compare(a.start, b.start) })
	return index, nil
}

// traces returns the code of a unit that may be that of a folded function.
func (u *unit) traces(trace Trace) ([]source.Span, error) {
	// DWARF 4 marks a range that is gone as an empty one, which a spanList never sees.
	mayHaveTombstones := u.version < 5
	list := u.newSpanList()
	isCode := list.isCode
	list.isCode = func(s source.Span) bool {
		mayHaveTombstones = mayHaveTombstones || !isCode(s)
		return isCode(s)
	}
	if err := u.readSpans(&u.root, &list); err != nil {
		return nil, err
	}
	if trace == InRanges {
		return list.spans, nil
	}
	if !mayHaveTombstones && len(list.spans) > 0 || !u.root.has(atStmtList) || u.file.Line == nil {
		return nil, nil
	}
	t := &lineTable{unit: u}
	c := u.file.Line.At(u.root.number(atStmtList))
	t.readHeader(&c)
	if c.Err() != nil {
		return nil, c.Err()
	}
	sequences, err := t.readSequences()
	var spans []source.Span
	for _, s := range sequences {
		spans = append(spans, s.Span)
	}
	return spans, err
}
