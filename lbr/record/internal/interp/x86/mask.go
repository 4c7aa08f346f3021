package x86

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// maskRows has the instructions of AVX-512 that compute with mask registers, or turn them into vectors.
// For those whose names begin with k, the size of a lane is that of the whole mask.
func maskRows() []row {
	sum := func(a, b value) value { return derived(a.bits+b.bits, a.unknown|b.unknown) }
	return slices.Concat(
		sized("bwdq", row{name: "kmov*", run: moveMask}),
		sized("bwdq", row{name: "knot*", run: combineMasks(func(_, b value) value { return b.not() })}),
		sized("bwdq", row{name: "kand*", run: combineMasks(value.and)}),
		sized("bwdq", row{name: "kandn*", run: combineMasks(func(a, b value) value { return a.not().and(b) })}),
		sized("bwdq", row{name: "kor*", run: combineMasks(value.or)}),
		sized("bwdq", row{name: "kxor*", run: combineMasks(value.xor), traits: cancels}),
		sized("bwdq", row{name: "kxnor*", run: combineMasks(equalBits), traits: cancels}),
		sized("bwdq", row{name: "kadd*", run: combineMasks(sum)}),
		sized("bwdq", row{name: "kshiftl*", run: shiftMask(value.shiftedLeft)}),
		sized("bwdq", row{name: "kshiftr*", run: shiftMask(value.shiftedRight)}),
		sized("bwdq", row{name: "kortest*", run: testUnionOfMasks}),
		sized("bwdq", row{name: "ktest*", run: testMasks}),

		sized("bwdq", row{name: "vpmov*2m", run: moveVector}),
		sized("bwdq", row{name: "vpmovm2*", run: spreadMask}),
		sized("bwdq", row{name: "vpblendm*", run: blendByMask}),
		shaped("ps pd", row{name: "vblendm*", run: blendByMask}),
		sized("bwdq", row{name: "vpcompress*", run: compress, cost: multiplyCost}),
		shaped("ps pd", row{name: "vcompress*", run: compress, cost: multiplyCost}),
		sized("bwdq", row{name: "vpexpand*", run: expand, cost: multiplyCost}),
		shaped("ps pd", row{name: "vexpand*", run: expand, cost: multiplyCost}),
		[]row{
			{name: "kunpckbw", run: joinMasks, lane: 1},
			{name: "kunpckwd", run: joinMasks, lane: 2},
			{name: "kunpckdq", run: joinMasks, lane: 4},
			{name: "vpbroadcastmb2q", run: broadcastMask(1)},
			{name: "vpbroadcastmw2d", run: broadcastMask(2), lane: 4},
		},
	)
}

func equalBits(a, b value) value { return a.xor(b).not() }

// readMask returns as many bytes of an operand as the instruction works on.
func (m *Machine) readMask(in *inst, operand decode.Operand) value {
	operand.Size = in.lane
	return m.read(in, operand)
}

func moveMask(m *Machine, in *inst) {
	dst := in.dst
	if dst.Kind == decode.Memory {
		dst.Size = in.lane
	}
	m.write(in, dst, m.readMask(in, in.b))
}

func combineMasks(compute func(a, b value) value) handler {
	return func(m *Machine, in *inst) {
		m.write(in, in.dst, compute(m.readMask(in, in.a), m.readMask(in, in.b)).low(in.lane))
	}
}

func shiftMask(shift func(value, uint64) value) handler {
	return func(m *Machine, in *inst) {
		m.write(in, in.dst, shift(m.readMask(in, in.b), in.Immediate&0xff).low(in.lane))
	}
}

func joinMasks(m *Machine, in *inst) {
	m.write(in, in.dst, m.readMask(in, in.a).shiftedLeft(8*uint64(in.lane)).or(m.readMask(in, in.b)))
}

func testUnionOfMasks(m *Machine, in *inst) {
	union := m.readMask(in, in.a).or(m.readMask(in, in.b))
	m.setFlagsIfZero(union, union.not().low(in.lane))
}

func testMasks(m *Machine, in *inst) {
	a := m.readMask(in, in.a)
	b := m.readMask(in, in.b)
	m.setFlagsIfZero(a.and(b), a.not().and(b))
}

// spreadMask sets each lane to all ones or to zero, by its bit.
func spreadMask(m *Machine, in *inst) {
	m.result.fill(known(allOnes), 8)
	blend(in, m.read(in, in.b), &m.result, &m.vectors[zeroVector])
	m.writeResult(in, &m.result)
}

func broadcastMask(size uint8) handler {
	return func(m *Machine, in *inst) {
		m.result.fill(m.read(in, in.b).low(size), in.lane)
		m.writeResult(in, &m.result)
	}
}

// blendByMask takes the lanes that are not selected from a, and not from the destination.
func blendByMask(m *Machine, in *inst) {
	result := m.resultFrom(m.readLanes(in, in.b))
	other := &m.vectors[in.a.Register]
	if in.Zeroing {
		other = &m.vectors[zeroVector]
	}
	blend(in, m.selectedLanes(in), result, other)
	m.setVector(in, in.dst, result)
}

// firstLanes returns the selection of as many lanes from the start as are selected anywhere.
func firstLanes(selected value) value {
	return derived(lowBits(uint64(bits.OnesCount64(selected.bits))), selected.unknown)
}

// compress moves the selected lanes together, and writes only that many.
func compress(m *Machine, in *inst) {
	selected := m.selectedLanes(in)
	source := m.readVector(in, in.b)
	result := m.newResult()
	to := 0
	m.spendOnLanes(in)
	for from := range int(in.lanes) {
		if selected.bits>>from&1 != 0 {
			result.set(to, in.lane, source.get(from, in.lane))
			to++
		}
	}
	if in.dst.Kind == decode.Memory {
		m.storeSelected(in, m.address(in), firstLanes(selected), result)
		return
	}
	blend(in, firstLanes(selected), result, m.unselected(in))
	m.setVector(in, in.dst, result)
}

// expand reads as many lanes as are selected, and puts them in those places.
func expand(m *Machine, in *inst) {
	selected := m.selectedLanes(in)
	source := &m.vectors[in.b.Register]
	if in.b.Kind == decode.Memory {
		source = m.loadSelected(m.address(in), firstLanes(selected), in.lanes, in.lane)
	}
	result := m.newResult()
	from := 0
	m.spendOnLanes(in)
	for to := range int(in.lanes) {
		lane := source.get(from, in.lane)
		lane.unknown |= allOnesIf(!selected.isKnown())
		result.set(to, in.lane, lane)
		from += int(selected.bits >> to & 1)
	}
	m.writeResult(in, result)
}
