package x86

import (
	"math/bits"
	"sync"
)

// galoisRows has GFNI, which computes with bytes in the field of AES. Compilers use it to shift bytes.
func galoisRows() []row {
	same := func(x uint8) uint8 { return x }
	inverse := func(x uint8) uint8 { return inverses()[x] }
	product := withSlowLanes(binaryOf(func(l lane) uint64 { return uint64(fieldProduct(uint8(l.a), uint8(l.b))) }))
	return []row{
		{name: "gf2p8mulb vgf2p8mulb", run: product, lane: 1, cost: multiplyCost},
		{name: "gf2p8affineqb vgf2p8affineqb", run: affineMap(same), lane: 1, cost: multiplyCost},
		{name: "gf2p8affineinvqb vgf2p8affineinvqb", run: affineMap(inverse), lane: 1, cost: multiplyCost},
	}
}

func fieldProduct(a, b uint8) uint8 {
	var product uint8
	for bit := range 8 {
		product ^= a * (b >> bit & 1)
		a = uint8(doubled(uint32(a)))
	}
	return product
}

// inverses has the inverse of each element of the field, and zero for zero.
var inverses = sync.OnceValue(func() *[256]uint8 {
	// Every element but zero is a power of 3.
	const generator, itsInverse = 3, 0xf6
	var all [256]uint8
	x, inverse := uint8(1), uint8(1)
	for range len(all) - 1 {
		all[x] = inverse
		x = fieldProduct(x, generator)
		inverse = fieldProduct(inverse, itsInverse)
	}
	return &all
})

// affineMap multiplies a function of each byte of a by a matrix of bits in b, and adds the immediate.
func affineMap(first func(uint8) uint8) handler {
	return withSlowLanes(permute(func(in *inst, i int, _, a, b *vector) value {
		source := a.get(i, 1)
		x := first(uint8(source.bits))
		matrix := b.get(i/8, 8)
		result := in.Immediate
		for bit := range 8 {
			result ^= uint64(bits.OnesCount8(uint8(matrix.bits>>(8*(7-bit)))&x)%2) << bit
		}
		return derived(result, source.unknown|matrix.unknown)
	}))
}
