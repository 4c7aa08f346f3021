package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// gatherRows has the loads and stores in which each lane has its own address. The
// lanes of their sources are the indexes.
func gatherRows() []row {
	return []row{
		{name: "vpgatherdd vgatherdps", run: gather, cost: complexCost, from: 4, lane: 4},
		{name: "vpgatherdq vgatherdpd", run: gather, cost: complexCost, from: 4, lane: 8},
		{name: "vpgatherqd vgatherqps", run: gather, cost: complexCost, from: 8, lane: 4},
		{name: "vpgatherqq vgatherqpd", run: gather, cost: complexCost, from: 8, lane: 8},
		{name: "vpscatterdd vscatterdps", run: scatter, cost: complexCost, from: 4, lane: 4},
		{name: "vpscatterdq vscatterdpd", run: scatter, cost: complexCost, from: 4, lane: 8},
		{name: "vpscatterqd vscatterqps", run: scatter, cost: complexCost, from: 8, lane: 4},
		{name: "vpscatterqq vscatterqpd", run: scatter, cost: complexCost, from: 8, lane: 8},
	}
}

func (m *Machine) addressOfLane(in *inst, i int) value {
	index := m.vectors[in.Address.VectorIndex].get(i, in.from).signExtended(in.from)
	base := m.offset(in)
	offset := derived(base.bits+index.bits<<in.Address.Scale, base.unknown|index.unknown)
	if in.Address.Is32Bit {
		offset = offset.low(4)
	}
	return offset.plus(m.registers[in.Address.Segment].bits)
}

// gather clears its mask, which without EVEX is the signs of the last operand.
func gather(m *Machine, in *inst) {
	selected := m.selectedLanes(in)
	if in.Encoding == decode.VEX {
		selected = m.vectors[in.b.Register].signs(in.lanes, in.lane)
	}
	result := m.newResult()
	m.spendOnLanes(in)
	for i := range int(in.lanes) {
		if selected.bit(uint64(i)) == known(1) {
			result.set(i, in.lane, m.load(m.addressOfLane(in, i), in.lane))
		}
	}
	blend(in, selected, result, &m.vectors[in.dst.Register])
	m.setVector(in, in.dst, result)
	if in.Encoding == decode.VEX {
		m.vectors[in.b.Register] = vector{}
	} else {
		m.registers[in.WriteMask] = known(0)
	}
}

func scatter(m *Machine, in *inst) {
	selected := m.selectedLanes(in)
	if !selected.isKnown() {
		m.end(in, interp.UnknownAddress)
		return
	}
	m.spendOnLanes(in)
	for i := range int(in.lanes) {
		if selected.bits>>i&1 != 0 {
			m.store(in, m.addressOfLane(in, i), in.lane, m.vectors[in.b.Register].get(i, in.lane))
		}
	}
	m.registers[in.WriteMask] = known(0)
}
