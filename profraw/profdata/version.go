package profdata

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// SuitedVersion returns the indexed version that p is written in by default. It
// is the newest that all of p's [Compilers] read, or [DefaultVersion]
// if they are not known. The counts of a file older than [MinVersion] stay in
// its version, or in 4 if it is older still.
//
// If isSure is false, the version may not suit the compiler that built the
// program, and the user should name that compiler. These are the cases.
//
//   - clang takes the version to say how its front end hashed functions, and LLVM
//     22 changed the hash but not the raw version. The choice between 12 and 13 then
//     goes by what the hashes look like.
//   - The counts come from several compilers, and no version suits them all.
//   - There are MC/DC bitmaps from an unknown compiler, which is taken to be LLVM 19 or later.
//   - There are front-end hashes from an unknown compiler that clang 22 cannot have made.
func (p *Profile) SuitedVersion() (version int, isSure bool) {
	compilers := p.Compilers
	isSure = compilers.Bitmaps != 0 || !p.hasBitmaps()
	if compilers.Oldest == 0 {
		hasOlderHashes := p.isFrontEnd() && p.hasWideHash() && !p.hasRust()
		return DefaultVersion, isSure && !hasOlderHashes
	}
	version = min(max(compilers.Oldest, summaryVersion), MaxVersion)
	if p.isFrontEnd() && hashScheme(compilers.Oldest) != hashScheme(compilers.Newest) {
		// Only the older hash can be wide, and the two agree on packed ones.
		isLastOfWideHashes := version == narrowHashVersion-1
		isSure = isSure && isLastOfWideHashes && p.hasWideHash() && !p.mayMixRustAndClang22()
		if isLastOfWideHashes && p.hasOnlyNarrowDigests() {
			version = narrowHashVersion
		}
	}
	for later := version; later <= MaxVersion; later++ {
		if lost, _ := p.losses(later); len(lost) == 0 {
			return later, isSure && later == version
		}
	}
	return version, false
}

// losses lists what a version has no place for or gives another meaning, and
// reports whether the counters would be misread without some of it.
func (p *Profile) losses(version int) (lost []string, vital bool) {
	if version < tracesVersion && len(p.Traces) > 0 {
		lost = append(lost, "temporal traces")
	}
	switch {
	case !p.hasBitmaps():
	case version < bitmapVersion:
		lost = append(lost, "MC/DC bitmaps")
	case !p.Compilers.suitsBitmaps(version):
		lost = append(lost, "MC/DC bitmaps (their bits change meaning at version 12, between LLVM 18 and 19)")
	}
	hasVTables := func(fn Function) bool { return len(fn.Sites.VTables) > 0 }
	if version < vtableVersion && slices.ContainsFunc(p.Functions, hasVTables) {
		lost = append(lost, "vtables")
	}
	vital = version < loopEntriesVersion && p.Flags&profraw.LoopEntries != 0
	if vital {
		lost = append(lost, "the meaning of its counters (loop entries)")
	}
	return lost, vital
}

// lostHashes is the loss that [Profile.hasOtherHashes] finds.
const lostHashes = "clang's match of some front-end functions (it would hash them another way; llvm-cov would not)"

// hasOtherHashes reports whether clang, given p in a version, is known to look for
// other hashes or counters than some of p's functions have.
func (p *Profile) hasOtherHashes(version int) bool {
	compilers := p.Compilers
	switch {
	case !p.isFrontEnd() || compilers.Oldest == 0:
		return false
	case compilers.Newest < operatorCountersVersion:
		return hashScheme(version) != hashScheme(compilers.Newest)
	case version >= narrowHashVersion:
		return compilers.Newest < narrowHashVersion && p.hasWideHash()
	}
	return compilers.Oldest >= narrowHashVersion && p.hasOnlyNarrowDigests()
}

// hashScheme returns the lowest version in which clang's front end hashes and
// counts a function as it does in the given one.
func hashScheme(version int) int {
	if version >= narrowHashVersion {
		return narrowHashVersion
	}
	return min(max(version, summaryVersion), operatorCountersVersion)
}

func (p *Profile) isFrontEnd() bool { return p.Flags&profraw.IR == 0 }

func (p *Profile) hasWideHash() bool {
	return slices.ContainsFunc(p.Functions, func(fn Function) bool { return wire.IsWideHash(fn.Hash) })
}

// isRust goes by the mangling that rustc uses when it instruments for coverage.
func isRust(fn Function) bool { return strings.HasPrefix(fn.Name, "_R") }

func (p *Profile) hasRust() bool { return slices.ContainsFunc(p.Functions, isRust) }

// mayMixRustAndClang22 reports whether the wide hashes may all be rustc's, which
// makes them in any release, while clang 22 made some narrow digest.
func (p *Profile) mayMixRustAndClang22() bool {
	isOfClang22 := func(fn Function) bool {
		return !isRust(fn) && !wire.IsWideHash(fn.Hash) && !wire.IsPackedHash(fn.Hash)
	}
	return p.hasRust() && slices.ContainsFunc(p.Functions, isOfClang22)
}

// hasOnlyNarrowDigests reports whether some hashes are digests and none is wide.
// Before LLVM 22, each digest has one chance in 16 of being narrow.
func (p *Profile) hasOnlyNarrowDigests() bool {
	isDigest := func(fn Function) bool { return !wire.IsPackedHash(fn.Hash) }
	return slices.ContainsFunc(p.Functions, isDigest) && !p.hasWideHash()
}
