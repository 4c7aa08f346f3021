package x86

import (
	"math"
	"slices"
)

// exponentRows has the instructions of AVX-512 from which glibc's libmvec builds its
// logarithms and powers. They are computed for ordinary numbers, and unknown for others.
func exponentRows() []row {
	return slices.Concat(
		shaped("ps pd ss sd", row{name: "vgetexp*", run: floating(onlyB, exponentOf)}),
		shaped("ps pd ss sd", row{name: "vgetmant*", run: floating(onlyB, mantissaOf)}),
		shaped("ps pd ss sd", row{name: "vscalef*", run: floating(aAndB, scaleByPower), cost: floatCost}),
		shaped("ps pd ss sd", row{name: "vreduce*", run: floating(onlyB, fractionOf), cost: floatCost}),
		shaped("ps pd ss sd", row{name: "vrange*", run: floating(aAndB, lesserOrGreater)}),
		shaped("ps pd ss sd", row{name: "vfixupimm*", run: floating(aAndB, notComputed)}),
	)
}

// isOrdinary reports whether a number is finite, normal and not zero.
func (f *format) isOrdinary(bits uint64) bool {
	magnitude := bits &^ f.sign
	return magnitude >= f.smallestNormal() && magnitude < f.infinity
}

func exponentOf(l *floatLane) uint64 {
	if !l.from.isOrdinary(l.b) {
		return notComputed(l)
	}
	return l.encode(math.Logb(l.number(l.b)))
}

// mantissaOf scales b by a power of two, into the interval that the immediate names.
func mantissaOf(l *floatLane) uint64 {
	const (
		fromHalfToTwo, fromHalfToOne, aroundOne = 1, 2, 3 // or else from one to two
		dropsSign, refusesNegative              = 4, 8
	)
	sign := l.b & l.from.sign
	if !l.from.isOrdinary(l.b) || sign != 0 && l.in.Immediate&refusesNegative != 0 {
		return notComputed(l)
	}
	if l.in.Immediate&dropsSign != 0 {
		sign = 0
	}
	mantissa, exponent := math.Frexp(math.Abs(l.number(l.b)))
	interval := l.in.Immediate % 4
	isBelowOne := interval == fromHalfToOne ||
		interval == fromHalfToTwo && exponent%2 == 0 ||
		interval == aroundOne && mantissa >= 0.75
	if !isBelowOne {
		mantissa *= 2
	}
	return sign | l.encode(mantissa)
}

func scaleByPower(l *floatLane) uint64 {
	const largestPower = 1 << 12
	power := math.Floor(l.number(l.b))
	if !l.from.isOrdinary(l.a) || !(math.Abs(power) < largestPower) {
		return notComputed(l)
	}
	result := l.encode(math.Ldexp(l.number(l.a), int(power)))
	if !l.to.isOrdinary(result) || result&^l.to.sign == l.to.smallestNormal() {
		// It may have been rounded.
		return notComputed(l)
	}
	return result
}

// fractionOf returns what vrndscale would take away from b.
func fractionOf(l *floatLane) uint64 {
	const downward = 1
	if !l.from.isOrdinary(l.b) {
		return notComputed(l)
	}
	l.events |= rounded
	x := l.number(l.b)
	whole := l.number(roundToScale(l))
	fraction := l.encode(x - whole)
	// The immediate's rounding mode holds for the difference too, and gives a zero its sign.
	isExact := whole == 0 || math.Abs(whole) <= 2*math.Abs(x)
	if !isExact || x == whole && l.in.Immediate%4 == downward {
		return notComputed(l)
	}
	return fraction
}

// lesserOrGreater picks a source by its value or its magnitude, and then chooses the sign.
func lesserOrGreater(l *floatLane) uint64 {
	const (
		picksGreater, byMagnitude     = 1, 2
		signOfA, signOfPicked, noSign = 0, 1, 2 // or else it is set
	)
	a := l.number(l.a)
	b := l.number(l.b)
	if l.in.Immediate&byMagnitude != 0 {
		a = math.Abs(a)
		b = math.Abs(b)
	}
	if math.IsNaN(a) || math.IsNaN(b) || a == b && l.a != l.b {
		return notComputed(l)
	}
	picked := l.b
	if (a > b) == (l.in.Immediate&picksGreater != 0) {
		picked = l.a
	}
	magnitude := picked &^ l.to.sign
	switch l.in.Immediate >> 2 % 4 {
	case signOfA:
		return magnitude | l.a&l.to.sign
	case signOfPicked:
		return picked
	case noSign:
		return magnitude
	}
	return magnitude | l.to.sign
}
