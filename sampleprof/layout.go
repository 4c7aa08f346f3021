package sampleprof

import (
	"encoding/binary"
	"fmt"
)

// Both binary formats begin with a magic number, whose lowest byte names the
// format, and a version. Numbers are ULEB128 unless said otherwise.
const (
	magicPrefix   = 0x5350524f463432 // "SPROF42"
	binaryVersion = 103

	magicCompact   byte = 0x02
	magicExtBinary byte = 0x04
	magicBinary    byte = 0xff
)

func hasMagic(head []byte) bool {
	magic, _ := binary.Uvarint(head)
	return magic>>8 == magicPrefix
}

// A sectionHeader is an entry of an extbinary file's table of sections: four
// little-endian words.
type sectionHeader struct {
	kind         sectionKind
	flags        sectionFlags
	offset, size uint64
}

const sectionHeaderSize = 4 * 8

type sectionKind uint64

const (
	sectionSummary   sectionKind = 1
	sectionNames     sectionKind = 2
	sectionSymbols   sectionKind = 3
	sectionOffsets   sectionKind = 4
	sectionMetadata  sectionKind = 5
	sectionContexts  sectionKind = 6
	sectionFunctions sectionKind = 32
)

func (k sectionKind) String() string {
	switch k {
	case sectionSummary:
		return "the summary"
	case sectionNames:
		return "the name table"
	case sectionSymbols:
		return "the symbol list"
	case sectionOffsets:
		return "the offset table"
	case sectionMetadata:
		return "the function metadata"
	case sectionContexts:
		return "the context table"
	case sectionFunctions:
		return "the function section"
	}
	return fmt.Sprintf("a section of type %d", uint64(k))
}

// The low half of sectionFlags means the same in all sections; the high half
// depends on the kind.
type sectionFlags uint64

const (
	flagCompressed sectionFlags = 1

	summaryPartial       sectionFlags = 1 << 32
	summaryContexts      sectionFlags = 1 << 33
	summaryFlowSensitive sectionFlags = 1 << 34
	summaryPreInlined    sectionFlags = 1 << 36
	summaryVTables       sectionFlags = 1 << 37

	namesMD5         sectionFlags = 1 << 32
	namesFixedLength sectionFlags = 1 << 33
	namesUniqSuffix  sectionFlags = 1 << 34

	offsetsOrdered sectionFlags = 1 << 32

	metadataChecksums  sectionFlags = 1 << 32
	metadataAttributes sectionFlags = 1 << 33
)

// summaryFlags pairs a profile's flags with those that its summary carries.
var summaryFlags = [...]struct {
	profile Flags
	section sectionFlags
}{
	{Partial, summaryPartial},
	{ContextSensitive, summaryContexts},
	{FlowSensitive, summaryFlowSensitive},
	{PreInlined, summaryPreInlined},
}
