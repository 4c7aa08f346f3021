package profdata

import (
	"cmp"
	"fmt"

	"github.com/pgokit/pgokit/profraw"
)

// Compilers says which compilers may have made a profile's counts. Each compiler is given
// as the version of the indexed format that it reads; see [VersionOfLLVM]. The type is
// comparable. Its zero value means that they are unknown, as for a profile in text.
type Compilers struct {
	_ struct{}

	// Oldest and Newest bound the versions. They differ after a merge of unlike
	// inputs, and where several releases write one raw version: raw version 10
	// comes from LLVM 19 to 22, and so has the bounds 12 and 13.
	Oldest, Newest int

	// Bitmaps is an indexed version in which the bitmaps of MC/DC coverage mean what they
	// meant in the program. It is 0 if there is no such version, or if it is not known.
	Bitmaps int
}

// indexedVersionsOf returns the versions that the oldest and the newest compiler
// that can have made a raw profile read.
func indexedVersionsOf(module *profraw.Profile) (oldest, newest int) {
	rawVersion := cmp.Or(module.Version, profraw.DefaultVersion)
	for release := firstRelease; VersionOfLLVM(release) != 0; release++ {
		if profraw.VersionOfLLVM(release) == rawVersion {
			newest = VersionOfLLVM(release)
			oldest = cmp.Or(oldest, newest)
		}
	}
	// Of the releases that share raw version 8, only the last takes timestamps.
	if module.Flags&profraw.Temporal != 0 {
		oldest = min(max(oldest, tracesVersion), newest)
	}
	return oldest, newest
}

// compilersBetween returns the compilers that may have made p, which comes from a single one.
func (p *Profile) compilersBetween(oldest, newest int) Compilers {
	compilers := Compilers{Oldest: oldest, Newest: newest}
	if p.hasBitmaps() {
		compilers.Bitmaps = oldest
	}
	return compilers
}

// with returns the compilers of a sum once p is added to it.
func (c Compilers) with(p *Profile) (Compilers, error) {
	if len(p.Functions) == 0 || p.Compilers == (Compilers{}) {
		return c, nil
	}
	if p.Compilers.Bitmaps != 0 && p.hasBitmaps() {
		if !c.suitsBitmaps(p.Compilers.Bitmaps) {
			return c, fmt.Errorf("%w: the MC/DC bitmaps of LLVM 18 and those of later releases mean different things, "+
				"and the inputs have both; build with one release", ErrKindMismatch)
		}
		c.Bitmaps = lowestKnown(c.Bitmaps, p.Compilers.Bitmaps)
	}
	c.Oldest = lowestKnown(c.Oldest, p.Compilers.Oldest)
	c.Newest = max(c.Newest, p.Compilers.Newest)
	return c, nil
}

// lowestKnown returns the lower of two versions, where 0 is an unknown one.
func lowestKnown(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// suitsBitmaps reports whether the bitmaps keep their meaning in a version.
func (c Compilers) suitsBitmaps(version int) bool {
	return c.Bitmaps == 0 || (c.Bitmaps < pathBitmapVersion) == (version < pathBitmapVersion)
}

func (p *Profile) hasBitmaps() bool {
	for i := range p.Functions {
		if len(p.Functions[i].Bitmap) > 0 {
			return true
		}
	}
	return false
}
