package x86

import (
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// Floating point is computed in float64, with Go's rules: rounding to nearest, and
// gradual underflow. Whether the processor would do the same depends on its control
// register, MXCSR. So each operation notes its events, and they decide:
//
//	event      the result is unknown         these flags in MXCSR may be set
//	inexact    never                         precision
//	rounded    under another rounding mode   precision
//	denormal   if denormals are flushed      all
//	special    never                         all
//	undefined  always                        all
//
// A flag that may be set is unknown, unless it was set before. That keeps MXCSR known
// in ordinary code, which matters because libm compares it on entry to many functions.
// If the exception of such a flag is not masked, the burst ends.
type events uint8

const (
	inexact   events = 1 << iota // it may have lost bits, in a way that no mode changes
	rounded                      // it may have been rounded
	denormal                     // an input or the result is too small to be normal
	special                      // it met an infinity, a NaN, or a number out of range
	undefined                    // processors differ, or it is only an estimate
)

// The fields of MXCSR.
const (
	precisionException = 1 << 5
	allExceptions      = 1<<6 - 1
	exceptionMaskShift = 7
	flushingModes      = 1<<6 | 1<<15
	roundingMode       = 3 << 13
)

// A format is a kind of floating-point number.
type format struct {
	size         uint8
	fractionBits uint64
	sign         uint64
	infinity     uint64 // all bits of the exponent
	quiet        uint64 // the bit that makes a NaN quiet
	one          uint64
}

// formats has the formats by their sizes. That of half precision is used only by conversions.
var formats = [...]format{
	2: {size: 2, fractionBits: 10, sign: 1 << 15, infinity: 0x1f << 10, quiet: 1 << 9, one: 0xf << 10},
	4: {size: 4, fractionBits: 23, sign: 1 << 31, infinity: 0xff << 23, quiet: 1 << 22, one: 0x7f << 23},
	8: {size: 8, fractionBits: 52, sign: 1 << 63, infinity: 0x7ff << 52, quiet: 1 << 51, one: 0x3ff << 52},
}

func (f *format) isNaN(bits uint64) bool { return bits&^f.sign > f.infinity }

func (f *format) smallestNormal() uint64 { return 1 << f.fractionBits }

func (f *format) isDenormal(bits uint64) bool { return bits&f.infinity == 0 && bits&^f.sign != 0 }

// invalid returns the NaN that an invalid operation gives.
func (f *format) invalid() uint64 { return f.sign | f.infinity | f.quiet }

// isExtreme reports whether a number is so far from 1 that arithmetic with it might underflow.
func (f *format) isExtreme(bits uint64) bool {
	magnitude := bits &^ f.sign
	return magnitude != 0 && max(magnitude, f.one)-min(magnitude, f.one) > f.one/4
}

// A floatLane computes one lane of a floating-point instruction.
type floatLane struct {
	a, b, old uint64
	index     int
	in        *inst
	from, to  *format
	events    events
}

// A floatFunc returns the bits of a lane, and notes its events.
type floatFunc func(*floatLane) uint64

// number returns the value of an input. Hosts differ in what they do to the bits of a NaN.
func (l *floatLane) number(bits uint64) float64 {
	magnitude := bits &^ l.from.sign
	if magnitude >= l.from.infinity {
		l.events |= special
	} else if magnitude != 0 && magnitude < l.from.smallestNormal() {
		l.events |= denormal
	}
	if l.from.size == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// encode returns the bits of the nearest number in the result's format.
func (l *floatLane) encode(x float64) uint64 {
	if l.to.size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// round returns the result of arithmetic on a, b and old.
//
// The sum, product, quotient or root of float32s may be computed in float64 first:
// that has so many more bits that rounding twice does no harm.
func (l *floatLane) round(x float64) uint64 {
	l.events |= rounded
	if math.IsNaN(x) {
		l.events |= special
		return l.firstNaN()
	}
	bits := l.encode(x)
	magnitude := bits &^ l.to.sign
	switch {
	case magnitude == l.to.infinity:
		l.events |= special
	case magnitude == 0:
		if x != 0 || l.from.isExtreme(l.a) || l.from.isExtreme(l.b) {
			l.events |= special
		}
	case magnitude <= l.to.smallestNormal():
		l.events |= denormal
	}
	return bits
}

// firstNaN returns the result of an operation that gives a NaN.
func (l *floatLane) firstNaN() uint64 {
	for _, bits := range [...]uint64{l.a, l.b, l.old} {
		if l.from.isNaN(bits) {
			// A conversion keeps the highest bits of the fraction.
			fraction := bits << (64 - l.from.fractionBits) >> (64 - l.to.fractionBits)
			return l.to.sign&allOnesIf(bits&l.from.sign != 0) | l.to.infinity | l.to.quiet | fraction
		}
	}
	return l.to.invalid()
}

// startFloat returns the working lane for an instruction.
func (m *Machine) startFloat(in *inst) *floatLane {
	l := &m.float
	l.in = in
	l.from = &formats[in.from]
	l.to = &formats[in.lane]
	return l
}

// computeFloat returns a lane, and brings MXCSR up to date.
func (m *Machine) computeFloat(l *floatLane, compute floatFunc, hasUnknownInput bool) value {
	m.burst.Spend(slowLaneEffort)
	l.events = 0
	bits := compute(l)
	if hasUnknownInput {
		m.mayRaise(allExceptions)
		return unknown
	}
	if l.events < denormal && isUsualMXCSR(m.mxcsr) && !l.in.DirectedRounding {
		return known(bits)
	}
	raised := precisionException&allOnesIf(l.events != 0) | allExceptions&allOnesIf(l.events >= denormal)
	m.mayRaise(raised)
	mayBeSet := m.mxcsr.bits | m.mxcsr.unknown
	if raised<<exceptionMaskShift&^mayBeSet != 0 {
		m.end(l.in, interp.Fault)
	}
	isUnknown := l.events&undefined != 0 ||
		l.events&rounded != 0 && (mayBeSet&roundingMode != 0 || l.in.DirectedRounding) ||
		l.events&denormal != 0 && mayBeSet&flushingModes != 0
	if isUnknown {
		m.mayRaise(allExceptions)
		return m.cannotCompute(l.in)
	}
	return known(bits)
}

// isUsualMXCSR reports whether it rounds to nearest, and a loss of precision neither traps nor is news.
func isUsualMXCSR(mxcsr value) bool {
	const usual = precisionException | precisionException<<exceptionMaskShift
	return mxcsr.masked(usual|roundingMode) == known(usual)
}

func (m *Machine) mayRaise(exceptions uint64) { m.mxcsr.unknown |= exceptions &^ m.mxcsr.bits }

// computeScalar computes the first lane.
func (m *Machine) computeScalar(in *inst, reads arity, compute floatFunc) value {
	var a, old value
	b := m.readScalar(in, in.b, in.from)
	if reads != onlyB {
		a = m.vectors[in.a.Register].get(0, in.from)
	}
	if reads == allThree {
		old = m.vectors[in.dst.Register].get(0, in.from)
	}
	l := m.startFloat(in)
	l.a = a.bits
	l.b = b.bits
	l.old = old.bits
	return m.computeFloat(l, compute, a.unknown|b.unknown|old.unknown != 0)
}

// floating computes each lane. A scalar instruction copies the other lanes from its first source.
func floating(reads arity, compute floatFunc) handler {
	return func(m *Machine, in *inst) {
		rest := &m.vectors[zeroVector]
		switch {
		case !in.has(scalar), in.dst.Kind != decode.Vector:
		case reads == allThree:
			rest = &m.vectors[in.dst.Register]
		default:
			rest = &m.vectors[in.a.Register]
		}
		if in.has(scalar) && in.WriteMask == 0 && in.dst.Kind != decode.Mask {
			m.writeScalar(in, m.computeScalar(in, reads, compute), rest)
			return
		}
		a, b, old := m.sources(in, reads)
		result := m.resultFrom(rest)
		unknownInputs := a.unknown | b.unknown | old.unknown
		selected := m.selectedLanes(in)
		l := m.startFloat(in)
		for i := range int(in.lanes) {
			if selected.bit(uint64(i)) == known(0) {
				continue
			}
			l.index = i
			l.a = a.lane(i, in.from)
			l.b = b.lane(i, in.from)
			l.old = old.lane(i, in.from)
			result.set(i, in.lane, m.computeFloat(l, compute, unknownInputs&bytesOfLane(i, in.from) != 0))
		}
		m.writeResult(in, result)
	}
}
