package x86

import (
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// floatRows has floating-point arithmetic and comparisons.
func floatRows() []row {
	sum := floating(aAndB, addFloats)
	difference := floating(aAndB, subtractFloats)
	return slices.Concat(
		shaped("ps pd ss sd", row{name: "add* vadd*", run: sum, cost: floatCost}),
		shaped("ps pd ss sd", row{name: "sub* vsub*", run: difference, cost: floatCost}),
		shaped("ps pd ss sd", row{name: "mul* vmul*", run: floating(aAndB, multiplyFloats), cost: floatCost}),
		shaped("ps pd ss sd", row{name: "div* vdiv*", run: floating(aAndB, divideFloats), cost: divideCost}),
		shaped("ps pd ss sd", row{name: "sqrt* vsqrt*", run: floating(onlyB, squareRoot), cost: divideCost}),
		shaped("ps pd ss sd", row{name: "min* vmin*", run: floating(aAndB, lesserFloat)}),
		shaped("ps pd ss sd", row{name: "max* vmax*", run: floating(aAndB, greaterFloat)}),
		shaped("ps pd ss sd", row{name: "cmp* vcmp*", run: floating(aAndB, compareFloats)}),
		shaped("ps pd ss sd", row{name: "round* vround*", run: floating(onlyB, roundToWhole), cost: floatCost}),
		shaped("ps pd ss sd", row{name: "vrndscale*", run: floating(onlyB, roundToScale), cost: floatCost}),
		shaped("ps pd ss sd", row{name: "vfpclass*", run: floating(onlyB, classify)}),
		shaped("ps pd", row{name: "hadd* vhadd*", run: sum, cost: floatCost, traits: horizontal}),
		shaped("ps pd", row{name: "hsub* vhsub*", run: difference, cost: floatCost, traits: horizontal}),
		shaped("ps pd", row{name: "addsub* vaddsub*", run: floating(aAndB, subtractOrAdd), cost: floatCost}),
		shaped("ss sd", row{name: "comi* vcomi* ucomi* vucomi*", run: compareToFlags, cost: floatCost}),
		shaped("ps pd", row{name: "dp* vdp*", run: floating(aAndB, notComputed), cost: complexCost}),
		[]row{
			{name: "stmxcsr vstmxcsr", run: storeMXCSR, cost: complexCost, traits: vectorState},
			{name: "ldmxcsr vldmxcsr", run: loadMXCSR, cost: complexCost, traits: vectorState},
		},
	)
}

// shaped returns a copy of a row for each suffix, which replaces the "*" in its names.
// A suffix says packed or scalar, and then single or double.
func shaped(suffixes string, r row) []row {
	var rows []row
	for suffix := range strings.FieldsSeq(suffixes) {
		own := r
		own.name = strings.ReplaceAll(r.name, "*", suffix)
		if suffix[0] == 's' {
			own.traits |= scalar
		}
		if suffix[1] == 's' {
			own.lane = 4
		}
		rows = append(rows, own)
	}
	return rows
}

func addFloats(l *floatLane) uint64 { return l.round(l.number(l.a) + l.number(l.b)) }

func subtractFloats(l *floatLane) uint64 { return l.round(l.number(l.a) - l.number(l.b)) }

func multiplyFloats(l *floatLane) uint64 { return l.round(l.number(l.a) * l.number(l.b)) }

func divideFloats(l *floatLane) uint64 { return l.round(l.number(l.a) / l.number(l.b)) }

func squareRoot(l *floatLane) uint64 { return l.round(math.Sqrt(l.number(l.b))) }

// notComputed is for results in which processors differ, and for rare ones.
func notComputed(l *floatLane) uint64 {
	l.events |= undefined
	return 0
}

func subtractOrAdd(l *floatLane) uint64 {
	if l.index%2 == 0 {
		return subtractFloats(l)
	}
	return addFloats(l)
}

// lesserFloat gives b if either is a NaN, or both are zero.
func lesserFloat(l *floatLane) uint64 {
	if l.number(l.a) < l.number(l.b) {
		return l.a
	}
	return l.b
}

func greaterFloat(l *floatLane) uint64 {
	if l.number(l.a) > l.number(l.b) {
		return l.a
	}
	return l.b
}

// An order is the outcome of a comparison, or a set of outcomes.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
	unordered
)

