package dwarf

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A linker that folds identical functions leaves their debug information in one of
// two states:
//
//	      entries of a folded copy     its line sequence
//	gold  at the code that was kept    at the code that was kept
//	lld   at address 0, with a size    at the code that was kept
//
// So a unit can have several sequences for the same code, and nothing says which is
// whose. Their lines tell.

// A TwinFinder finds the functions that share their code. It is for one goroutine.
type TwinFinder struct {
	data        *Data
	units       map[uint64]*unit // by the offset in the main file
	bySize      map[*unit]map[uint64][]*function
	callAbbrevs map[*unit]map[uint64]*abbrev
	callSites   map[*function][]callSite
	indexes     map[Trace]unitIndex
	codeless    map[*unit]map[string]bool
}

// NewTwinFinder returns a TwinFinder. It reads nothing.
func (d *Data) NewTwinFinder() *TwinFinder {
	return &TwinFinder{
		data:        d,
		units:       make(map[uint64]*unit),
		bySize:      make(map[*unit]map[uint64][]*function),
		callAbbrevs: make(map[*unit]map[uint64]*abbrev),
		callSites:   make(map[*function][]callSite),
		indexes:     make(map[Trace]unitIndex),
		codeless:    make(map[*unit]map[string]bool),
	}
}

// A Definition is one function that was compiled to some shared code.
type Definition struct {
	source.Func

	fn *function
	// kept is the function that [Data.FuncAt] finds in the code.
	kept *function
	// sequences are those that fit it best.
	sequences []*sequence
}

// OwnUnit returns the offset of the unit of the function at vaddr.
func (x *TwinFinder) OwnUnit(vaddr uint64) (offset uint64, ok bool, err error) {
	fn, err := x.data.functionAt(vaddr)
	if fn == nil {
		return 0, false, err
	}
	offset = fn.unit.host.offset
	x.units[offset] = fn.unit
	return offset, true, nil
}

// Copies returns how many line sequences of a unit cover exactly the span.
func (x *TwinFinder) Copies(unitOffset uint64, span source.Span) (int, error) {
	u, err := x.data.main.unitAt(unitOffset)
	if err != nil {
		return 0, err
	}
	sequences, err := u.sequencesOf(span)
	return len(sequences), err
}

func (u *unit) sequencesOf(span source.Span) ([]*sequence, error) {
	t, err := u.lineTable()
	if err != nil {
		return nil, err
	}
	all, err := t.sequences.Get(t.readSequences)
	if err != nil {
		return nil, err
	}
	i, _ := slices.BinarySearchFunc(all, span.End, func(s interval[*sequence], end uint64) int {
		return cmp.Compare(s.End, end)
	})
	var found []*sequence
	for ; i < len(all) && all[i].End == span.End; i++ {
		if all[i].Start == span.Start {
			found = append(found, all[i].value)
		}
	}
	return found, nil
}

// Definitions returns the functions of a unit that were compiled to the code in span.
// One that has lost its address may as well have been discarded, so it is left out if
// isElsewhere knows its name.
func (x *TwinFinder) Definitions(
	unitOffset uint64, span source.Span, isElsewhere func(name string) bool,
) ([]*Definition, error) {
	kept, err := x.data.functionAt(span.Start)
	if kept == nil {
		return nil, err
	}
	u, err := x.unit(unitOffset)
	if err != nil {
		return nil, err
	}
	functions, err := x.functionsOfSize(u, span.End-span.Start)
	if err != nil {
		return nil, err
	}
	var candidates []*Definition
	for _, fn := range functions {
		if !fn.isTombstoned() && fn.spans[0] != span {
			continue
		}
		desc, err := fn.describe()
		if err != nil {
			return nil, err
		}
		if desc != nil && (!fn.isTombstoned() || !isElsewhere(desc.Name)) {
			candidates = append(candidates, &Definition{Func: *desc, fn: fn, kept: kept})
		}
	}
	if err := matchSequences(u, span, candidates); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(candidates, func(d *Definition) bool {
		return d.fn.isTombstoned() && len(d.sequences) == 0
	}), nil
}

// isTombstoned reports whether the linker has taken the function's address away.
func (fn *function) isTombstoned() bool { return len(fn.spans) == 0 }

// unit returns the unit that has the entries of the one at offset.
func (x *TwinFinder) unit(offset uint64) (*unit, error) {
	if u := x.units[offset]; u != nil {
		return u, nil
	}
	u, err := x.data.main.unitAt(offset)
	if err == nil && u.root.has(atSplitName) {
		u, err = u.splitUnit()
	}
	if err != nil {
		return nil, err
	}
	x.units[offset] = u
	return u, nil
}

// functionsOfSize returns a unit's functions whose first span has, or had, that size.
func (x *TwinFinder) functionsOfSize(u *unit, size uint64) ([]*function, error) {
	if bySize, ok := x.bySize[u]; ok {
		return bySize[size], nil
	}
	bySize := make(map[uint64][]*function)
	err := u.visitFunctions(func(fn *function, e *entry) {
		var size uint64
		switch {
		case !fn.isTombstoned():
			size = fn.spans[0].End - fn.spans[0].Start
		case e.has(atHighPC) && !e.values[atHighPC].isAddress():
			size = e.number(atHighPC)
		}
		bySize[size] = append(bySize[size], fn)
	})
	if err != nil {
		return nil, err
	}
	x.bySize[u] = bySize
	return bySize[size], nil
}
