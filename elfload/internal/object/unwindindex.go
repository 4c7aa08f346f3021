package object

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// An unwindIndex finds the entries of .eh_frame by address.
type unwindIndex struct {
	entries   []unwindEntry // by start
	lsdas     []uint64      // the addresses that they name, sorted
	callSites lazy.Map[uint64, *callSiteTable]
}

func (f *File) readUnwindIndex() (*unwindIndex, error) {
	x := new(unwindIndex)
	err := f.visitUnwindEntries(func(e unwindEntry) {
		if e.Start < e.End {
			x.entries = append(x.entries, e)
		}
		if e.lsda != 0 {
			x.lsdas = append(x.lsdas, e.lsda)
		}
	})
	slices.SortFunc(x.entries, func(a, b unwindEntry) int { return cmp.Compare(a.Start, b.Start) })
	slices.Sort(x.lsdas)
	return x, err
}

// entryAt returns the entry whose code holds vaddr, or else the zero entry.
func (x *unwindIndex) entryAt(vaddr uint64) unwindEntry {
	after := sort.Search(len(x.entries), func(i int) bool { return x.entries[i].Start > vaddr })
	if after == 0 || !x.entries[after-1].Contains(vaddr) {
		return unwindEntry{}
	}
	return x.entries[after-1]
}

// UnwindSpan returns the code that the entry of .eh_frame for vaddr describes: a
// function, or one part of it. The span is empty if there is no such entry.
func (f *File) UnwindSpan(vaddr uint64) (source.Span, error) {
	x, err := f.unwind.Get(f.readUnwindIndex)
	if err != nil {
		return source.Span{}, err
	}
	return x.entryAt(vaddr).Span, nil
}