func (l *floatLane) order() order {
	a := l.number(l.a)
	b := l.number(l.b)
	switch {
	case a < b:
		return less
	case a == b:
		return equal
	case a > b:
		return greater
	}
	return unordered
}

// predicates has the outcomes for which each of the comparisons of SSE holds.
var predicates = [8]order{equal, less, less | equal, unordered, ^equal, ^less, ^(less | equal), ^unordered}

func compareFloats(l *floatLane) uint64 {
	holdsFor := predicates[l.in.Immediate%8]
	// AVX has eight more, which differ from the first eight for NaNs.
	if l.in.Encoding != decode.Legacy && l.in.Immediate&8 != 0 {
		holdsFor ^= unordered
	}
	return allOnesIf(l.order()&holdsFor != 0)
}

func compareToFlags(m *Machine, in *inst) {
	outcome := m.computeScalar(in, aAndB, func(l *floatLane) uint64 { return uint64(l.order()) })
	is := func(outcomes order) bool { return order(outcome.bits)&outcomes != 0 }
	m.setFlags(
		carryFlag.when(is(less|unordered))|zeroFlag.when(is(equal|unordered))|parityFlag.when(is(unordered)),
		(carryFlag | zeroFlag | parityFlag).when(!outcome.isKnown()),
	)
}

// roundings has the functions for the rounding modes that an immediate can name.
var roundings = [4]func(float64) float64{math.RoundToEven, math.Floor, math.Ceil, math.Trunc}

// rounding returns the function that the immediate asks for.
func (l *floatLane) rounding() func(float64) float64 {
	const asInMXCSR = 4
	l.events |= inexact
	if l.in.Immediate&asInMXCSR != 0 {
		l.events |= rounded
		return math.RoundToEven
	}
	return roundings[l.in.Immediate%4]
}

func roundToWhole(l *floatLane) uint64 { return l.roundToFraction(0) }

func roundToScale(l *floatLane) uint64 { return l.roundToFraction(int(l.in.Immediate >> 4 & 0xf)) }

// roundToFraction rounds b to a number of binary places.
func (l *floatLane) roundToFraction(places int) uint64 {
	const hasNoFraction = 1 << 52
	x := l.number(l.b)
	switch {
	case math.IsNaN(x):
		return l.firstNaN()
	case math.Abs(x) >= hasNoFraction:
		return l.b
	}
	scale := float64(int(1) << places)
	return l.encode(l.rounding()(float64(x*scale)) / scale)
}

// classify returns all ones if b is of one of the classes that the immediate lists.
func classify(l *floatLane) uint64 {
	const (
		quietNaN = 1 << iota
		positiveZero
		negativeZero
		positiveInfinity
		negativeInfinity
		subnormal
		negativeFinite
		signalingNaN
	)
	x := l.number(l.b)
	negative := l.b&l.from.sign != 0
	var classes uint64
	switch {
	case math.IsNaN(x) && l.b&l.from.quiet != 0:
		classes = quietNaN
	case math.IsNaN(x):
		classes = signalingNaN
	case x == 0 && negative:
		classes = negativeZero
	case x == 0:
		classes = positiveZero
	case math.IsInf(x, -1):
		classes = negativeInfinity
	case math.IsInf(x, +1):
		classes = positiveInfinity
	default:
		classes = subnormal&allOnesIf(l.b&l.from.infinity == 0) | negativeFinite&allOnesIf(negative)
	}
	return allOnesIf(classes&l.in.Immediate != 0)
}

func storeMXCSR(m *Machine, in *inst) {
	if !m.mxcsr.isKnown() {
		m.burst.MadeUnknown(in.row.name)
	}
	m.write(in, in.dst, m.mxcsr)
}

func loadMXCSR(m *Machine, in *inst) {
	const commonBits = 1<<16 - 1
	m.mxcsr = m.read(in, in.b)
	if m.mxcsr.bits&^m.mxcsr.unknown > commonBits {
		// Processors disagree on the other bits. Most trap, but AMD's may have a mode in bit 17.
		m.end(in, interp.UnknownInstruction)
	}
}
