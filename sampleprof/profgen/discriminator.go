package profgen

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
)

// A discriminator is the DWARF discriminator as LLVM packs it. Ordinarily it is
// a row of fields from the low bits up: the base discriminator, which tells the
// blocks of a line apart, then the duplication factor. On a call in a binary
// with pseudo probes it describes the call's probe instead.
type discriminator uint32

// field returns the lowest field and the rest. A set low bit stands for 0;
// otherwise five bits of value follow, and seven more if the next bit is set.
func (d discriminator) field() (uint32, discriminator) {
	low := uint32(d>>1) & 0x1f
	switch {
	case d&1 != 0:
		return 0, d >> 1
	case d&0x40 == 0:
		return low, d >> 7
	}
	return low | uint32(d>>7&0x7f)<<5, d >> 14
}

func (d discriminator) isProbe() bool { return d&7 == 7 && d > 7 }

// probeHasBase is set if a probe's index is 13 bits, with 3 of base above it.
const probeHasBase = 1 << 28

func (d discriminator) probeIndex() uint32 {
	if d&probeHasBase != 0 {
		return uint32(d>>3) & 0x1fff
	}
	return uint32(d>>3) & 0xffff
}

func (d discriminator) base() uint32 {
	switch {
	case !d.isProbe():
		base, _ := d.field()
		return base
	case d&probeHasBase != 0:
		return uint32(d>>16) & 7
	}
	return d.probeIndex()
}

// factor returns how many iterations of a loop one execution stands for, after
// unrolling or vectorization.
func (d discriminator) factor() uint64 {
	_, rest := d.field()
	factor, _ := rest.field()
	return uint64(max(factor, 1))
}

// rawLocation returns a frame's location with its discriminator still packed.
func rawLocation(f *elfload.Frame) sampleprof.Location {
	return sampleprof.Location{Line: f.LineOffset(), Discriminator: f.Discriminator}
}

// location returns a raw location as a profile has it. Flow-sensitive
// discriminators stay whole.
func (p *program) location(raw sampleprof.Location) sampleprof.Location {
	if !p.flowSensitive {
		raw.Discriminator = discriminator(raw.Discriminator).base()
	}
	return raw
}

func (p *program) factor(raw sampleprof.Location) uint64 {
	if p.flowSensitive {
		return 1
	}
	return discriminator(raw.Discriminator).factor()
}
