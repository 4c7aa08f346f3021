package profdata

import (
	"cmp"
	"fmt"

	"github.com/pgokit/pgokit/profraw"
)

// An Origin says which compilers may have made a profile's counts. Each compiler is given
// as the version of the indexed format that it reads; see [VersionOfLLVM]. Origins are
// comparable. The zero value is an unknown origin, such as that of a profile in text.
type Origin struct {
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

// originBetween returns the origin of p, which comes from a single compiler.
func (p *Profile) originBetween(oldest, newest int) Origin {
	origin := Origin{Oldest: oldest, Newest: newest}
	if p.hasBitmaps() {
		origin.Bitmaps = oldest
	}
	return origin
}

// with returns the origin of a sum once p is added to it.
func (o Origin) with(p *Profile) (Origin, error) {
	if len(p.Functions) == 0 || p.Origin == (Origin{}) {
		return o, nil
	}
	if p.Origin.Bitmaps != 0 && p.hasBitmaps() {
		if !o.suitsBitmaps(p.Origin.Bitmaps) {
			return o, fmt.Errorf("%w: the MC/DC bitmaps of LLVM 18 and those of later releases mean different things, "+
				"and the inputs have both; build with one release", ErrKindMismatch)
		}
		o.Bitmaps = lowestKnown(o.Bitmaps, p.Origin.Bitmaps)
	}
	o.Oldest = lowestKnown(o.Oldest, p.Origin.Oldest)
	o.Newest = max(o.Newest, p.Origin.Newest)
	return o, nil
}

// lowestKnown returns the lower of two versions, where 0 is an unknown one.
func lowestKnown(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// suitsBitmaps reports whether the bitmaps keep their meaning in a version.
func (o Origin) suitsBitmaps(version int) bool {
	return o.Bitmaps == 0 || (o.Bitmaps < pathBitmapVersion) == (version < pathBitmapVersion)
}

func (p *Profile) hasBitmaps() bool {
	for i := range p.Functions {
		if len(p.Functions[i].Bitmap) > 0 {
			return true
		}
	}
	return false
}
