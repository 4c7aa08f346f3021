package sampleprof

import (
	"encoding/binary"
	"fmt"
)

// Both binary formats begin with a magic number, whose lowest byte names the
// format, and a version. Numbers are ULEB128 unless said otherwise.
const (
	magicPrefix   = 0x5350524f463432 // "SPROF42"
	binaryVersion = 103              // the one that is written, and the only one of the plain format

	// Version 104 of extbinary changes nothing that flags do not say.
	compositeVersion = 105 // adds the composite sections
	latestVersion    = compositeVersion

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

const (
	wordSize          = 8
	sectionHeaderSize = 4 * wordSize
)

type sectionKind uint64

const (
	sectionSummary   sectionKind = 1
	sectionNames     sectionKind = 2
	sectionSymbols   sectionKind = 3
	sectionOffsets   sectionKind = 4
	sectionMetadata  sectionKind = 5
	sectionContexts  sectionKind = 6
	sectionFunctions sectionKind = 32

	// These take the places of sectionOffsets and sectionFunctions.
	sectionCompositeOffsets   sectionKind = 7
	sectionCompositeFunctions sectionKind = 33
)

// knownSections has the name of each kind of section, and its own flags.
var knownSections = map[sectionKind]struct {
	name  string
	flags sectionFlags
}{
	sectionSummary: {
		"the summary",
		summaryPartial | summaryContexts | summaryFlowSensitive | summaryPreInlined | summaryVTables,
	},
	sectionNames:     {"the name table", namesMD5 | namesFixedLength | namesUniqSuffix | namesIndexed},
	sectionSymbols:   {"the symbol list", symbolsMD5},
	sectionOffsets:   {"the offset table", offsetsOrdered | offsetsIndexed},
	sectionMetadata:  {"the function metadata", metadataChecksums | metadataAttributes},
	sectionContexts:  {"the context table", 0},
	sectionFunctions: {"the function section", 0},

	sectionCompositeOffsets:   {"the composite offset table", offsetsOrdered | offsetsIndexed},
	sectionCompositeFunctions: {"the composite function section", 0},
}

func (k sectionKind) isKnown() bool {
	_, ok := knownSections[k]
	return ok
}

func (k sectionKind) String() string {
	if k.isKnown() {
		return knownSections[k].name
	}
	return fmt.Sprintf("a section of type %d", uint64(k))
}

// unknownFlags returns the flags of s whose meaning is not known. A section of an
// unknown kind is never read, so its own flags do not matter.
func (s sectionHeader) unknownFlags() sectionFlags {
	unknown := s.flags &^ (flagCompressed | flagFlat | knownSections[s.kind].flags)
	if !s.kind.isKnown() {
		return unknown & commonFlags
	}
	return unknown
}

// The low half of sectionFlags means the same in all sections; the high half
// depends on the kind.
type sectionFlags uint64

const (
	flagCompressed sectionFlags = 1 << 0
	flagFlat       sectionFlags = 1 << 1 // says only that the functions have no inlinees

	commonFlags sectionFlags = 1<<32 - 1

	summaryPartial       sectionFlags = 1 << 32
	summaryContexts      sectionFlags = 1 << 33
	summaryFlowSensitive sectionFlags = 1 << 34
	summaryPreInlined    sectionFlags = 1 << 36
	summaryVTables       sectionFlags = 1 << 37

	namesMD5         sectionFlags = 1 << 32
	namesFixedLength sectionFlags = 1 << 33
	namesUniqSuffix  sectionFlags = 1 << 34
	namesIndexed     sectionFlags = 1 << 35

	symbolsMD5 sectionFlags = 1 << 32

	offsetsOrdered sectionFlags = 1 << 32
	offsetsIndexed sectionFlags = 1 << 33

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
