package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// vectorMoveRows has what moves whole vectors, or single lanes.
func vectorMoveRows() []row {
	return []row{
		{name: "movups vmovups movdqu vmovdqu vmovdqu32 lddqu vlddqu", run: moveVector, lane: 4, traits: unaligned},
		{name: "movupd vmovupd vmovdqu64", run: moveVector, traits: unaligned},
		{name: "vmovdqu8", run: moveVector, lane: 1},
		{name: "vmovdqu16", run: moveVector, lane: 2},
		{name: "movaps vmovaps movdqa vmovdqa vmovdqa32", run: moveVector, lane: 4, traits: aligned},
		{name: "movapd vmovapd vmovdqa64", run: moveVector, traits: aligned},
		{name: "movntps vmovntps movntpd vmovntpd", run: moveVector, traits: aligned},
		{name: "movntdq vmovntdq movntdqa vmovntdqa", run: moveVector, traits: aligned},

		{name: "movd vmovd", run: moveInteger, lane: 4, traits: scalar},
		{name: "movq vmovq", run: moveInteger, traits: scalar},
		{name: "movss vmovss", run: moveScalar, lane: 4, traits: scalar},
		{name: "movsd vmovsd", run: moveScalar, traits: scalar},
		{name: "movlps vmovlps movlpd vmovlpd", run: moveHalf(0, 0)},
		{name: "movhps vmovhps movhpd vmovhpd movlhps vmovlhps", run: moveHalf(1, 0)},
		{name: "movhlps vmovhlps", run: moveHalf(0, 1)},

		{name: "pextrb vpextrb", run: extractLane, lane: 1},
		{name: "pextrw vpextrw", run: extractLane, lane: 2},
		{name: "pextrd vpextrd extractps vextractps", run: extractLane, lane: 4},
		{name: "pextrq vpextrq", run: extractLane},
		{name: "pinsrb vpinsrb", run: insertLane, lane: 1},
		{name: "pinsrw vpinsrw", run: insertLane, lane: 2},
		{name: "pinsrd vpinsrd", run: insertLane, lane: 4},
		{name: "pinsrq vpinsrq", run: insertLane},
		{name: "insertps vinsertps", run: insertSingle, lane: 4},

		{name: "vpbroadcastb", run: broadcast, lane: 1},
		{name: "vpbroadcastw", run: broadcast, lane: 2},
		{name: "vpbroadcastd vbroadcastss", run: broadcast, lane: 4},
		{name: "vpbroadcastq vbroadcastsd", run: broadcast},

		{name: "pmovmskb vpmovmskb", run: moveSigns, lane: 1},
		{name: "movmskps vmovmskps", run: moveSigns, lane: 4},
		{name: "movmskpd vmovmskpd", run: moveSigns},
		{name: "ptest vptest", run: testVectors(allOnes)},
		{name: "vtestps", run: testVectors(1<<63 | 1<<31)},
		{name: "vtestpd", run: testVectors(1 << 63)},

		{name: "pblendvb vpblendvb", run: blendBySigns, lane: 1, traits: hasSelector},
		{name: "blendvps vblendvps", run: blendBySigns, lane: 4, traits: hasSelector},
		{name: "blendvpd vblendvpd", run: blendBySigns, traits: hasSelector},
		{name: "vmaskmovps vpmaskmovd", run: moveBySigns, lane: 4},
		{name: "vmaskmovpd vpmaskmovq", run: moveBySigns},

		{name: "vzeroupper", run: zeroFrom(blockSize), traits: vectorState},
		{name: "vzeroall", run: zeroFrom(0), traits: vectorState},
	}
}

func moveVector(m *Machine, in *inst) {
	switch {
	case in.WriteMask != 0:
		// The mask is applied in place.
		m.writeResult(in, m.resultFrom(m.readLanes(in, in.b)))
	case in.b.Kind == decode.Memory:
		m.loadVector(m.vectorAddress(in), in.b.Size, &m.loaded)
		m.setVector(in, in.dst, &m.loaded)
	default:
		m.writeResult(in, &m.vectors[in.b.Register])
	}
}

// selectedLane returns the lane of a block that the immediate names.
func selectedLane(in *inst) int {
	return int(uint8(in.Immediate)) & (in.perBlock() - 1)
}

