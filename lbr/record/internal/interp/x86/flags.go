package x86

import "math/bits"

// A flagSet is a set of status flags. Those that conditions read come first,
// so that they can index a truth table.
type flagSet uint8

const (
	carryFlag flagSet = 1 << iota
	parityFlag
	zeroFlag
	signFlag
	overflowFlag
	adjustFlag

	allFlags = adjustFlag<<1 - 1
)

// flagPositions has the place of each status flag in rflags.
var flagPositions = [...]uint8{0, 2, 6, 7, 11, 4}

// Other bits of rflags.
const (
	directionFlag = 1 << 10
	resumeFlag    = 1 << 16
)

func (s flagSet) inRFLAGS() uint64 {
	var rflags uint64
	for i, position := range flagPositions {
		rflags |= uint64(s>>i&1) << position
	}
	return rflags
}

func flagsOf(rflags uint64) flagSet {
	var s flagSet
	for i, position := range flagPositions {
		s |= flagSet(rflags>>position&1) << i
	}
	return s
}

// when returns s if the condition holds, and otherwise the empty set.
func (s flagSet) when(condition bool) flagSet { return s & flagSet(allOnesIf(condition)) }

func (m *Machine) rflags() value {
	return value{m.systemFlags | m.flags.inRFLAGS(), m.unknownFlags.inRFLAGS()}
}

// setFlagsFrom copies some flags from a value of rflags.
func (m *Machine) setFlagsFrom(rflags value, which flagSet) {
	m.flags = m.flags&^which | flagsOf(rflags.bits)&which
	m.unknownFlags = m.unknownFlags&^which | flagsOf(rflags.unknown)&which
}

// flag returns one flag, as 0 or 1.
func (m *Machine) flag(which flagSet) value {
	return value{oneIf(m.flags&which != 0), oneIf(m.unknownFlags&which != 0)}
}

// setFlag sets one flag to the lowest bit of v.
func (m *Machine) setFlag(which flagSet, v value) {
	m.flags = m.flags&^which | which.when(v.bits&1 != 0)
	m.unknownFlags = m.unknownFlags&^which | which.when(v.unknown&1 != 0)
}

// setFlags sets all flags: those in undefined to unknown, those in set to 1, and the rest to 0.
func (m *Machine) setFlags(set, undefined flagSet) {
	m.flags = set
	m.unknownFlags = undefined
}

// resultFlags returns the zero, sign and parity flags for a result of size bytes.
func resultFlags(result uint64, size uint8) flagSet {
	top := result << unusedBits(size)
	return zeroFlag.when(top == 0) | signFlag.when(int64(top) < 0) | parityFlags[uint8(result)]
}

var parityFlags = func() (flags [256]flagSet) {
	for i := range flags {
		flags[i] = parityFlag.when(bits.OnesCount(uint(i))%2 == 0)
	}
	return flags
}()

// setResultFlags sets the zero, sign and parity flags by a result, and clears the
// carry and overflow flags. The adjust flag is undefined.
func (m *Machine) setResultFlags(result value, size uint8) {
	m.setFlags(resultFlags(result.bits, size), adjustFlag)
	if !result.isKnown() {
		m.unknownFlags |= parityFlag.when(uint8(result.unknown) != 0)
		m.setFlag(zeroFlag, result.low(size).isZero())
		m.setFlag(signFlag, result.bit(signBit(size)))
	}
}

func signBit(size uint8) uint64 { return 8*uint64(size) - 1 }

// A condition is what a conditional jump, move or set asks of the flags.
type condition struct {
	reads flagSet
	truth uint32 // bit i says whether it holds if the flags are i
}

func newCondition(reads flagSet, holds func(flagSet) bool) condition {
	c := condition{reads: reads}
	for flags := range adjustFlag {
		c.truth |= uint32(oneIf(holds(flags&reads))) << flags
	}
	return c
}

func (c condition) opposite() condition { return condition{c.reads, ^c.truth} }

// test returns 1 if the condition holds, and otherwise 0.
func (m *Machine) test(c condition) value {
	return value{uint64(c.truth >> (m.flags % adjustFlag) & 1), oneIf(m.unknownFlags&c.reads != 0)}
}

// conditions returns the conditions by the suffixes of their mnemonics.
func conditions() map[string]condition {
	anySet := func(flags flagSet) bool { return flags != 0 }
	less := func(flags flagSet) bool { return (flags&signFlag != 0) != (flags&overflowFlag != 0) }
	lessOrEqual := func(flags flagSet) bool { return less(flags) || flags&zeroFlag != 0 }

	bySuffix := make(map[string]condition)
	for _, pair := range []struct {
		suffix, opposite string
		condition        condition
	}{
		{"o", "no", newCondition(overflowFlag, anySet)},
		{"b", "ae", newCondition(carryFlag, anySet)},
		{"e", "ne", newCondition(zeroFlag, anySet)},
		{"be", "a", newCondition(carryFlag|zeroFlag, anySet)},
		{"s", "ns", newCondition(signFlag, anySet)},
		{"p", "np", newCondition(parityFlag, anySet)},
		{"l", "ge", newCondition(signFlag|overflowFlag, less)},
		{"le", "g", newCondition(signFlag|overflowFlag|zeroFlag, lessOrEqual)},
	} {
		bySuffix[pair.suffix] = pair.condition
		bySuffix[pair.opposite] = pair.condition.opposite()
	}
	return bySuffix
}
