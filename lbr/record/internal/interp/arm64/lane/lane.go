// Package lane is AArch64's integer arithmetic on one lane of a vector. A general
// register, or a word of memory, counts as a vector of one lane.
package lane

import "math/bits"

// An Op computes one lane. Its caller cuts the result to the lane's width.
type Op func(Operands) uint64

// Operands are the inputs of an [Op]. Each is extended to 64 bits, with its sign
// if the type is signed.
type Operands struct {
	// N and M are the first and the second source.
	N, M uint64
	// D is the old value of the destination, or the addend.
	D uint64
	Type
}

// A Type says how to read the operands.
type Type struct {
	// Bits is the width of the result and of D. SourceBits is the width of N.
	Bits, SourceBits uint8
	Signed           bool
}

// Ones returns a mask of the low count bits, for a count from 1 to 64.
func Ones(count uint8) uint64 { return ^uint64(0) >> ((64 - count) % 64) }

// Extend returns the low width bits of value, extended to 64 bits.
func Extend(value uint64, width uint8, signed bool) uint64 {
	unused := (64 - width) % 64
	if signed {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

// Mask returns the result of a comparison: all ones if it holds, and else zero.
func Mask(holds bool) uint64 {
	if holds {
		return ^uint64(0)
	}
	return 0
}

// Accumulate returns the Op that combines D with the result of op.
func Accumulate(combine, op Op) Op {
	return func(o Operands) uint64 {
		return combine(Operands{N: o.D, M: op(o), Type: o.Type})
	}
}

// Swapped returns op with N and M exchanged.
func Swapped(op Op) Op {
	return func(o Operands) uint64 {
		o.N, o.M = o.M, o.N
		return op(o)
	}
}

// Second returns M.
func Second(o Operands) uint64 { return o.M }

// Add returns N + M.
func Add(o Operands) uint64 { return o.N + o.M }

// Sub returns N - M.
func Sub(o Operands) uint64 { return o.N - o.M }

// Mul returns N * M.
func Mul(o Operands) uint64 { return o.N * o.M }

// Div returns N / M, rounded towards zero, or 0 if M is 0.
func Div(o Operands) uint64 {
	switch {
	case o.M == 0:
		return 0
	case o.Signed:
		return uint64(int64(o.N) / int64(o.M))
	}
	return o.N / o.M
}

// MulHigh returns the upper half of the product of two 64-bit numbers.
func MulHigh(o Operands) uint64 {
	high, _ := bits.Mul64(o.N, o.M)
	if o.Signed {
		high -= o.M & Mask(int64(o.N) < 0)
		high -= o.N & Mask(int64(o.M) < 0)
	}
	return high
}

// HalvingAdd returns (N + M) / 2, rounded down, for lanes of up to 32 bits.
func HalvingAdd(o Operands) uint64 { return (o.N + o.M) >> 1 }

// RoundingHalvingAdd is like [HalvingAdd], but rounds up.
func RoundingHalvingAdd(o Operands) uint64 { return (o.N + o.M + 1) >> 1 }

// HalvingSub returns (N - M) / 2, rounded down, for lanes of up to 32 bits.
func HalvingSub(o Operands) uint64 { return (o.N - o.M) >> 1 }

// HighHalf returns the Op that narrows the result of op to its upper half.
func HighHalf(op Op) Op {
	return func(o Operands) uint64 { return op(o) >> o.Bits }
}

// RoundedHighHalf is like [HighHalf], but rounds to the nearest.
func RoundedHighHalf(op Op) Op {
	return func(o Operands) uint64 { return (op(o) + 1<<(o.Bits-1)) >> o.Bits }
}

func (o Operands) isGreater() bool {
	if o.Signed {
		return int64(o.N) > int64(o.M)
	}
	return o.N > o.M
}

// Greater returns the [Mask] of N > M.
func Greater(o Operands) uint64 { return Mask(o.isGreater()) }

// GreaterOrEqual returns the [Mask] of N >= M.
func GreaterOrEqual(o Operands) uint64 { return Mask(o.N == o.M || o.isGreater()) }

// Equal returns the [Mask] of N == M.
func Equal(o Operands) uint64 { return Mask(o.N == o.M) }

// EqualBytes is [Equal] for each of the eight bytes of N and M.
func EqualBytes(o Operands) uint64 {
	const lowSeven = 0x7f7f7f7f7f7f7f7f
	difference := o.N ^ o.M
	// The sum carries into a byte's top bit if any of its other bits is set.
	topIfEqual := ^(difference&lowSeven + lowSeven | difference | lowSeven)
	return topIfEqual >> 7 * 0xff
}

// Test returns the [Mask] of N & M != 0.
func Test(o Operands) uint64 { return Mask(o.N&o.M != 0) }

// Max returns the greater of N and M.
func Max(o Operands) uint64 {
	if o.isGreater() {
		return o.N
	}
	return o.M
}

// Min returns the lesser of N and M.
func Min(o Operands) uint64 {
	if o.isGreater() {
		return o.M
	}
	return o.N
}

// Distance returns the absolute value of N - M.
func Distance(o Operands) uint64 { return Max(o) - Min(o) }

// AddHalves returns the sum of the lower and the upper half of N.
func AddHalves(o Operands) uint64 {
	half := o.Bits / 2
	return Extend(o.N, half, o.Signed) + Extend(o.N>>half, half, o.Signed)
}

// Dot returns the Op that adds to D the products of the four bytes of N and of M.
func Dot(nIsSigned, mIsSigned bool) Op {
	return func(o Operands) uint64 {
		sum := o.D
		for at := 0; at < 32; at += 8 {
			sum += Extend(o.N>>at, 8, nIsSigned) * Extend(o.M>>at, 8, mIsSigned)
		}
		return sum
	}
}
