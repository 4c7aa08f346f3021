package arm64

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// cryptoClasses are the cryptographic extensions. Those that programs put to other
// uses are computed: Go's maps hash with AES, and compilers use SHA-3's logic anywhere.
var cryptoClasses = []class{
	{
		forms:  []form{{pattern: "01001110 00 10100 001?? 10 ..... .....", decode: decodeHalves}},
		common: row{traits: usesVectors, cost: 2},
		rows: []row{
			{name: "aese", opcode: "00", run: aesRound(&aesBoxes.forward, 1)},
			{name: "aesd", opcode: "01", run: aesRound(&aesBoxes.inverse, 3)},
			{name: "aesmc", opcode: "10", run: aesMix(mixColumn)},
			{name: "aesimc", opcode: "11", run: aesMix(unmixColumn)},
		},
	},
	{
		forms: []form{{pattern: "0 . 0 01110 11 1 ..... 1110 00 ..... .....", decode: decodeBitwise}},
		rows:  []row{{name: "pmull", run: multiplyPolynomials, traits: usesVectors, cost: multiplyCost}},
	},
	{
		forms:  []form{{pattern: "11001110 00? ..... 0 ..... ..... .....", decode: decodeThreeVectors}},
		common: row{run: halfwise, traits: usesVectors},
		rows: []row{
			{name: "eor3", opcode: "0", op: func(o lane.Operands) uint64 { return o.N ^ o.M ^ o.D }},
			{name: "bcax", opcode: "1", op: func(o lane.Operands) uint64 { return o.N ^ o.M&^o.D }},
		},
	},
	{
		forms: []form{{pattern: "11001110 100 ..... ...... ..... .....", decode: decodeRotation}},
		rows:  []row{{name: "xar", run: xar, traits: usesVectors}},
	},
	{
		forms: []form{{pattern: "11001110 011 ..... 100011 ..... .....", decode: decodeBitwise}},
		rows:  []row{{name: "rax1", run: halfwise, op: rax1, traits: usesVectors}},
	},
	{
		forms:  []form{{pattern: "?10?1110 ??? ????? ?????? ..... .....", decode: decodeHalves}},
		common: row{run: clobberVector, traits: usesVectors | opaque, cost: 4},
		rows: []row{
			{name: "sha1c", opcode: "01 000 ..... 000000"},
			{name: "sha1p", opcode: "01 000 ..... 000100"},
			{name: "sha1m", opcode: "01 000 ..... 001000"},
			{name: "sha1su0", opcode: "01 000 ..... 001100"},
			{name: "sha256h", opcode: "01 000 ..... 010000"},
			{name: "sha256h2", opcode: "01 000 ..... 010100"},
			{name: "sha256su1", opcode: "01 000 ..... 011000"},
			{name: "sha1h", opcode: "01 001 01000 000010"},
			{name: "sha1su1", opcode: "01 001 01000 000110"},
			{name: "sha256su0", opcode: "01 001 01000 001010"},
			{name: "sha512h", opcode: "10 011 ..... 100000"},
			{name: "sha512h2", opcode: "10 011 ..... 100001"},
			{name: "sha512su1", opcode: "10 011 ..... 100010"},
			{name: "sha512su0", opcode: "10 110 00000 100000"},
		},
	},
}

func decodeThreeVectors(w word, in *inst) bool {
	in.a = w.reg(ra)
	return decodeBitwise(w, in)
}

func decodeRotation(w word, in *inst) bool {
	in.imm = w.field(15, 10)
	return decodeBitwise(w, in)
}

func rax1(o lane.Operands) uint64 { return o.N ^ bits.RotateLeft64(o.M, 1) }

func xar(c *CPU, in *inst) {
	n, m := c.v(in.n), c.v(in.m)
	c.setV(in.d, bits.RotateLeft64(n[0]^m[0], -int(in.imm)), bits.RotateLeft64(n[1]^m[1], -int(in.imm)))
}

// multiplyPolynomials multiplies the last lanes of 64 bits.
func multiplyPolynomials(c *CPU, in *inst) {
	at := in.nLanes.at(in.lanes - 1)
	high, low := lane.PolynomialProduct(c.lane(in.n, at, 64), c.lane(in.m, at, 64))
	c.setV(in.d, low, high)
	c.spend(vectorSize)
}

// A substitution is a box of AES, which replaces each byte.
type substitution [256]byte

var aesBoxes = makeAESBoxes()

// makeAESBoxes derives the boxes as FIPS 197 defines them: the inverse in AES's
// field, and then an affine map.
func makeAESBoxes() (boxes struct{ forward, inverse substitution }) {
	// Every element but zero is a power of 3.
	const order = 255
	powers := [order]byte{1}
	for i := 1; i < order; i++ {
		powers[i] = powers[i-1] ^ byte(doubleBytes(uint32(powers[i-1])))
	}
	var reciprocals substitution
	for i, power := range powers {
		reciprocals[power] = powers[(order-i)%order]
	}
	for x, reciprocal := range reciprocals {
		y := byte(0x63)
		for turn := range 5 {
			y ^= bits.RotateLeft8(reciprocal, turn)
		}
		boxes.forward[x] = y
		boxes.inverse[y] = byte(x)
	}
	return boxes
}

// doubleBytes multiplies each of four bytes by 2 in AES's field.
func doubleBytes(x uint32) uint32 {
	const topBits, reduction = 0x80808080, 0x1b
	return x&^topBits<<1 ^ x&topBits>>7*reduction
}

// aesRound returns aese or aesd. Each row of the state turns by columns more than the one above.
func aesRound(box *substitution, columns int) func(*CPU, *inst) {
	return func(c *CPU, in *inst) {
		d, n := c.v(in.d), c.v(in.n)
		keyed := halves{d[0] ^ n[0], d[1] ^ n[1]}
		var before, after [vectorSize]byte
		keyed.putBytes(&before)
		for i := range after {
			after[i] = box[before[(i+4*columns*(i%4))%vectorSize]]
		}
		result := halvesOf(&after)
		c.setV(in.d, result[0], result[1])
		c.spend(vectorSize / 2)
	}
}

func mixColumn(column uint32) uint32 {
	next := bits.RotateLeft32(column, -8)
	return doubleBytes(column^next) ^ next ^ bits.RotateLeft32(column^next, -16)
}

// unmixColumn undoes mixColumn, which returns to its start after four rounds.
func unmixColumn(column uint32) uint32 { return mixColumn(mixColumn(mixColumn(column))) }

func aesMix(mix func(uint32) uint32) func(*CPU, *inst) {
	mixTwo := func(o lane.Operands) uint64 { return uint64(mix(uint32(o.N))) | uint64(mix(uint32(o.N>>32)))<<32 }
	return func(c *CPU, in *inst) { c.applyToHalves(in, mixTwo) }
}
