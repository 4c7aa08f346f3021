package fp

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// A Rounding makes a number whole, as [math.Floor] does.
type Rounding func(float64) float64

// powerOfTwo returns 2 to an exponent that leaves it a normal number.
func powerOfTwo(exponent int) float64 {
	const bias = 1023
	return math.Float64frombits(uint64(bias+exponent) << double.fractionBits())
}

// Round returns the Op that makes N a whole number.
func Round(round Rounding) lane.Op {
	return func(o lane.Operands) uint64 { return result(o, round(first(o))) }
}

// RoundWithin is like [Round], but gives the least signed integer of a width in
// the place of whatever is no such integer.
func RoundWithin(width int, round Rounding) lane.Op {
	bound := powerOfTwo(width - 1)
	return func(o lane.Operands) uint64 {
		whole := round(first(o))
		fits := -bound <= whole && whole < bound
		if !fits {
			whole = -bound
		}
		return format(o.Bits).encode(whole)
	}
}

// ToInteger returns the Op that converts N to the nearest integer of the type, or
// to a fixed-point number with M bits of fraction. A NaN becomes 0.
func ToInteger(round Rounding) lane.Op {
	return func(o lane.Operands) uint64 {
		whole := round(first(o) * powerOfTwo(int(o.M)))
		low, high := 0.0, powerOfTwo(int(o.Bits))
		if o.Signed {
			high /= 2
			low = -high
		}
		switch {
		case math.IsNaN(whole):
			return 0
		case whole < low || whole >= high:
			return o.Limit(whole < low)
		case whole < 0:
			return uint64(int64(whole))
		}
		return uint64(whole)
	}
}

// FromInteger converts N, which is an integer or a fixed-point number with M
// bits of fraction.
func FromInteger(o lane.Operands) uint64 {
	f := format(o.Bits)
	magnitude := o.N
	var sign uint64
	if o.Signed && int64(o.N) < 0 {
		magnitude = -o.N
		sign = f.signBit()
	}
	// So that a single is rounded only once, the bits that a double cannot
	// hold are folded into the lowest that it can.
	const excess = 1<<11 - 1
	if f != double && magnitude >= 1<<53 && magnitude&excess != 0 {
		magnitude = magnitude&^excess | (excess + 1)
	}
	return sign | f.encode(float64(magnitude)*powerOfTwo(-int(o.M)))
}

// Convert returns N in the result's precision.
func Convert(o lane.Operands) uint64 {
	from, to := format(o.SourceBits), format(o.Bits)
	if !from.isNaN(o.N) {
		return to.encode(first(o))
	}
	// A NaN keeps its sign and the top of its payload.
	sign := o.N >> (from - 1) << (to - 1)
	payload := o.N << (64 - from.fractionBits()) >> (64 - to.fractionBits())
	return sign | to.defaultNaN() | payload
}

// ToJavaScript converts a double to a 32-bit integer as JavaScript does: towards
// zero, and modulo 1<<32. It also reports whether nothing was lost.
func ToJavaScript(x uint64) (integer uint32, exact bool) {
	value := double.value(x)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, false
	}
	integer = uint32(int64(math.Mod(value, 1<<32)))
	return integer, math.Float64bits(float64(int32(integer))) == x
}
