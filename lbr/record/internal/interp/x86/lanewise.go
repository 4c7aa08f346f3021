package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A lane holds the inputs for one lane of an integer result, extended with zeros.
type lane struct {
	a, b uint64
	old  uint64 // of the destination
	in   *inst
}

func (l lane) signedA() int64 { return signed(l.a, l.in.from) }

func (l lane) signedB() int64 { return signed(l.b, l.in.from) }

// width returns the number of bits in a lane of the result.
func (l lane) width() uint64 { return 8 * uint64(l.in.lane) }

// saturate returns the signed lane that is nearest to x.
func (l lane) saturate(x int64) uint64 {
	largest := int64(lowBytes(l.in.lane) >> 1)
	return uint64(min(max(x, -largest-1), largest))
}

// saturateUnsigned returns the unsigned lane that is nearest to x.
func (l lane) saturateUnsigned(x int64) uint64 { return min(uint64(max(x, 0)), lowBytes(l.in.lane)) }

// A laneFunc computes a lane. Bits beyond its size are ignored.
type laneFunc func(lane) uint64

// An arity says which inputs an operation reads.
type arity uint8

const (
	onlyB arity = iota
	aAndB
	allThree // a, b, and the old value of the destination
)

// sources returns the inputs of an operation on lanes. Those that it does not read are zero.
func (m *Machine) sources(in *inst, reads arity) (a, b, old *vector) {
	a = &m.vectors[zeroVector]
	old = a
	b = m.readLanes(in, in.b)
	if reads != onlyB {
		a = &m.vectors[in.a.Register]
	}
	if reads == allThree {
		old = &m.vectors[in.dst.Register]
	}
	if in.has(horizontal) {
		m.splitNeighbours(in, a, b)
		return &m.evens, &m.odds, old
	}
	return a, b, old
}

// splitNeighbours fills each block of m.evens and m.odds from that block of a, and then of b.
func (m *Machine) splitNeighbours(in *inst, a, b *vector) {
	m.spendOnLanes(in)
	for i := range int(in.lanes) {
		source, from := pairedSource(in, i, a, b)
		m.evens.set(i, in.lane, source.get(2*from, in.lane))
		m.odds.set(i, in.lane, source.get(2*from+1, in.lane))
	}
}

// pairedSource says from which source, and from which of its lanes of twice the size, lane i is made.
func pairedSource(in *inst, i int, a, b *vector) (source *vector, from int) {
	half := in.perBlock() / 2
	from = in.blockStart(i)/2 + i&(half-1)
	if i&half != 0 {
		return b, from
	}
	return a, from
}

func lanewise(reads arity, compute laneFunc) handler {
	return func(m *Machine, in *inst) {
		a, b, old := m.sources(in, reads)
		m.computeLanes(in, a, b, old, compute)
	}
}

func unary(compute laneFunc) handler { return lanewise(onlyB, compute) }

func binaryOf(compute laneFunc) handler { return lanewise(aAndB, compute) }

func (m *Machine) computeLanes(in *inst, a, b, old *vector, compute laneFunc) {
	result := m.newResult()
	unknownInputs := a.unknown | b.unknown | old.unknown
	m.spendOnLanes(in)
	for i := range int(in.lanes) {
		l := lane{a: a.lane(i, in.from), b: b.lane(i, in.from), old: old.lane(i, in.from), in: in}
		result.set(i, in.lane, derived(compute(l), uint64(unknownInputs&bytesOfLane(i, in.from))))
	}
	m.writeResult(in, result)
}

// bytewise computes 8 bytes at a time. Each byte of the result may depend only on
// the same byte of the inputs.
func bytewise(compute func(a, b uint64) uint64) handler {
	return func(m *Machine, in *inst) {
		a, b, _ := m.sources(in, aAndB)
		result := &m.result
		for i := range int(in.Width) / 8 {
			result.setWord(i, compute(a.word(i), b.word(i)))
		}
		result.unknown = (a.unknown | b.unknown) & interp.AllBytes(int(in.Width))
		m.writeResult(in, result)
	}
}

// wordwise computes 8 bytes at a time. It gives compute the highest bit of each lane too.
// If any input is unknown it leaves the work to exactly.
func wordwise(compute func(a, b, signs uint64) uint64, exactly handler) handler {
	return func(m *Machine, in *inst) {
		a, b, _ := m.sources(in, aAndB)
		if a.unknown|b.unknown != 0 {
			exactly(m, in)
			return
		}
		signs := laneSigns[in.lane]
		result := &m.result
		for i := range int(in.Width) / 8 {
			result.setWord(i, compute(a.word(i), b.word(i), signs))
		}
		result.unknown = 0
		m.writeResult(in, result)
	}
}

// laneSigns has the highest bits of the lanes in 8 bytes, by their size.
var laneSigns = [...]uint64{1: highBits, 2: 0x8000800080008000, 4: 0x8000000080000000, 8: 1 << 63}

// addLanes and subtractLanes keep the highest bit of each lane apart, so that no carry leaves it.
func addLanes(a, b, signs uint64) uint64 { return (a&^signs + b&^signs) ^ (a^b)&signs }

func subtractLanes(a, b, signs uint64) uint64 { return ((a | signs) - b&^signs) ^ (a^^b)&signs }

// byCount shifts all lanes by one count, which compute gets as b. The count is the
// immediate, or else the first 8 bytes of the last operand.
func byCount(compute laneFunc) handler {
	return func(m *Machine, in *inst) {
		count := known(uint64(uint8(in.Immediate)))
		source := in.b
		if !in.hasImmediate {
			count = m.readVector(in, in.b).get(0, 8)
			source = in.a
		}
		// Any larger count has the same effect, and might not fit in a lane.
		const largestCount = 0xff
		m.odds.fill(derived(min(count.bits, largestCount), count.unknown), in.lane)
		m.computeLanes(in, m.readLanes(in, source), &m.odds, &m.vectors[zeroVector], compute)
	}
}

// pack narrows the lanes of both sources, block by block. compute gets each as b.
func pack(compute laneFunc) handler {
	return func(m *Machine, in *inst) {
		a := m.readVector(in, in.a)
		b := m.readVector(in, in.b)
		result := m.newResult()
		m.spendOnLanes(in)
		for i := range int(in.lanes) {
			source, from := pairedSource(in, i, a, b)
			wide := source.get(from, 2*in.lane)
			narrow := compute(lane{b: uint64(signed(wide.bits, 2*in.lane)), in: in})
			result.set(i, in.lane, derived(narrow, wide.unknown))
		}
		m.writeResult(in, result)
	}
}

// ternaryLogic uses the immediate as a truth table, whose index is a bit each of the destination, a and b.
func ternaryLogic(m *Machine, in *inst) {
	a, b, old := m.sources(in, allThree)
	truth := uint8(in.Immediate)
	result := m.newResult()
	for i := range int(in.Width) / 8 {
		var word uint64
		for index := range 8 {
			matches := (old.word(i) ^ allOnesIf(index&4 == 0)) &
				(a.word(i) ^ allOnesIf(index&2 == 0)) &
				(b.word(i) ^ allOnesIf(index&1 == 0))
			word |= matches & allOnesIf(truth>>index&1 != 0)
		}
		result.setWord(i, word)
	}
	// An input matters if the table differs between its two values.
	if truth>>4 != truth&0x0f {
		result.unknown |= old.unknown
	}
	if truth>>2&0x33 != truth&0x33 {
		result.unknown |= a.unknown
	}
	if truth>>1&0x55 != truth&0x55 {
		result.unknown |= b.unknown
	}
	m.writeResult(in, result)
}
