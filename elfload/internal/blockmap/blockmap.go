// Package blockmap decodes LLVM's basic-block address map, versions 1 to 5.
//
// A section is a run of records, one for each function. Numbers are ULEB128 unless a
// width is given, and a name in brackets is the feature that a field needs.
//
//	record   u8 version, features (u8, and u16 from version 5)
//	         [ranges] the number of ranges, which is otherwise 1
//	         each range
//	         [entry count] the function's count in the compiler's profile
//	         the analysis of each block
//	range    u64 address, the number of blocks, and each block unless [no blocks]
//	block    its id (from version 2), the padding before it
//	         [calls] the number of calls, and each one's distance from the one before
//	         its size from the last call on, its flags
//	         [hashes] u64 hash
//	analysis [frequencies] frequency
//	         [post-link] count
//	         [probabilities] the number of successors, and for each an id, a
//	         probability and a [post-link] count
package blockmap

import (
	"debug/elf"
	"math"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// The types of the map's sections.
const (
	SectionType elf.SectionType = 0x6fff4c0a
	// UnversionedType is what LLVM 14 and older write, which this package does not read.
	UnversionedType elf.SectionType = 0x6fff4c08
)

// A Function is one record.
type Function struct {
	Version int
	Ranges  []Range
}

// A Range is blocks that follow each other in memory.
type Range struct {
	// End is that of the last block, or Start if there is none.
	Start, End uint64
	Blocks     []Block
}

// A Block is a basic block.
type Block struct {
	ID         uint32
	Flags      Flags
	Addr, Size uint64
}

// Flags say how control enters and leaves a block.
type Flags uint32

// The flags of a block.
const (
	Returns Flags = 1 << iota
	TailCalls
	IsLandingPad
	FallsThrough
	JumpsIndirectly

	knownFlags = JumpsIndirectly<<1 - 1
)

// The versions that changed the layout, other than by adding a feature.
const (
	oldestVersion       = 1
	versionWithIDs      = 2
	versionWideFeatures = 5
	newestVersion       = 5
)

// A featureSet says which optional fields a record has.
type featureSet uint16

const (
	hasEntryCount featureSet = 1 << iota
	hasFrequencies
	hasProbabilities
	hasRanges
	hasNoBlocks
	hasCalls
	hasHashes
	hasPostLink
)

// featuresOf has the features that each version knows.
var featuresOf = [newestVersion + 1]featureSet{
	2: hasNoBlocks<<1 - 1,
	3: hasCalls<<1 - 1,
	4: hasHashes<<1 - 1,
	5: hasPostLink<<1 - 1,
}

// A reader decodes one record.
type reader struct {
	*section.Cursor
	version  int
	features featureSet
}

// Read decodes the record at c. The result means nothing if c has an error afterwards.
func Read(c *section.Cursor) Function {
	r := reader{Cursor: c}
	r.readHeader()
	numRanges := uint64(1)
	if r.has(hasRanges) {
		numRanges = r.number()
	}
	if numRanges == 0 {
		r.Failf(section.ErrMalformed, "a function has no range of blocks")
	}
	fn := Function{Version: r.version}
	for ; numRanges > 0 && r.Err() == nil; numRanges-- {
		fn.Ranges = append(fn.Ranges, r.readRange())
	}
	if r.has(hasEntryCount) {
		r.ULEB()
	}
	for _, part := range fn.Ranges {
		for range part.Blocks {
			r.skipAnalysis()
		}
	}
	return fn
}

func (r *reader) has(feature featureSet) bool { return r.features&feature != 0 }

// number reads a field that LLVM keeps in 32 bits.
func (r *reader) number() uint64 {
	n := r.ULEB()
	if n > math.MaxUint32 {
		r.Failf(section.ErrMalformed, "the number %d does not fit in 32 bits", n)
		return 0
	}
	return n
}

func (r *reader) readHeader() {
	r.version = int(r.U8())
	if r.version < oldestVersion || r.version > newestVersion {
		r.Failf(section.ErrUnsupported, "version %d of the basic-block address map; versions %d to %d are supported",
			r.version, oldestVersion, newestVersion)
		return
	}
	if r.version >= versionWideFeatures {
		r.features = featureSet(r.U16())
	} else {
		r.features = featureSet(r.U8())
	}
	if unknown := r.features &^ featuresOf[r.version]; unknown != 0 {
		r.Failf(section.ErrUnsupported, "unknown feature %#x in version %d of the basic-block address map",
			uint16(unknown), r.version)
	}
}

func (r *reader) readRange() Range {
	part := Range{Start: r.U64()}
	numBlocks := r.number()
	if r.has(hasNoBlocks) {
		numBlocks = 0
	}
	var length uint64
	for position := uint64(0); position < numBlocks && r.Err() == nil; position++ {
		id := position
		if r.version >= versionWithIDs {
			id = r.number()
		}
		offset := length + r.number()
		size := r.readSize()
		length = offset + size
		if length > math.MaxUint32 {
			r.Failf(section.ErrMalformed, "a function's blocks span more than 4 GiB")
		}
		block := Block{ID: uint32(id), Flags: r.readFlags(), Addr: part.Start + offset, Size: size}
		part.Blocks = append(part.Blocks, block)
		if r.has(hasHashes) {
			r.U64()
		}
	}
	part.End = part.Start + length
	return part
}

// readSize adds up the pieces into which its calls cut a block. It stops early once they
// are too many bytes for a function.
func (r *reader) readSize() (size uint64) {
	numPieces := uint64(1)
	if r.has(hasCalls) {
		numPieces += r.number()
	}
	for ; numPieces > 0 && r.Err() == nil && size <= math.MaxUint32; numPieces-- {
		size += r.number()
	}
	return size
}

func (r *reader) readFlags() Flags {
	flags := Flags(r.number())
	if unknown := flags &^ knownFlags; unknown != 0 {
		r.Failf(section.ErrUnsupported, "unknown flag %#x of a basic block", uint32(unknown))
	}
	return flags
}

// skipAnalysis moves past what the compiler expected of one block.
func (r *reader) skipAnalysis() {
	if !r.has(hasFrequencies | hasProbabilities) {
		return
	}
	if r.has(hasFrequencies) {
		r.ULEB()
	}
	r.skipPostLinkCount()
	if !r.has(hasProbabilities) {
		return
	}
	for successors := r.ULEB(); successors > 0 && r.Err() == nil; successors-- {
		r.number() // id
		r.number() // probability
		r.skipPostLinkCount()
	}
}

func (r *reader) skipPostLinkCount() {
	if r.has(hasPostLink) {
		r.ULEB()
	}
}
