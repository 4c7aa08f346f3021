// Package discriminator unpacks DWARF discriminators, which tell apart the
// blocks of one source line.
package discriminator

// An LLVM is a discriminator as LLVM packs it.
//
// Ordinarily it is a row of fields from the low bits up: the base discriminator,
// and then the duplication factor. Each field has one of three forms:
//
//	1                   the value 0
//	0vvvvv0             a value of 5 bits
//	vvvvvvv1vvvvv0      a value of 12 bits
//
// On a call in a binary with pseudo probes, it describes the call's probe instead.
// Its low three bits are then all set.
type LLVM uint32

// field returns the lowest field and the rest.
func (d LLVM) field() (uint32, LLVM) {
	const isZero, isLong = 1, 0x40
	low := uint32(d>>1) & 0x1f
	switch {
	case d&isZero != 0:
		return 0, d >> 1
	case d&isLong == 0:
		return low, d >> 7
	}
	high := uint32(d>>7) & 0x7f
	return high<<5 | low, d >> 14
}

const (
	probeMark = 7
	// probeHasBase is set if a probe's index has 13 bits, with 3 bits of a base
	// discriminator above it. Otherwise the index has all 16.
	probeHasBase = 1 << 28
)

func (d LLVM) isProbe() bool { return d&probeMark == probeMark && d > probeMark }

// ProbeIndex returns the index of the probe that d describes.
func (d LLVM) ProbeIndex() uint32 {
	if d&probeHasBase != 0 {
		return uint32(d>>3) & 0x1fff
	}
	return uint32(d>>3) & 0xffff
}

// Base returns the discriminator that a profile has.
func (d LLVM) Base() uint32 {
	switch {
	case !d.isProbe():
		base, _ := d.field()
		return base
	case d&probeHasBase != 0:
		return uint32(d>>16) & 7
	}
	return d.ProbeIndex()
}

// Factor returns how many iterations of a loop one execution stands for, after
// unrolling or vectorization.
func (d LLVM) Factor() uint64 {
	_, rest := d.field()
	factor, _ := rest.field()
	return uint64(max(factor, 1))
}
