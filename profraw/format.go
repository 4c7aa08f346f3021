package profraw

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

const (
	magic64 uint64 = 0xff6c70726f667281 // "\xfflprofr\x81"
	magic32 uint64 = 0xff6c70726f665281 // "\xfflprofR\x81"

	magicSize = 8
)

// splitVersionWord returns the halves of the word that follows the magic number.
func splitVersionWord(word uint64) (version uint32, flags Flags) {
	return uint32(word), Flags(word &^ math.MaxUint32)
}

// The first version with each feature.
const (
	relativeVersion    = wire.RelativeVersion // also pads binary ids
	coverageVersion    = 8                    // the flags from DebugCorrelate to EntryOnly, and Temporal
	bitmapVersion      = wire.BitmapVersion
	pathBitmapVersion  = 10 // a bit stands for a path through a decision, and no longer for a row of its truth table
	vtableVersion      = wire.VTableVersion
	loopEntriesVersion = 10
	uniformVersion     = wire.UniformVersion
)

// A format is all that decides how a profile is encoded.
type format struct {
	version     int
	flags       Flags
	pointerSize int
	order       byteorder.Order
}

func newFormat(version int, flags Flags, pointerSize int, bigEndian bool) (format, error) {
	f := format{cmp.Or(version, DefaultVersion), flags, cmp.Or(pointerSize, 8), byteorder.Order(bigEndian)}
	switch {
	case f.pointerSize != 4 && f.pointerSize != 8:
		return f, invalidf("PointerSize is %d, expected 4 or 8", pointerSize)
	case uint32(flags) != 0:
		return f, invalidf("Flags %#x has bits in the lower half, which holds the version", uint64(flags))
	}
	return f, checkVersion(int64(f.version))
}

func checkVersion(version int64) error {
	if version < MinVersion || version > MaxVersion {
		return fmt.Errorf("%w: raw version %d; versions %d to %d (LLVM 13 to 23) are supported",
			ErrUnsupported, version, MinVersion, MaxVersion)
	}
	return nil
}

// sniff returns the pointer size and byte order of a profile that begins b.
func sniff(b []byte) (f format, ok bool) {
	if len(b) < magicSize {
		return f, false
	}
	for _, order := range []byteorder.Order{byteorder.LittleEndian, byteorder.BigEndian} {
		switch order.Uint64(b) {
		case magic64:
			return format{pointerSize: 8, order: order}, true
		case magic32:
			return format{pointerSize: 4, order: order}, true
		}
	}
	return f, false
}

func (f format) magic() uint64 {
	if f.pointerSize == 4 {
		return magic32
	}
	return magic64
}

func (f format) valueKinds() int {
	if f.version < vtableVersion {
		return wire.NumKinds - 1
	}
	return wire.NumKinds
}

func (f format) counterSize() int {
	if f.flags&ByteCoverage != 0 {
		return 1
	}
	return 8
}

// timestampSize is how many bytes precede each function's counts. A record's
// number of counters includes them.
func (f format) timestampSize() int {
	if f.flags&Temporal != 0 {
		return 8
	}
	return 0
}

// wrap cuts the result of pointer arithmetic to the target's width.
func (f format) wrap(v uint64) uint64 {
	return v & (math.MaxUint64 >> (64 - 8*f.pointerSize))
}

func (f format) pointer(b []byte) uint64 {
	if f.pointerSize == 4 {
		return uint64(f.order.Uint32(b))
	}
	return f.order.Uint64(b)
}

func (f format) vtableSize() int { return 8 + 2*f.pointerSize }

// A Section is a part of a profile. More may be added.
type Section int

// The sections, in the order in which they lie in a profile.
const (
	HeaderSection Section = iota
	BinaryIDsSection
	DataSection // a record for each function
	CountersSection
	BitmapSection
	UniformCountersSection
	NamesSection
	VTablesSection
	VTableNamesSection
	ValuesSection
	numSections
)

// String returns the section's name, such as "binary ids".
func (s Section) String() string {
	return enumName(s, "header", "binary ids", "data records", "counters", "bitmap",
		"uniform counters", "names", "vtable records", "vtable names", "value data")
}

// has reports whether the version has a section.
func (f format) has(s Section) bool {
	switch s {
	case BitmapSection:
		return f.version >= bitmapVersion
	case VTablesSection, VTableNamesSection:
		return f.version >= vtableVersion
	case UniformCountersSection:
		return f.version >= uniformVersion
	}
	return true
}

// unit returns the size of what the header counts in a section.
func (f format) unit(s Section) int {
	switch s {
	case DataSection:
		return f.recordSize()
	case CountersSection:
		return f.counterSize()
	case UniformCountersSection:
		return 8
	case VTablesSection:
		return f.vtableSize()
	}
	return 1
}

// statesPadding reports whether the header gives the padding after s.
func statesPadding(s Section) bool { return DataSection <= s && s <= UniformCountersSection }

// A header is what follows the magic number and the version.
type header struct {
	count, padding [numSections]uint64
	// delta is a section's address, less that of the data records if records
	// point into it with relative pointers.
	delta    [numSections]uint64
	lastKind uint64
}

// fields lists h's words as they lie in the file.
func (h *header) fields(f format) []*uint64 {
	fields := []*uint64{&h.count[BinaryIDsSection]}
	for s := DataSection; statesPadding(s) && f.has(s); s++ {
		fields = append(fields, &h.count[s], &h.padding[s])
	}
	if f.has(UniformCountersSection) {
		fields = append(fields, &h.delta[UniformCountersSection])
	}
	fields = append(fields, &h.count[NamesSection], &h.delta[CountersSection])
	if f.has(BitmapSection) {
		fields = append(fields, &h.delta[BitmapSection])
	}
	fields = append(fields, &h.delta[NamesSection])
	if f.has(VTablesSection) {
		fields = append(fields, &h.count[VTablesSection], &h.count[VTableNamesSection])
	}
	return append(fields, &h.lastKind)
}
