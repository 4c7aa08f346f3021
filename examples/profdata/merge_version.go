package main

import (
	"fmt"

	"github.com/pgokit/pgokit/profraw/profdata"
)

// The releases of LLVM that --for-llvm takes.
const (
	oldestRelease = 13
	newestRelease = 23
)

// noteUnsureVersion says which --for-llvm to give, if the default version of p
// may not suit the compiler that built the program.
func (m *mergeCommand) noteUnsureVersion(p *profdata.Profile) {
	version, isSure := p.SuitedVersion()
	if isSure {
		return
	}
	oldest, newest := p.Compilers.Oldest, p.Compilers.Newest
	if oldest == 0 {
		m.Logf("note: text does not tell which LLVM made it. The output has indexed version %d, in which MC/DC "+
			"bitmaps are those of LLVM 19 and later, and front-end hashes those of 22. Name the release that "+
			"built the program, as in --for-llvm=18", version)
		return
	}
	m.Logf("note: the inputs may come from %s. The output has indexed version %d, that of %s, which may not "+
		"suit the others. Name the release that is to use it, as in --for-llvm=%d",
		releasesOf(oldest, newest), version, releasesOf(version, version), otherRelease(p.Compilers, version))
}

// releasesOf names the releases of LLVM whose indexed versions lie between two.
func releasesOf(oldest, newest int) string {
	first, last := releaseRange(oldest, newest)
	switch {
	case last < first:
		return fmt.Sprintf("LLVM before %d", oldestRelease)
	case oldest < profdata.MinVersion:
		return fmt.Sprintf("LLVM %d or older", last)
	case first == last:
		return fmt.Sprintf("LLVM %d", first)
	}
	return fmt.Sprintf("LLVM %d to %d", first, last)
}

func releaseRange(oldest, newest int) (first, last int) {
	first, last = oldestRelease, newestRelease
	for first < newestRelease && profdata.VersionOfLLVM(first) < oldest {
		first++
	}
	for last >= oldestRelease && profdata.VersionOfLLVM(last) > newest {
		last--
	}
	return first, last
}

// otherRelease returns a release among the compilers that does not have the given version.
func otherRelease(compilers profdata.Compilers, version int) int {
	first, last := releaseRange(compilers.Oldest, compilers.Newest)
	if version < compilers.Newest {
		return max(first, last)
	}
	return first
}