func extractLane(m *Machine, in *inst) {
	lane := m.vectors[in.b.Register].get(selectedLane(in), in.lane)
	m.writeScalar(in, lane, &m.vectors[zeroVector])
}

// moveInteger clears the rest of a vector register.
func moveInteger(m *Machine, in *inst) {
	m.writeScalar(in, m.readScalar(in, in.b, in.lane), &m.vectors[zeroVector])
}

func insertLane(m *Machine, in *inst) {
	result := m.resultFrom(m.readVector(in, in.a))
	result.set(selectedLane(in), in.lane, m.read(in, in.b))
	m.writeResult(in, result)
}

func insertSingle(m *Machine, in *inst) {
	from := int(in.Immediate >> 6 & 3)
	if in.b.Kind == decode.Memory {
		from = 0
	}
	result := m.resultFrom(m.readVector(in, in.a))
	result.set(int(in.Immediate>>4&3), 4, m.readVector(in, in.b).get(from, 4))
	blend(in, known(^in.Immediate), result, &m.vectors[zeroVector])
	m.writeResult(in, result)
}

// moveScalar keeps the other lanes between registers, and clears them in a load.
func moveScalar(m *Machine, in *inst) {
	rest := &m.vectors[zeroVector]
	if in.dst.Kind == decode.Vector && in.b.Kind == decode.Vector {
		rest = &m.vectors[in.a.Register]
	}
	if in.WriteMask == 0 {
		m.writeScalar(in, m.readScalar(in, in.b, in.lane), rest)
		return
	}
	result := m.resultFrom(rest)
	result.set(0, in.lane, m.readLanes(in, in.b).get(0, in.lane))
	m.writeResult(in, result)
}

// moveHalf replaces one half of a block by a half of the last operand, or stores the former.
func moveHalf(half, from int) handler {
	return func(m *Machine, in *inst) {
		if in.dst.Kind == decode.Memory {
			m.write(in, in.dst, m.readVector(in, in.b).get(half, 8))
			return
		}
		result := m.resultFrom(m.readVector(in, in.a))
		result.set(half, 8, m.readVector(in, in.b).get(from, 8))
		m.writeResult(in, result)
	}
}

func broadcast(m *Machine, in *inst) {
	m.result.fill(m.readVector(in, in.b).get(0, in.lane), in.lane)
	m.writeResult(in, &m.result)
}

func moveSigns(m *Machine, in *inst) {
	m.write(in, in.dst, m.readVector(in, in.b).signs(in.lanes, in.lane))
}

// testVectors looks at the given bits of each 8 bytes.
func testVectors(bits uint64) handler {
	return func(m *Machine, in *inst) {
		a := m.readVector(in, in.a)
		b := m.readVector(in, in.b)
		var inBoth, onlyInB value
		for i := range int(in.lanes) {
			inBoth = inBoth.or(b.get(i, 8).and(a.get(i, 8)))
			onlyInB = onlyInB.or(b.get(i, 8).and(a.get(i, 8).not()))
		}
		m.setFlagsIfZero(inBoth.masked(bits), onlyInB.masked(bits))
	}
}

// setFlagsIfZero sets the zero flag and the carry flag if their values are zero, and clears the rest.
func (m *Machine) setFlagsIfZero(forZero, forCarry value) {
	m.setFlags(0, 0)
	m.setFlag(zeroFlag, forZero.isZero())
	m.setFlag(carryFlag, forCarry.isZero())
}

func blendBySigns(m *Machine, in *inst) {
	result := m.resultFrom(m.readVector(in, in.b))
	blend(in, m.readVector(in, in.selector).signs(in.lanes, in.lane), result, m.readVector(in, in.a))
	m.writeResult(in, result)
}

func moveBySigns(m *Machine, in *inst) {
	selected := m.readVector(in, in.a).signs(in.lanes, in.lane)
	if in.dst.Kind == decode.Memory {
		m.storeSelected(in, m.address(in), selected, m.readVector(in, in.b))
		return
	}
	m.writeResult(in, m.loadSelected(m.address(in), selected, in.lanes, in.lane))
}

// zeroFrom clears the registers of AVX, from a byte on.
func zeroFrom(start int) handler {
	const avxRegisters = 16
	return func(m *Machine, _ *inst) {
		for i := range avxRegisters {
			clear(m.vectors[i].bytes[start:])
			m.vectors[i].unknown &= interp.AllBytes(start)
		}
	}
}
