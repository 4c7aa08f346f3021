// Package sat is arithmetic on counts that stops at the largest uint64
// instead of wrapping, so that an overflow can never make hot code look cold.
package sat

import (
	"math"
	"math/bits"
)

// Add returns a+b, or the largest uint64 if that overflows.
func Add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

// Mul returns a*b, or the largest uint64 if that overflows.
func Mul(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	if hi != 0 {
		return math.MaxUint64
	}
	return lo
}

// Sub returns a-b, or 0 if b is the larger.
func Sub(a, b uint64) uint64 {
	return a - min(a, b)
}

// Scale returns n*part/whole, rounded down. The part must be at most the whole,
// and the whole positive.
func Scale(n, part, whole uint64) uint64 {
	hi, lo := bits.Mul64(n, part)
	quotient, _ := bits.Div64(hi, lo, whole)
	return quotient
}
