package x86

import "math"

// convertRows has the conversions from and to floating point.
func convertRows() []row {
	resize := floating(onlyB, func(l *floatLane) uint64 { return l.round(l.number(l.b)) })
	fromSigned := floating(onlyB, floatFromSigned)
	fromUnsigned := floating(onlyB, func(l *floatLane) uint64 { return l.fromInteger(l.b) })
	toSigned := floating(onlyB, func(l *floatLane) uint64 { return l.toSigned(l.nearest()) })
	cutToSigned := floating(onlyB, func(l *floatLane) uint64 { return l.toSigned(l.truncated()) })
	toUnsigned := floating(onlyB, func(l *floatLane) uint64 { return l.toUnsigned(l.nearest()) })
	cutToUnsigned := floating(onlyB, func(l *floatLane) uint64 { return l.toUnsigned(l.truncated()) })

	rows := []row{
		{name: "cvtps2pd vcvtps2pd", run: resize, from: 4, lane: 8},
		{name: "cvtpd2ps vcvtpd2ps", run: resize, from: 8, lane: 4},
		{name: "cvtss2sd vcvtss2sd", run: resize, from: 4, lane: 8, traits: scalar},
		{name: "cvtsd2ss vcvtsd2ss", run: resize, from: 8, lane: 4, traits: scalar},
		{name: "vcvtph2ps", run: floating(onlyB, fromHalf), from: 2, lane: 4},
		{name: "vcvtps2ph", run: floating(onlyB, toHalf), from: 4, lane: 2},
	}
	for precision, size := range map[string]uint8{"s": 4, "d": 8} {
		for _, integer := range []struct {
			name            string
			size            uint8
			from, to, cutTo handler
			isInSSE         bool
		}{
			{"si", asOperand, fromSigned, toSigned, cutToSigned, true},
			{"usi", asOperand, fromUnsigned, toUnsigned, cutToUnsigned, false},
			{"dq", 4, fromSigned, toSigned, cutToSigned, true},
			{"udq", 4, fromUnsigned, toUnsigned, cutToUnsigned, false},
			{"qq", 8, fromSigned, toSigned, cutToSigned, false},
			{"uqq", 8, fromUnsigned, toUnsigned, cutToUnsigned, false},
		} {
			float, traits := "p"+precision, trait(0)
			if integer.size == asOperand {
				float, traits = "s"+precision, scalar|vectorState
			}
			convert := func(name string, run handler, from, to uint8) {
				names := "v" + name
				if integer.isInSSE {
					names += " " + name
				}
				rows = append(rows, row{name: names, run: run, from: from, lane: to, traits: traits})
			}
			convert("cvt"+integer.name+"2"+float, integer.from, integer.size, size)
			convert("cvt"+float+"2"+integer.name, integer.to, size, integer.size)
			convert("cvtt"+float+"2"+integer.name, integer.cutTo, size, integer.size)
		}
	}
	for i := range rows {
		rows[i].cost = floatCost
	}
	return rows
}

func floatFromSigned(l *floatLane) uint64 {
	x := signed(l.b, l.in.from)
	if x < 0 {
		return l.to.sign | l.fromInteger(uint64(-x))
	}
	return l.fromInteger(uint64(x))
}

func (l *floatLane) fromInteger(x uint64) uint64 {
	if x>>(l.to.fractionBits+1) != 0 {
		l.events |= rounded
	}
	// A float32 must not be rounded twice. So the bits that a float64 cannot hold
	// become one bit that it can, which lies far below the last of a float32.
	const excess = 1<<11 - 1
	if l.to.size == 4 && x>>53 != 0 && x&excess != 0 {
		x = x&^excess | (excess + 1)
	}
	return l.encode(float64(x))
}

func (l *floatLane) nearest() float64 {
	l.events |= rounded
	return math.RoundToEven(l.number(l.b))
}

func (l *floatLane) truncated() float64 {
	l.events |= inexact
	return math.Trunc(l.number(l.b))
}

// toSigned returns the lowest integer for a NaN or a number out of range.
func (l *floatLane) toSigned(whole float64) uint64 {
	lowest := uint64(1) << signBit(l.in.lane)
	if whole >= -float64(lowest) && whole < float64(lowest) {
		return uint64(int64(whole))
	}
	l.events |= special
	return lowest
}

// toUnsigned returns the highest integer for a NaN or a number out of range.
func (l *floatLane) toUnsigned(whole float64) uint64 {
	if whole >= 0 && whole < math.Ldexp(1, 8*int(l.in.lane)) {
		return uint64(whole)
	}
	l.events |= special
	return allOnes
}

// halfUnitExponent is the exponent of the last bit of the smallest numbers of half precision.
const halfUnitExponent = -24

func fromHalf(l *floatLane) uint64 {
	half := l.from
	sign := l.to.sign & allOnesIf(l.b&half.sign != 0)
	magnitude := l.b &^ half.sign
	switch {
	case half.isNaN(l.b):
		l.events |= special
		return l.firstNaN()
	case magnitude == half.infinity:
		return sign | l.to.infinity
	}
	// The two lowest exponents have the same unit.
	steps := max(magnitude>>half.fractionBits, 1) - 1
	units := magnitude - steps<<half.fractionBits
	return sign | l.encode(math.Ldexp(float64(units), halfUnitExponent+int(steps)))
}

func toHalf(l *floatLane) uint64 {
	half := l.to
	x := l.number(l.b)
	sign := half.sign & allOnesIf(l.b&l.from.sign != 0)
	switch {
	case math.IsNaN(x):
		return l.firstNaN()
	case math.IsInf(x, 0):
		return sign | half.infinity
	case x == 0:
		return sign
	}
	round := l.rounding()
	_, exponent := math.Frexp(x)
	steps := max(exponent-int(half.fractionBits)-1-halfUnitExponent, 0)
	units := math.Abs(round(math.Ldexp(x, -halfUnitExponent-steps)))
	magnitude := uint64(steps)<<half.fractionBits + uint64(units)
	if magnitude <= half.smallestNormal() || magnitude >= half.infinity {
		l.events |= special
	}
	roundsTowardZero := round(math.Copysign(0.75, x)) == 0
	return sign | min(magnitude, half.infinity-oneIf(roundsTowardZero))
}
