// Package gcc knows what each release of GCC expects of an AutoFDO profile:
//
//	release    file        discriminators             a name loses
//	11         version 1   ignored                    all from its first dot
//	12         version 2   ignored                    the same
//	13 to 15   version 2   must match                 the same
//	16         version 3   must match, numbered anew  the suffixes of late clones
//
// Up to 15, two entries that come to the same name or location replace each other.
package gcc

import (
	"fmt"
	"regexp"
	"strconv"
)

// A Release is the first number of GCC's version.
type Release int

// The releases in which something changed. Later ones are taken to be like the newest.
const (
	Oldest             Release = 11
	WithVersion2       Release = 12
	WithDiscriminators Release = 13
	WithVersion3       Release = 16
	Newest             Release = 16
)

// Check returns an error for a release that no profile can be made for.
func (r Release) Check() error {
	if r < Oldest {
		return fmt.Errorf("there are profiles for GCC %d and later, and none for GCC %d", Oldest, r)
	}
	return nil
}

// FileVersion returns the only version of the file that the release reads.
func (r Release) FileVersion() uint32 {
	switch {
	case r >= WithVersion3:
		return 3
	case r >= WithVersion2:
		return 2
	}
	return 1
}

// UsesDiscriminators reports whether the release tells the blocks of a line apart.
func (r Release) UsesDiscriminators() bool { return r >= WithDiscriminators }

// TakesTargets reports whether the release can be given the targets of a call. GCC 11 takes
// a target's count for the length of a table, and crashes if it is large. It is spared that
// only where it promotes the call, which it does if the target is an inlinee there too.
func (r Release) TakesTargets() bool { return r >= WithVersion2 }

// VectorizesZeros reports whether the release can vectorize a loop that has a block with
// the count 0. GCC 11 and 12 divide by that count.
func (r Release) VectorizesZeros() bool { return r > WithVersion2 }

// UsesFiles reports whether the release tells functions of one name apart by their source files.
func (r Release) UsesFiles() bool { return r >= WithVersion3 }

// NumbersLike reports whether two releases give a block the same discriminator.
func (r Release) NumbersLike(other Release) bool {
	return r.UsesDiscriminators() == other.UsesDiscriminators() && r.UsesFiles() == other.UsesFiles()
}

// Alike names the releases whose files cannot be told from this one's, such as "13 to 15".
func (r Release) Alike() string {
	if r.UsesDiscriminators() && !r.UsesFiles() {
		return fmt.Sprintf("%d to %d", WithDiscriminators, WithVersion3-1)
	}
	return strconv.Itoa(int(r))
}

// producerPattern matches "GNU C17 12.2.0 -O2", and after link-time optimization "GNU GIMPLE 12.2.0".
var producerPattern = regexp.MustCompile(`^GNU \S+ (\d{1,3})\.\d`)

// ReleaseOf returns the release that DWARF names as a unit's producer, or 0 for another compiler.
func ReleaseOf(producer string) Release {
	match := producerPattern.FindStringSubmatch(producer)
	if match == nil || IsAssembler(producer) { // GNU's assembler has the version of binutils there.
		return 0
	}
	release, _ := strconv.Atoi(match[1])
	return Release(release)
}

// A Discriminator is one of DWARF's, unpacked.
type Discriminator struct {
	// Base is what the compiler looks for in a profile.
	Base uint32
	// Copy numbers the copies that unrolling and versioning make of a block. Their counts add up.
	Copy uint32
	// Factor is how many iterations of a loop one execution stands for.
	Factor uint64
}

// Unpack returns the parts of a discriminator that the release wrote. Up to 15 it is a plain
// number. From 16 on, its bits are the base, the factor and the copy, from the lowest up.
func (r Release) Unpack(raw uint32) Discriminator {
	if r < WithVersion3 {
		return Discriminator{Base: raw, Factor: 1}
	}
	const baseBits, factorBits, copyBits = 8, 7, 11
	factor := raw >> baseBits & (1<<factorBits - 1)
	return Discriminator{
		Base:   raw & (1<<baseBits - 1),
		Copy:   raw >> (baseBits + factorBits) & (1<<copyBits - 1),
		Factor: uint64(max(factor, 1)),
	}
}
