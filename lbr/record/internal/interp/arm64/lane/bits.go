package lane

import "math/bits"

// And returns N & M.
func And(o Operands) uint64 { return o.N & o.M }

// AndNot returns N &^ M.
func AndNot(o Operands) uint64 { return o.N &^ o.M }

// Or returns N | M.
func Or(o Operands) uint64 { return o.N | o.M }

// OrNot returns N | ^M.
func OrNot(o Operands) uint64 { return o.N | ^o.M }

// Xor returns N ^ M.
func Xor(o Operands) uint64 { return o.N ^ o.M }

// Not returns ^N.
func Not(o Operands) uint64 { return ^o.N }

// Select returns the bits of N where D has ones, and those of M elsewhere.
func Select(o Operands) uint64 { return o.N&o.D | o.M&^o.D }

// InsertIfTrue returns the bits of N where M has ones, and those of D elsewhere.
func InsertIfTrue(o Operands) uint64 { return o.N&o.M | o.D&^o.M }

// InsertIfFalse returns the bits of N where M has zeros, and those of D elsewhere.
func InsertIfFalse(o Operands) uint64 { return o.N&^o.M | o.D&o.M }

// OnesCount returns how many bits of the unsigned N are set.
func OnesCount(o Operands) uint64 { return uint64(bits.OnesCount64(o.N)) }

// LeadingZeros returns how many zeros the unsigned N begins with.
func LeadingZeros(o Operands) uint64 { return uint64(int(o.Bits) - bits.Len64(o.N)) }

// LeadingSignBits returns how many bits after the sign of the signed N repeat it.
func LeadingSignBits(o Operands) uint64 {
	o.N ^= Mask(int64(o.N) < 0)
	return LeadingZeros(o) - 1
}

// Reverse returns the Op that reverses the order of the elements in each
// container of N. Both widths are in bits, and are powers of two.
func Reverse(element, container uint) Op {
	// evenBlocks[i] has the bits of every other block of 1<<i bits.
	evenBlocks := [...]uint64{
		0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
		0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff,
	}
	return func(o Operands) uint64 {
		value := o.N
		for block := element; block < container; block *= 2 {
			even := evenBlocks[bits.TrailingZeros(block)]
			value = value&even<<block | value>>block&even
		}
		return value
	}
}

// PolynomialProduct returns the product of a and b without carries.
func PolynomialProduct(a, b uint64) (high, low uint64) {
	for ; b != 0; b &= b - 1 {
		at := bits.TrailingZeros64(b)
		low ^= a << at
		high ^= a >> (64 - at)
	}
	return high, low
}

// PolynomialMul returns the lower half of the [PolynomialProduct] of N and M.
func PolynomialMul(o Operands) uint64 {
	_, low := PolynomialProduct(o.N, o.M)
	return low
}

func (t Type) shiftRight(value uint64, count int) uint64 {
	if t.Signed {
		return uint64(int64(value) >> count)
	}
	return value >> count
}

// count returns how far to the left a vector's lane is shifted. It may be negative.
func (o Operands) count() int { return int(int8(o.M)) }

// Shift shifts N to the left by the low byte of M, or to the right if that is negative.
func Shift(o Operands) uint64 {
	if o.count() >= 0 {
		return o.N << o.count()
	}
	return o.shiftRight(o.N, -o.count())
}

// RoundingShift is like [Shift], but rounds to the nearest.
func RoundingShift(o Operands) uint64 {
	if o.count() >= 0 {
		return Shift(o)
	}
	lastBitOut := o.shiftRight(o.N, -o.count()-1) & 1
	return Shift(o) + lastBitOut
}

// ShiftAndInsert is like [Shift] for an unsigned N, but takes the vacated bits from D.
func ShiftAndInsert(o Operands) uint64 {
	filled := Shift(Operands{N: Ones(o.Bits), M: o.M})
	return Shift(o) | o.D&^filled
}

// wrappedCount returns M modulo the width, by which a general register is shifted.
func (o Operands) wrappedCount() int { return int(uint8(o.M) & (o.Bits - 1)) }

// ShiftLeft shifts N to the left by M modulo the width.
func ShiftLeft(o Operands) uint64 { return o.N << o.wrappedCount() }

// ShiftRight shifts N to the right by M modulo the width.
func ShiftRight(o Operands) uint64 { return o.shiftRight(o.N, o.wrappedCount()) }

// RotateRight rotates the unsigned N by M modulo the width.
func RotateRight(o Operands) uint64 {
	return o.N>>o.wrappedCount() | o.N<<(int(o.Bits)-o.wrappedCount())
}
