package x86

import (
	"math/bits"
	"sync"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// cryptoRows has AES, SHA and multiplication without carries. Hash tables use AES, as
// those of Go do, so branches soon depend on its results.
func cryptoRows() []row {
	return []row{
		{name: "aesenc vaesenc", run: blockwise(encryptRound), cost: multiplyCost},
		{name: "aesenclast vaesenclast", run: blockwise(encryptLastRound), cost: multiplyCost},
		{name: "aesdec vaesdec", run: blockwise(decryptRound), cost: multiplyCost},
		{name: "aesdeclast vaesdeclast", run: blockwise(decryptLastRound), cost: multiplyCost},
		{name: "aesimc vaesimc", run: ofLastBlock(unmixKey), cost: multiplyCost},
		{name: "aeskeygenassist vaeskeygenassist", run: ofLastBlock(assistKeyGeneration), cost: multiplyCost},
		{name: "pclmulqdq vpclmulqdq", run: blockwise(multiplyWithoutCarries), cost: multiplyCost},

		{name: "sha1msg1", run: blockwise(sha1Message1)},
		{name: "sha1msg2", run: blockwise(sha1Message2)},
		{name: "sha1nexte", run: blockwise(sha1NextE)},
		{name: "sha1rnds4", run: blockwise(sha1Rounds), cost: floatCost},
		{name: "sha256msg1", run: blockwise(sha256Message1)},
		{name: "sha256msg2", run: blockwise(sha256Message2)},
		{name: "sha256rnds2", run: sha256Rounds, cost: floatCost},
	}
}

// A block is 16 bytes of a vector, as four lanes. For AES each lane is a column.
type block [4]uint32

func (v *vector) block(i int) block {
	low := v.word(2 * i)
	high := v.word(2*i + 1)
	return block{uint32(low), uint32(low >> 32), uint32(high), uint32(high >> 32)}
}

func (v *vector) setBlock(i int, b block) {
	v.setWord(2*i, uint64(b[0])|uint64(b[1])<<32)
	v.setWord(2*i+1, uint64(b[2])|uint64(b[3])<<32)
}

func (b block) xor(c block) block { return block{b[0] ^ c[0], b[1] ^ c[1], b[2] ^ c[2], b[3] ^ c[3]} }

// A blockFunc computes a block of the result from the same block of the sources.
type blockFunc func(a, b block, immediate uint8) block

func blockwise(compute blockFunc) handler {
	return func(m *Machine, in *inst) {
		m.computeBlocks(in, m.readVector(in, in.a), m.readVector(in, in.b), compute)
	}
}

// ofLastBlock is blockwise for an instruction that has one source.
func ofLastBlock(compute blockFunc) handler {
	return func(m *Machine, in *inst) {
		m.computeBlocks(in, &m.vectors[zeroVector], m.readVector(in, in.b), compute)
	}
}

func (m *Machine) computeBlocks(in *inst, a, b *vector, compute blockFunc) {
	result := m.newResult()
	for i := range int(in.Width) / blockSize {
		m.burst.Spend(blockEffort)
		result.setBlock(i, compute(a.block(i), b.block(i), uint8(in.Immediate)))
		bytes := interp.AllBytes(blockSize) << (i * blockSize)
		if (a.unknown|b.unknown)&bytes != 0 {
			result.unknown |= bytes
		}
	}
	m.writeResult(in, result)
}

// A substitution is the S-box of AES, or its inverse.
type substitution [256]uint8

// substitutions computes them as FIPS 197 defines them: the inverse in the field of
// AES, followed by an affine map.
var substitutions = sync.OnceValues(func() (forward, backward *substitution) {
	const affineConstant = 0x63
	forward = new(substitution)
	for x, inverse := range inverses() {
		forward[x] = affineConstant
		for turn := range 5 {
			forward[x] ^= bits.RotateLeft8(inverse, turn)
		}
	}
	backward = new(substitution)
	for x, y := range forward {
		backward[y] = uint8(x)
	}
	return forward, backward
})

// doubled multiplies each of four bytes by 2, in the field of AES.
func doubled(x uint32) uint32 {
	const high, polynomial = 0x80808080, 0x1b
	return x&^high<<1 ^ x&high>>7*polynomial
}

// shifted substitutes all bytes, and takes row r from r*step columns further on.
func (s *substitution) shifted(state block, step int) block {
	var result block
	for i := range result {
		result[i] = uint32(s[uint8(state[i])]) |
			uint32(s[uint8(state[(i+step)&3]>>8)])<<8 |
			uint32(s[uint8(state[(i+2*step)&3]>>16)])<<16 |
			uint32(s[state[(i+3*step)&3]>>24])<<24
	}
	return result
}

// mixed multiplies each column by the circulant matrix 2 3 1 1.
func (b block) mixed() block {
	for i, column := range b {
		next := bits.RotateLeft32(column, -8)
		b[i] = doubled(column^next) ^ next ^ bits.RotateLeft32(column^next, 16)
	}
	return b
}

// unmixed undoes mixed. Its matrix is the product of that one and of 5 0 4 0.
func (b block) unmixed() block {
	for i, column := range b {
		b[i] ^= doubled(doubled(column ^ bits.RotateLeft32(column, 16)))
	}
	return b.mixed()
}

func encryptRound(state, key block, _ uint8) block {
	return encryptLastRound(state, block{}, 0).mixed().xor(key)
}

func encryptLastRound(state, key block, _ uint8) block {
	forward, _ := substitutions()
	return forward.shifted(state, +1).xor(key)
}

func decryptRound(state, key block, _ uint8) block {
	return decryptLastRound(state, block{}, 0).unmixed().xor(key)
}

func decryptLastRound(state, key block, _ uint8) block {
	_, backward := substitutions()
	return backward.shifted(state, -1).xor(key)
}

func unmixKey(_, key block, _ uint8) block { return key.unmixed() }

func assistKeyGeneration(_, key block, roundConstant uint8) block {
	forward, _ := substitutions()
	key = forward.shifted(key, 0)
	rotated := func(word uint32) uint32 { return bits.RotateLeft32(word, -8) ^ uint32(roundConstant) }
	return block{key[1], rotated(key[1]), key[3], rotated(key[3])}
}

func multiplyWithoutCarries(a, b block, immediate uint8) block {
	half := func(from block, which uint8) uint64 { return uint64(from[2*which]) | uint64(from[2*which+1])<<32 }
	x := half(a, immediate&1)
	var high, low uint64
	for y := half(b, immediate>>4&1); y != 0; y &= y - 1 {
		shift := uint(bits.TrailingZeros64(y))
		low ^= x << shift
		high ^= x >> (64 - shift)
	}
	return block{uint32(low), uint32(low >> 32), uint32(high), uint32(high >> 32)}
}

// The instructions of SHA-1 keep the first word of a message or state in the highest lane.

func sha1Message1(a, b block, _ uint8) block { return a.xor(block{b[2], b[3], a[0], a[1]}) }

func sha1Message2(a, b block, _ uint8) block {
	var words block
	for i := 3; i > 0; i-- {
		words[i] = bits.RotateLeft32(a[i]^b[i-1], 1)
	}
	words[0] = bits.RotateLeft32(a[0]^words[3], 1)
	return words
}

func sha1NextE(state, words block, _ uint8) block {
	words[3] += bits.RotateLeft32(state[3], 30)
	return words
}

func chosenBits(x, y, z uint32) uint32 { return x&y | z&^x }

func majorityBits(x, y, z uint32) uint32 { return x&y | x&z | y&z }

func parityBits(x, y, z uint32) uint32 { return x ^ y ^ z }

// sha1Stages has the function and the constant for each 20 rounds, from FIPS 180.
var sha1Stages = [4]struct {
	mix      func(x, y, z uint32) uint32
	constant uint32
}{{chosenBits, 0x5a827999}, {parityBits, 0x6ed9eba1}, {majorityBits, 0x8f1bbcdc}, {parityBits, 0xca62c1d6}}

func sha1Rounds(state, words block, immediate uint8) block {
	stage := sha1Stages[immediate%4]
	var e uint32 // the first word includes it
	for i := 3; i >= 0; i-- {
		sum := bits.RotateLeft32(state[3], 5) + stage.mix(state[2], state[1], state[0]) + e + words[i] + stage.constant
		e = state[0]
		state = block{state[1], bits.RotateLeft32(state[2], 30), state[3], sum}
	}
	return state
}

func rotatedRight32(x uint32, count int) uint32 { return bits.RotateLeft32(x, -count) }

func sha256Message1(a, b block, _ uint8) block {
	for i, next := range (block{a[1], a[2], a[3], b[0]}) {
		a[i] += rotatedRight32(next, 7) ^ rotatedRight32(next, 18) ^ next>>3
	}
	return a
}

func sha256Message2(a, b block, _ uint8) block {
	words := [6]uint32{b[2], b[3]}
	for i, sum := range a {
		earlier := words[i]
		words[i+2] = sum + (rotatedRight32(earlier, 17) ^ rotatedRight32(earlier, 19) ^ earlier>>10)
	}
	return block(words[2:])
}

// sha256Rounds does two rounds. It finds their words, with the constants added, in xmm0.
func sha256Rounds(m *Machine, in *inst) {
	words := m.vectors[0].get(0, 8)
	m.computeBlocks(in, m.readVector(in, in.a), m.readVector(in, in.b), func(hgdc, feba block, _ uint8) block {
		for _, word := range [...]uint32{uint32(words.bits), uint32(words.bits >> 32)} {
			a, e := feba[3], feba[1]
			first := hgdc[0] + word + chosenBits(e, feba[0], hgdc[1]) +
				(rotatedRight32(e, 6) ^ rotatedRight32(e, 11) ^ rotatedRight32(e, 25))
			second := majorityBits(a, feba[2], hgdc[3]) +
				(rotatedRight32(a, 2) ^ rotatedRight32(a, 13) ^ rotatedRight32(a, 22))
			hgdc, feba = block{hgdc[1], feba[0], hgdc[3], feba[2]}, block{e, first + hgdc[2], a, first + second}
		}
		return feba
	})
	if !words.isKnown() {
		m.vectors[in.dst.Register].unknown |= interp.AllBytes(blockSize)
	}
}
