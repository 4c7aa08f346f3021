package object

import (
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A callSiteTable is the part of a language-specific data area (LSDA) that says
// where exceptions land. C, C++ and Rust write it alike.
type callSiteTable struct {
	// padBase is what the pads count from (LPStart), if hasPadBase. Otherwise
	// they count from the start of the code, as the calls always do.
	padBase    uint64
	hasPadBase bool
	sites      []callSite // by start
	fault      error      // a lasting error in reading it
}

// A callSite is a range of code whose calls share a landing pad.
type callSite struct{ start, end, pad uint64 }

// LandingPad returns where an exception lands that passes the instruction with
// a byte at vaddr, or 0.
func (f *File) LandingPad(vaddr uint64) (uint64, error) {
	if f.exceptTable == nil {
		return 0, nil
	}
	x, err := f.unwind.Get(f.readUnwindIndex)
	if err != nil {
		return 0, err
	}
	entry := x.entryAt(vaddr)
	if entry.lsda == 0 || entry.lsda-f.exceptTable.Addr >= f.exceptTable.Size {
		return 0, nil
	}
	table, err := x.callSites.Get(entry.lsda, func() (*callSiteTable, error) { return f.readLSDA(x, entry.lsda) })
	if err != nil {
		return 0, err
	}
	offset := vaddr - entry.Start
	i := sort.Search(len(table.sites), func(i int) bool { return table.sites[i].end > offset })
	switch {
	case i == len(table.sites) || offset < table.sites[i].start:
		return 0, table.fault
	case table.hasPadBase:
		return table.padBase + table.sites[i].pad, nil
	}
	return entry.Start + table.sites[i].pad, nil
}

// readLSDA returns an error only if another try may succeed.
func (f *File) readLSDA(x *unwindIndex, lsda uint64) (*callSiteTable, error) {
	data, err := f.exceptTable.Data()
	if err != nil {
		return nil, err
	}
	base := f.exceptTable.Addr
	table := new(callSiteTable)
	c := data.At(lsda - base)
	if encoding := c.U8(); encoding != pointerOmitted {
		table.padBase = readPointer(&c, encoding, base)
		table.hasPadBase = true
	}
	if typeEncoding := c.U8(); typeEncoding != pointerOmitted {
		c.ULEB() // the offset of the table of types
	}
	encoding := c.U8()
	c.Limit(c.ULEB())
	end := c.Offset() + c.Left()

	// LLVM gives each section of a split function an LSDA, and lets the length of
	// each run to the end of the last. Fewer than four zeros may align the next.
	const minSiteSize = 4
	next := sort.Search(len(x.lsdas), func(i int) bool { return x.lsdas[i] > lsda })
	if next < len(x.lsdas) && x.lsdas[next]-base < end {
		end = max(x.lsdas[next]-base, minSiteSize-1) - (minSiteSize - 1)
	}
	table.sites = readCallSites(&c, encoding, end)
	if lazy.IsTransient(c.Err()) {
		return nil, c.Err()
	}
	if c.Err() != nil {
		return &callSiteTable{fault: c.Err()}, nil
	}
	return table, nil
}

// readCallSites reads the sites that begin before end, and returns those with a pad.
func readCallSites(c *section.Cursor, encoding uint8, end uint64) []callSite {
	var sites []callSite
	for c.Offset() < end && c.Err() == nil {
		var site callSite
		site.start = readPointer(c, encoding&pointerFormat, 0)
		site.end = site.start + readPointer(c, encoding&pointerFormat, 0)
		site.pad = readPointer(c, encoding&pointerFormat, 0)
		c.ULEB() // the action
		if site.pad != 0 {
			sites = append(sites, site)
		}
	}
	return sites
}
