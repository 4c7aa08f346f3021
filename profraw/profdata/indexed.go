package profdata

import "github.com/pgokit/pgokit/profraw"

// The indexed versions that this package writes. A compiler reads the version
// that [VersionOfLLVM] gives, and all before it. MaxVersion may grow.
const (
	MinVersion     = 7
	MaxVersion     = 14
	DefaultVersion = 13 // of LLVM 22
)

const (
	indexedMagic      = "\xfflprofi\x81"
	oldestReadVersion = 4 // laid out as 7 is

	versionOffset   = len(indexedMagic)
	fixedHeaderSize = 4 * 8 // the magic number, the version, an unused word and the method of hashing
	cutoffSize      = 3 * 8 // a share, a count and a number of counters
)

// The first indexed version with each feature.
const (
	memProfVersion     = 8
	binaryIDsVersion   = 9
	tracesVersion      = 10
	bitmapVersion      = 11
	vtableVersion      = 12
	loopEntriesVersion = 12
	packedVersion      = 14 // a bitmap byte takes one byte instead of eight
)

// VersionOfLLVM returns the newest indexed version that a major release of LLVM
// reads, or 0 for a release that this package does not know.
func VersionOfLLVM(major int) int {
	const first = 13
	versions := [...]int{7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14}
	if major < first || major-first >= len(versions) {
		return 0
	}
	return versions[major-first]
}

// indexedOffsets end the header. Each is where a section begins, or 0.
type indexedOffsets struct {
	table, memProf, binaryIDs, traces, vtableNames uint64
}

// fields lists the offsets that a version has, as they lie in the file.
func (o *indexedOffsets) fields(version int) []*uint64 {
	fields := []*uint64{&o.table, &o.memProf, &o.binaryIDs, &o.traces, &o.vtableNames}
	for i, since := range []int{memProfVersion, binaryIDsVersion, tracesVersion, vtableVersion} {
		if version < since {
			return fields[:i+1]
		}
	}
	return fields
}

// summaryKinds says, for each summary after the header, whether it is of the
// context-sensitive counts.
func summaryKinds(flags profraw.Flags) []bool {
	if flags&profraw.ContextSensitive != 0 {
		return []bool{false, true}
	}
	return []bool{false}
}
