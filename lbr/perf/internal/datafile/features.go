package datafile

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/mmap"
)

// readFeatures lists the features that a FeatureVisitor gets.
var readFeatures = []Feature{FeatureBuildID, FeatureArch, FeatureEventDesc, FeatureDirFormat, FeatureCompressed}

// A FeatureVisitor takes the content of a feature. The offset is for errors.
type FeatureVisitor func(feature Feature, data []byte, offset int64) error

// ReadFeatures reads the index that follows the records, and visits the features
// that this package has a name for. It reports whether the file holds
// all of its features, those that are not visited too.
func (h *Header) ReadFeatures(from Sections, visit FeatureVisitor) (whole bool, err error) {
	index, ok, err := from.read(Section{Offset: h.Data.End(), Size: sectionSize * uint64(len(h.Features))})
	if !ok {
		return false, err
	}
	type entry struct {
		feature Feature
		section Section
	}
	var wanted []entry
	var end uint64
	c := abi.NewCursor(index, h.Order)
	for _, feature := range h.Features {
		section := readSection(&c)
		end = max(end, section.End())
		if slices.Contains(readFeatures, feature) {
			wanted = append(wanted, entry{feature, section})
		}
	}
	slices.SortStableFunc(wanted, func(a, b entry) int { return cmp.Compare(a.section.Offset, b.section.Offset) })

	whole = true
	for _, e := range wanted {
		data, ok, err := from.read(e.section)
		if ok {
			err = visit(e.feature, data, int64(e.section.Offset))
		}
		if err != nil {
			return false, err
		}
		whole = whole && ok
	}
	if !whole {
		return false, nil
	}
	return from.reaches(end)
}

// ReadString reads a string of a feature: a length, then padded text.
func ReadString(c *abi.Cursor) string { return abi.CString(c.Bytes(uint64(c.Uint32()))) }

// CheckDirFormat reads [FeatureDirFormat], and refuses a version that is not known.
func CheckDirFormat(c *abi.Cursor, offset int64) error {
	const newest = 1 // 0 is a directory with all of its records in one file
	version := c.Uint64()
	if version > newest {
		return fault.At(offset, fault.ErrUnsupported,
			"the recording has the directory format version %d, and only those up to %d are known", version, newest)
	}
	return nil
}

// CheckCompression reads [FeatureCompressed], and refuses a type that is not known.
func CheckCompression(c *abi.Cursor, offset int64) error {
	const none, zstd = 0, 1
	c.Uint32() // a version that perf neither sets nor checks; a frame of zstd states its own
	kind := c.Uint32()
	if kind != none && kind != zstd {
		return fault.At(offset, fault.ErrUnsupported,
			"the records have the unknown compression type %d, and only zstd is known; record without -z", kind)
	}
	return nil
}

// An EventName is an entry of [FeatureEventDesc].
type EventName struct {
	Name string // as on perf's command line
	IDs  []byte // the words that are the event's ids

	Index, Count uint32 // the entry's place, and the number of entries
}

// ReadEventNames visits each entry of [FeatureEventDesc].
func ReadEventNames(c *abi.Cursor, visit func(EventName)) {
	count := c.Uint32()
	attrSize := c.Uint32()
	for i := uint32(0); i < count && !c.Short(); i++ {
		c.Bytes(uint64(attrSize))
		idCount := c.Uint32()
		name := ReadString(c)
		visit(EventName{Name: name, IDs: c.Array(uint64(idCount), abi.WordSize), Index: i, Count: count})
	}
}

// A FileID is an entry of the table of build ids.
type FileID struct {
	Path    string
	BuildID mmap.BuildID
	Misc    abi.Misc // its mode says whose file it is
}

// ParseFileID parses a [RecordBuildID].
func ParseFileID(rec *abi.Record, order byteorder.Order) (FileID, error) {
	c := abi.NewCursor(rec.Body, order)
	c.Uint32() // the machine
	id := c.Bytes(abi.BuildIDSize)
	size := c.Bytes(4) // one byte, and padding
	if c.Short() {
		return FileID{}, rec.TooShort()
	}
	if rec.Misc.Has(abi.MiscBuildIDSize) { // before perf 5.10, a shorter id was only padded
		id = id[:min(size[0], abi.BuildIDSize)]
	}
	return FileID{Path: abi.CString(c.Rest()), BuildID: mmap.BuildID(id), Misc: rec.Misc}, nil
}

// ReadFileIDs visits each entry of [FeatureBuildID], which is at offset. The
// entries have the form of records.
func ReadFileIDs(table []byte, offset int64, order byteorder.Order, visit func(FileID)) error {
	for len(table) >= abi.HeaderSize {
		_, misc, size := abi.ParseHeader(table, order)
		if size < abi.HeaderSize || size > len(table) {
			return fault.At(offset, fault.ErrMalformed,
				"an entry of the build-id table claims %d of its remaining %d bytes", size, len(table))
		}
		rec := abi.Record{Type: RecordBuildID, Misc: misc, Body: table[abi.HeaderSize:size], Offset: offset}
		id, err := ParseFileID(&rec, order)
		if err != nil {
			return err
		}
		visit(id)
		table = table[size:]
		offset += int64(size)
	}
	return nil
}
