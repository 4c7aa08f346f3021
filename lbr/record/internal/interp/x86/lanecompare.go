package x86

import "slices"

// comparisonRows has what compares integer lanes, or picks the lesser or the greater.
func comparisonRows() []row {
	equal := binaryOf(func(l lane) uint64 { return allOnesIf(l.a == l.b) })
	greater := binaryOf(func(l lane) uint64 { return allOnesIf(l.signedA() > l.signedB()) })
	bySigned := binaryOf(func(l lane) uint64 { return l.predicate(l.signedA() < l.signedB()) })
	byUnsigned := binaryOf(func(l lane) uint64 { return l.predicate(l.a < l.b) })
	least := binaryOf(func(l lane) uint64 { return min(l.a, l.b) })
	most := binaryOf(func(l lane) uint64 { return max(l.a, l.b) })
	leastSigned := binaryOf(func(l lane) uint64 { return uint64(min(l.signedA(), l.signedB())) })
	mostSigned := binaryOf(func(l lane) uint64 { return uint64(max(l.signedA(), l.signedB())) })
	return slices.Concat(
		sized("wdq", row{name: "pcmpeq* vpcmpeq*", run: equal, traits: cancels}),
		sized("bwdq", row{name: "pcmpgt* vpcmpgt*", run: greater, traits: cancels}),
		sized("wdq", row{name: "vpcmp*", run: bySigned, traits: cancels}),
		sized("wdq", row{name: "vpcmpu*", run: byUnsigned, traits: cancels}),
		sized("wdq", row{name: "vptestm*", run: binaryOf(func(l lane) uint64 { return allOnesIf(l.a&l.b != 0) })}),
		sized("wdq", row{name: "vptestnm*", run: binaryOf(func(l lane) uint64 { return allOnesIf(l.a&l.b == 0) })}),
		sized("wd", row{name: "pminu* vpminu*", run: least}),
		sized("bwd", row{name: "pmaxu* vpmaxu*", run: most}),
		sized("bwd", row{name: "pmins* vpmins*", run: leastSigned}),
		sized("bwd", row{name: "pmaxs* vpmaxs*", run: mostSigned}),
		[]row{
			{name: "vpminuq", run: least},
			{name: "vpmaxuq", run: most},
			{name: "vpminsq", run: leastSigned},
			{name: "vpmaxsq", run: mostSigned},
			// String routines spend their time in these.
			{name: "pcmpeqb vpcmpeqb", run: bytewise(equalBytes), lane: 1, traits: cancels},
			{name: "pminub vpminub", run: bytewise(leastBytes), lane: 1},
			{name: "vpcmpb", run: mostlyForEquality(bySigned), lane: 1, traits: cancels},
			{name: "vpcmpub", run: mostlyForEquality(byUnsigned), lane: 1, traits: cancels},
			{name: "vptestmb", run: bytewise(func(a, b uint64) uint64 { return ^equalBytes(a&b, 0) }), lane: 1},
			{name: "vptestnmb", run: bytewise(func(a, b uint64) uint64 { return equalBytes(a&b, 0) }), lane: 1},
		},
	)
}

// The comparisons that an immediate can name, and the bit that negates them.
const ifEqual, ifLess, ifLessOrEqual, negated = 0, 1, 2, 4

// mostlyForEquality compares bytes, and leaves their order to another handler.
func mostlyForEquality(ordering handler) handler {
	same := bytewise(equalBytes)
	differing := bytewise(func(a, b uint64) uint64 { return ^equalBytes(a, b) })
	return func(m *Machine, in *inst) {
		switch in.Immediate % (2 * negated) {
		case ifEqual:
			same(m, in)
		case ifEqual | negated:
			differing(m, in)
		default:
			ordering(m, in)
		}
	}
}

// predicate returns all ones if the comparison that the immediate names holds.
func (l lane) predicate(less bool) uint64 {
	holds := false
	switch l.in.Immediate % negated {
	case ifEqual:
		holds = l.a == l.b
	case ifLess:
		holds = less
	case ifLessOrEqual:
		holds = less || l.a == l.b
	}
	return allOnesIf(holds != (l.in.Immediate&negated != 0))
}

// spreadHighBits sets each byte to all ones or to zero, by its highest bit.
func spreadHighBits(x uint64) uint64 { return x & highBits >> 7 * 0xff }

func equalBytes(a, b uint64) uint64 {
	const lowSeven = ^uint64(highBits)
	differing := a ^ b
	// The sum carries into the highest bit of a byte if any lower bit is set.
	return ^spreadHighBits(differing&lowSeven + lowSeven | differing)
}

func leastBytes(a, b uint64) uint64 {
	// The highest bit of each byte survives if the lower bits of a are at least those of b.
	lowerBits := (a | highBits) - b&^highBits
	takesB := spreadHighBits(a&^b | lowerBits&^(a^b))
	return b&takesB | a&^takesB
}
