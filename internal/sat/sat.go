// Package sat is arithmetic on counts that stops at the largest uint64
// instead of wrapping, so that an overflow can never make hot code look cold.
package sat

import (
	"iter"
	"math"
	"math/bits"
	"time"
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

// Sum returns the sum of some counts, or the largest uint64 if that overflows.
func Sum[K any](counts iter.Seq2[K, uint64]) uint64 {
	var sum uint64
	for _, n := range counts {
		sum = Add(sum, n)
	}
	return sum
}

// Duration returns n times a unit, which must not be negative, or the longest
// Duration if that overflows.
func Duration(n uint64, unit time.Duration) time.Duration {
	return time.Duration(min(Mul(n, uint64(unit)), math.MaxInt64))
}
