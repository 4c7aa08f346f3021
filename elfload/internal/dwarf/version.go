package dwarf

import "github.com/pgokit/pgokit/elfload/internal/section"

// tableVersion is that of the tables of addresses, string offsets and range lists.
const tableVersion = 5

// How many bytes of each table's header come after its length.
const (
	addrHeaderRest       = 4 // a version and two sizes
	strOffsetsHeaderRest = 4 // a version and padding
	rngListsHeaderRest   = 8 // a version, two sizes and a count
)

// lengthSize is that of the length which begins a table: 4 bytes, or 12 in 64-bit DWARF.
func (f format) lengthSize() uint64 { return 2*uint64(f.offsetSize) - 4 }

// checkTables refuses a unit whose tables are of an unknown version.
func (u *unit) checkTables() error {
	if u.version < tableVersion {
		return nil
	}
	rngListsBase := u.rngListsBase
	if rngListsBase == 0 && u.root.has(atRanges) {
		// GCC refers to its lists directly, which leaves only the first header to be found.
		rngListsBase = u.lengthSize() + rngListsHeaderRest
	}
	if err := u.checkTable(u.file.Addr, u.addrBase, addrHeaderRest, "address"); err != nil {
		return err
	}
	if err := u.checkTable(u.file.StrOffsets, u.strOffsetsBase, strOffsetsHeaderRest, "string offset"); err != nil {
		return err
	}
	return u.checkTable(u.file.RngLists, rngListsBase, rngListsHeaderRest, "range list")
}

// checkTable checks the header that ends at base. Units may share a table, and then
// what comes before base is no header: it has no length that fits, or no version.
func (u *unit) checkTable(s *section.Section, base, headerRest uint64, what string) error {
	if base < headerRest+uint64(u.offsetSize) || base > s.Size() {
		return nil
	}
	c := s.At(base - headerRest - uint64(u.offsetSize))
	length := c.Uint(u.offsetSize)
	isHeader := headerRest <= length && length <= c.Left()
	if version := c.U16(); isHeader && version != 0 && version != tableVersion {
		c.Failf(section.ErrUnsupported, "%s table version %d; version %d is supported", what, version, tableVersion)
	}
	return c.Err()
}
