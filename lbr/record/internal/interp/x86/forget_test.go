package x86

import (
	"math/rand/v2"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// forgetSome makes random parts of the machine's state unknown, and puts noise in their
// place. A result that is then known, and yet made from one of them, will be wrong.
func (b *bench) forgetSome(in *decode.Inst, random *rand.Rand) {
	if hasKind(in.Operands[:], decode.Memory) {
		b.forgetMemory(b.address(&inst{Details: in.Details}).bits, random)
	}
	for _, pointer := range []decode.Register{decode.RSP, decode.RBP, decode.RSI, decode.RDI} {
		b.forgetMemory(b.registers[pointer].bits, random)
	}
	for i := range decode.Registers {
		if i < int(decode.Zero) || i >= int(decode.K0) {
			b.registers[i] = withUnknownBits(b.registers[i], random)
		}
		forgetBytes(&b.vectors[i], random)
	}
	b.unknownFlags = flagSet(someBits(random)) & allFlags
	b.flags ^= b.unknownFlags & flagSet(random.Uint32())
	// Noise in the masks of exceptions would only end bursts.
	b.mxcsr.unknown = someBits(random) & (allExceptions | flushingModes | roundingMode)
	b.mxcsr.bits ^= b.mxcsr.unknown & random.Uint64()
	b.x87.control = withUnknownBits(b.x87.control, random).low(2)
	if random.IntN(4) == 0 {
		b.x87 = x87State{control: b.x87.control}
	}
}

// someBits is mostly zero, so that one input is often the only one with unknown bits.
func someBits(random *rand.Rand) uint64 {
	switch random.IntN(12) {
	case 0:
		return allOnes
	case 1:
		return 1 << random.IntN(64)
	case 2:
		return 1 << random.IntN(8)
	case 3:
		return allOnes << random.IntN(64)
	case 4:
		return random.Uint64() & random.Uint64()
	}
	return 0
}

func withUnknownBits(v value, random *rand.Rand) value {
	v.unknown = someBits(random)
	v.bits ^= v.unknown & random.Uint64()
	return v
}

func forgetBytes(v *vector, random *rand.Rand) {
	v.unknown = interp.ByteMask(someBits(random))
	for i := 0; i < maxWidth/8 && v.unknown != 0; i++ {
		v.setWord(i, v.word(i)^bitsOfBytes(v.unknown>>(8*i))&random.Uint64())
	}
}

func (b *bench) forgetMemory(address uint64, random *rand.Rand) {
	if address < dataAddress || address > dataAddress+dataSize-maxWidth {
		return
	}
	var v vector
	b.loadVector(known(address), maxWidth, &v)
	unknownBefore := v.unknown
	forgetBytes(&v, random)
	b.memory.StoreBytes(address, v.bytes[:], v.unknown|unknownBefore)
}
