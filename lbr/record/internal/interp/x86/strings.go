package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// stringRows has the instructions that walk through memory by rsi and rdi.
func stringRows() []row {
	return []row{
		{name: "movs", run: repeated(copyString, false), cost: complexCost},
		{name: "stos", run: repeated(fillString, false), cost: complexCost},
		{name: "lods", run: repeated(loadString, false), cost: complexCost},
		{name: "cmps", run: repeated(compareStrings, true), cost: complexCost},
		{name: "scas", run: repeated(scanString, true), cost: complexCost},
	}
}

// A stringStep handles between 1 and limit elements, and returns how many.
type stringStep func(m *Machine, in *inst, limit uint64) uint64

// repeated runs a step once, or as often as the prefix says.
func repeated(step stringStep, compares bool) handler {
	return func(m *Machine, in *inst) {
		isUndefined := in.Repeat == decode.WhileUnequal && !compares
		switch {
		case isUndefined, in.Address.Is32Bit, in.Address.Segment != decode.Zero:
			m.end(in, interp.UnknownInstruction)
		case in.Repeat == decode.Once:
			step(m, in, 1)
		case !m.registers[decode.RCX].isKnown():
			m.end(in, interp.UnknownAddress)
		default:
			m.repeat(in, step, compares)
		}
	}
}

func (m *Machine) repeat(in *inst, step stringStep, compares bool) {
	const stepCost = 2
	count := &m.registers[decode.RCX].bits
	for *count != 0 {
		if !m.burst.Continues() || m.memory.Failure() != interp.Complete {
			m.stopped = true
			return
		}
		*count -= step(m, in, *count)
		m.burst.Repeat(stepCost)
		if !compares || *count == 0 {
			continue
		}
		equal := m.flag(zeroFlag)
		if !equal.isKnown() {
			m.end(in, interp.UnknownBranch)
			return
		}
		if (equal.bits != 0) != (in.Repeat == decode.WhileEqual) {
			return
		}
	}
}

func (m *Machine) goesBackward() bool { return m.systemFlags&directionFlag != 0 }

// advance moves rsi or rdi over some elements, and returns where it was.
func (m *Machine) advance(in *inst, register decode.Register, elements uint64) value {
	distance := elements * uint64(in.dst.Size)
	if m.goesBackward() {
		distance = -distance
	}
	old := m.registers[register]
	m.registers[register] = old.plus(distance)
	return old
}

// blockElements returns how many of limit elements one access can store at rdi.
func (m *Machine) blockElements(in *inst, limit uint64) uint64 {
	if m.goesBackward() {
		return 1
	}
	return min(limit, interp.MaxAccess/uint64(in.dst.Size))
}

func copyString(m *Machine, in *inst, limit uint64) uint64 {
	elements := m.blockElements(in, limit)
	readsOwnStores := m.registers[decode.RDI].bits-m.registers[decode.RSI].bits < interp.MaxAccess
	if readsOwnStores {
		elements = 1
	}
	size := uint8(elements) * in.dst.Size
	m.loadVector(m.advance(in, decode.RSI, elements), size, &m.loaded)
	m.storeVector(in, m.advance(in, decode.RDI, elements), size, &m.loaded)
	return elements
}

func fillString(m *Machine, in *inst, limit uint64) uint64 {
	elements := m.blockElements(in, limit)
	m.loaded.fill(m.registers[decode.RAX], in.dst.Size)
	m.storeVector(in, m.advance(in, decode.RDI, elements), uint8(elements)*in.dst.Size, &m.loaded)
	return elements
}

func loadString(m *Machine, in *inst, _ uint64) uint64 {
	m.write(in, in.dst, m.load(m.advance(in, decode.RSI, 1), in.dst.Size))
	return 1
}

func compareStrings(m *Machine, in *inst, _ uint64) uint64 {
	m.compareWithRDI(in, m.load(m.advance(in, decode.RSI, 1), in.dst.Size))
	return 1
}

func scanString(m *Machine, in *inst, _ uint64) uint64 {
	m.compareWithRDI(in, m.registers[decode.RAX].low(in.dst.Size))
	return 1
}

func (m *Machine) compareWithRDI(in *inst, v value) {
	m.difference(v, m.load(m.advance(in, decode.RDI, 1), in.dst.Size), known(0), in.dst.Size)
}
