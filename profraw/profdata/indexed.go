package profdata

import "github.com/pgokit/pgokit/profraw"

// The indexed versions that can be asked for. A compiler reads the version that
// [VersionOfLLVM] gives, and all before it. MaxVersion may grow.
const (
	MinVersion     = 7
	MaxVersion     = 14
	DefaultVersion = 13 // of LLVM 22, for counts whose [Compilers] are not known
)

const (
	indexedMagic      = "\xfflprofi\x81"
	oldestReadVersion = 1

	versionOffset   = len(indexedMagic)
	fixedHeaderSize = 4 * 8 // the magic number, the version, an unused word and the method of hashing
	cutoffSize      = 3 * 8 // a share, a count and a number of counters
)

// The first indexed version with each feature.
const (
	numCountersVersion = 2 // before it, a name has one function, whose counters fill its entry
	valuesVersion      = 3
	summaryVersion     = 4
	memProfVersion     = 8
	binaryIDsVersion   = 9
	tracesVersion      = 10
	bitmapVersion      = 11
	vtableVersion      = 12
	loopEntriesVersion = 12
	packedVersion      = 14 // a bitmap byte takes one byte instead of eight
)

// The indexed versions at which a field keeps its place and changes its meaning.
const (
	// Before it, clang's front end gives the operators && and || one counter less.
	// Versions 5 and 6 each bring another hash, too.
	operatorCountersVersion = 7

	// Before it, llvm-cov takes a bit of an MC/DC bitmap for a row of a decision's
	// truth table, and from it on for a path through the decision.
	pathBitmapVersion = 12

	// From it on, clang's front end cuts its hashes to 60 bits.
	narrowHashVersion = 13
)

// firstRelease is the oldest release of LLVM that this package knows.
const firstRelease = 13

// VersionOfLLVM returns the newest indexed version that a major release of LLVM
// reads, or 0 for a release that this package does not know.
func VersionOfLLVM(major int) int {
	versions := [...]int{7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14}
	if major < firstRelease || major-firstRelease >= len(versions) {
		return 0
	}
	return versions[major-firstRelease]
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
