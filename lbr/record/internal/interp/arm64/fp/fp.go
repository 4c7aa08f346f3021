// Package fp is AArch64's floating-point arithmetic in single and double
// precision, in the default mode: it rounds to the nearest, keeps subnormal
// numbers and propagates NaNs. Its functions are [lane.Op]s on the numbers' bits.
//
// Results are the same on every host. No NaN that the host makes is ever used,
// and no number is converted to a type that cannot hold it. Single precision is
// computed in double and rounded again, which is harmless for every operation
// but the fused ones.
package fp

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// A format is a width in bits.
type format uint8

const double format = 64

func (f format) fractionBits() uint8 {
	if f == double {
		return 52
	}
	return 23
}

func (f format) signBit() uint64 { return 1 << (f - 1) }

func (f format) quietBit() uint64 { return 1 << (f.fractionBits() - 1) }

func (f format) infinity() uint64 { return f.signBit() - 1<<f.fractionBits() }

func (f format) defaultNaN() uint64 { return f.infinity() | f.quietBit() }

func (f format) isNaN(x uint64) bool { return x&^f.signBit() > f.infinity() }

func (f format) isQuietNaN(x uint64) bool { return f.isNaN(x) && x&f.quietBit() != 0 }

func (f format) value(x uint64) float64 {
	if f == double {
		return math.Float64frombits(x)
	}
	return float64(math.Float32frombits(uint32(x)))
}

// encode rounds a number that is no NaN to the format.
func (f format) encode(value float64) uint64 {
	// From here on, a number rounds to infinity in single precision.
	const singleOverflow = 0x1p128 - 0x1p103
	switch {
	case f == double:
		return math.Float64bits(value)
	case value >= singleOverflow:
		return f.infinity()
	case value <= -singleOverflow:
		return f.infinity() | f.signBit()
	}
	return uint64(math.Float32bits(float32(value)))
}

// nan returns the result of an operation that gives a NaN: its first signalling
// NaN made quiet, or else its first quiet NaN, or else the default NaN.
func (f format) nan(operands ...uint64) uint64 {
	for _, x := range operands {
		if f.isNaN(x) && !f.isQuietNaN(x) {
			return x | f.quietBit()
		}
	}
	for _, x := range operands {
		if f.isNaN(x) {
			return x
		}
	}
	return f.defaultNaN()
}

func first(o lane.Operands) float64 { return format(o.SourceBits).value(o.N) }

func second(o lane.Operands) float64 { return format(o.SourceBits).value(o.M) }

// result encodes what an operation on N and M gave. M is 0 if it is no operand.
func result(o lane.Operands, value float64) uint64 {
	if math.IsNaN(value) {
		return format(o.Bits).nan(o.N, o.M)
	}
	return format(o.Bits).encode(value)
}

// Add returns N + M.
func Add(o lane.Operands) uint64 { return result(o, first(o)+second(o)) }

// Sub returns N - M.
func Sub(o lane.Operands) uint64 { return result(o, first(o)-second(o)) }

// Mul returns N * M.
func Mul(o lane.Operands) uint64 { return result(o, first(o)*second(o)) }

// Div returns N / M.
func Div(o lane.Operands) uint64 { return result(o, first(o)/second(o)) }

// Sqrt returns the square root of N.
func Sqrt(o lane.Operands) uint64 { return result(o, math.Sqrt(first(o))) }

// Abs returns N without its sign.
func Abs(o lane.Operands) uint64 { return o.N &^ format(o.Bits).signBit() }

// Neg returns N with the other sign.
func Neg(o lane.Operands) uint64 { return o.N ^ format(o.Bits).signBit() }

// NegatedMul returns -(N * M).
func NegatedMul(o lane.Operands) uint64 { return Mul(o) ^ format(o.Bits).signBit() }

// Distance returns the absolute value of N - M.
func Distance(o lane.Operands) uint64 { return Sub(o) &^ format(o.Bits).signBit() }

// Max returns the greater of N and M, or a NaN if either is one.
func Max(o lane.Operands) uint64 { return result(o, max(first(o), second(o))) }

// Min returns the lesser of N and M, or a NaN if either is one.
func Min(o lane.Operands) uint64 { return result(o, min(first(o), second(o))) }

// MaxNumber is like [Max], but prefers a number to a quiet NaN.
func MaxNumber(o lane.Operands) uint64 { return Max(withoutQuietNaN(o)) }

// MinNumber is like [Min], but prefers a number to a quiet NaN.
func MinNumber(o lane.Operands) uint64 { return Min(withoutQuietNaN(o)) }

// withoutQuietNaN puts the other operand in the place of a lone quiet NaN.
func withoutQuietNaN(o lane.Operands) lane.Operands {
	f := format(o.Bits)
	if f.isQuietNaN(o.M) {
		o.M = o.N
	} else if f.isQuietNaN(o.N) {
		o.N = o.M
	}
	return o
}

// MulAdd returns D + N * M, rounded once.
func MulAdd(o lane.Operands) uint64 {
	f := format(o.Bits)
	n, m, addend := first(o), second(o), f.value(o.D)
	var sum float64
	if f == double {
		sum = math.FMA(n, m, addend)
	} else {
		// The product of two singles is exact in double precision.
		sum = addToOdd(float64(n*m), addend)
	}
	if !math.IsNaN(sum) {
		return f.encode(sum)
	}
	isInvalidProduct := math.IsInf(n, 0) && m == 0 || n == 0 && math.IsInf(m, 0)
	if isInvalidProduct && f.isQuietNaN(o.D) {
		return f.defaultNaN()
	}
	return f.nan(o.D, o.N, o.M)
}

// addToOdd returns a + b if that is exact, and else its neighbour whose last bit
// is set. Rounding that to single precision is like rounding the exact sum.
func addToOdd(a, b float64) float64 {
	sum := a + b
	partOfB := sum - a
	lost := (a - (sum - partOfB)) + (b - partOfB)
	isOdd := math.Float64bits(sum)&1 != 0
	if lost == 0 || math.IsNaN(lost) || isOdd {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}

// MulSub returns D - N * M, rounded once.
func MulSub(o lane.Operands) uint64 {
	o.N = Neg(o)
	return MulAdd(o)
}

// NegatedAddend returns [MulAdd] or [MulSub] with -D in the place of D.
func NegatedAddend(op lane.Op) lane.Op {
	return func(o lane.Operands) uint64 {
		o.D ^= format(o.Bits).signBit()
		return op(o)
	}
}

// Equal returns the [lane.Mask] of N == M.
func Equal(o lane.Operands) uint64 { return lane.Mask(first(o) == second(o)) }

// Greater returns the [lane.Mask] of N > M.
func Greater(o lane.Operands) uint64 { return lane.Mask(first(o) > second(o)) }

// GreaterOrEqual returns the [lane.Mask] of N >= M.
func GreaterOrEqual(o lane.Operands) uint64 { return lane.Mask(first(o) >= second(o)) }

// OfMagnitudes returns the comparison of the absolute values of N and M.
func OfMagnitudes(compare lane.Op) lane.Op {
	return func(o lane.Operands) uint64 {
		o.N &^= format(o.Bits).signBit()
		o.M &^= format(o.Bits).signBit()
		return compare(o)
	}
}

// Flags returns the flags N, Z, C and V, from bit 3 down, of comparing N with M.
func Flags(o lane.Operands) uint64 {
	n, m := first(o), second(o)
	switch {
	case n < m:
		return 0b1000
	case n == m:
		return 0b0110
	case n > m:
		return 0b0010
	}
	return 0b0011
}
