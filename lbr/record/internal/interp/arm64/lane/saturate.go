package lane

import "math/bits"

// Limit returns the type's least value if lowest is set, and else its greatest.
func (t Type) Limit(lowest bool) uint64 {
	switch {
	case t.Signed && lowest:
		return ^Ones(t.Bits - 1)
	case t.Signed:
		return Ones(t.Bits - 1)
	case lowest:
		return 0
	}
	return Ones(t.Bits)
}

func (t Type) isNegative(value uint64) bool { return t.Signed && int64(value) < 0 }

// clamp returns the value of the type that is nearest to a 64-bit value.
func (t Type) clamp(value uint64) uint64 {
	if Extend(value, t.Bits, t.Signed) == value {
		return value
	}
	return t.Limit(t.isNegative(value))
}

// SaturatingAdd returns the value of the type that is nearest to N + M.
func SaturatingAdd(o Operands) uint64 {
	sum, carry := bits.Add64(o.N, o.M, 0)
	overflows := carry != 0
	if o.Signed {
		overflows = int64((o.N^sum)&(o.M^sum)) < 0
	}
	if overflows {
		return o.Limit(o.isNegative(o.N))
	}
	return o.clamp(sum)
}

// SaturatingSub returns the value of the type that is nearest to N - M.
func SaturatingSub(o Operands) uint64 {
	difference := o.N - o.M
	if !o.Signed && o.N < o.M {
		return 0
	}
	if o.Signed && int64((o.N^o.M)&(o.N^difference)) < 0 {
		return o.Limit(o.isNegative(o.N))
	}
	return o.clamp(difference)
}

// SaturatingAbs returns the value of the type that is nearest to the absolute value of N.
func SaturatingAbs(o Operands) uint64 {
	if !o.isNegative(o.N) {
		return o.N
	}
	return SaturatingSub(Operands{M: o.N, Type: o.Type})
}

// Saturating returns the form of [Shift] or [RoundingShift] that saturates.
func Saturating(shift Op) Op {
	return func(o Operands) uint64 {
		result := shift(o)
		if o.count() > 0 && o.shiftRight(result, o.count()) != o.N {
			return o.Limit(o.isNegative(o.N))
		}
		return o.clamp(result)
	}
}

// SaturatingToUnsigned is like [Saturating], for a signed N and an unsigned result.
func SaturatingToUnsigned(shift Op) Op {
	saturating := Saturating(shift)
	return func(o Operands) uint64 {
		if o.isNegative(o.N) {
			return 0
		}
		o.Signed = false
		return saturating(o)
	}
}

// DoublingMul returns 2 * N * M, saturated, for sources of up to 32 bits.
func DoublingMul(o Operands) uint64 {
	product := o.N * o.M
	return SaturatingAdd(Operands{N: product, M: product, Type: o.Type})
}

// DoublingMulHigh returns the upper half of 2 * N * M, saturated, for lanes of up to 32 bits.
func DoublingMulHigh(o Operands) uint64 { return o.clamp(o.shiftRight(o.N*o.M, int(o.Bits)-1)) }

// RoundingDoublingMulAdd is like [DoublingMulHigh], but rounds to the nearest and adds D.
func RoundingDoublingMulAdd(o Operands) uint64 {
	half := uint64(1) << (o.Bits - 2)
	return o.clamp(o.D + o.shiftRight(o.N*o.M+half, int(o.Bits)-1))
}

// RoundingDoublingMulSub is [RoundingDoublingMulAdd] of -N.
func RoundingDoublingMulSub(o Operands) uint64 {
	o.N = -o.N
	return RoundingDoublingMulAdd(o)
}
