package x86

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/host"
)

// x87Rows has the instructions for long double and fmod. The host's own unit computes
// them, so a row says only what passes between the unit and the rest of the machine.
func x87Rows() []row {
	return []row{
		{name: "fld fild fbld fld1 fldz fldpi fldl2e fldl2t fldlg2 fldln2", run: computeX87},
		{name: "fxch ffree ffreep fincstp fdecstp fnop fnclex fabs fchs", run: computeX87},
		{name: "fcom fcomp fcompp fucom fucomp fucompp ficom ficomp ftst fxam", run: computeX87},
		{name: "fadd faddp fiadd fmul fmulp fimul frndint fscale fxtract", run: computeX87, cost: floatCost},
		{name: "fsub fsubp fsubr fsubrp fisub fisubr", run: computeX87, cost: floatCost},
		{name: "fdiv fdivp fdivr fdivrp fidiv fidivr fsqrt fprem fprem1", run: computeX87, cost: divideCost},
		{name: "fsin fcos fsincos fptan fpatan f2xm1 fyl2x fyl2xp1", run: approximateX87, cost: systemCost},

		{name: "fcmovb fcmovnb", run: moveX87If(carryFlag)},
		{name: "fcmove fcmovne", run: moveX87If(zeroFlag)},
		{name: "fcmovbe fcmovnbe", run: moveX87If(carryFlag | zeroFlag)},
		{name: "fcmovu fcmovnu", run: moveX87If(parityFlag)},
		{name: "fcomi fcomip fucomi fucomip", run: compareX87, cost: floatCost},
		{name: "fst fstp fist fistp fisttp fbstp fnstsw", run: storeX87, cost: floatCost},

		{name: "fwait", run: nothing},
		{name: "fnstcw", run: storeX87Control},
		{name: "fldcw", run: loadX87Control(2), cost: complexCost},
		{name: "fninit", run: resetX87, cost: complexCost},
		{name: "fnstenv", run: storeX87Environment, cost: systemCost, traits: no16Bit},
		{name: "fldenv", run: loadX87Control(x87WordsSize), cost: systemCost, traits: no16Bit},
	}
}

// An x87State is the state of the x87 unit.
type x87State struct {
	// control is kept apart, because printf and strtod read it for the rounding mode.
	control value
	// unit has all the rest, which is known or unknown as a whole.
	unit    host.X87
	isKnown bool
}

const (
	initialX87Control = 0x37f
	allEmpty          = 0xffff // as tags
	// x87WordsSize is the size of the control, status and tag words in an environment.
	// The addresses of the last instruction and its operand follow, which are never known.
	x87WordsSize = 12
)

// x87ControlFrom returns the control word after a load, which cannot change the reserved bits.
func x87ControlFrom(loaded value) value {
	const changeable, alwaysSet = 0x1f3f, 0x40
	return loaded.masked(changeable).or(known(alwaysSet))
}

// runX87 runs an instruction on the unit and m.x87Operands, and reports whether the results are known.
func (m *Machine) runX87(in *inst) bool {
	x87 := &m.x87
	x87.isKnown = x87.isKnown && x87.control.isKnown()
	if !x87.isKnown {
		return false
	}
	x87.unit.Control = uint16(x87.control.bits)
	x87.isKnown = m.processor.IsHost && x87.unit.Run(in.X87Opcode, &m.x87Operands)
	if !x87.isKnown {
		m.burst.MadeUnknown(in.row.name)
		return false
	}
	m.burst.Spend(x87Effort)
	return true
}

// x87OperandSize returns the size of the memory operand.
func x87OperandSize(in *inst) uint8 {
	if in.dst.Size == 0 {
		return host.LongDoubleSize
	}
	return in.dst.Size
}

// loadX87Operand gives the unit the memory operand.
func (m *Machine) loadX87Operand(in *inst, size uint8) {
	m.loadVector(m.address(in), size, &m.loaded)
	copy(m.x87Operands.Memory[:], m.loaded.bytes[:size])
	m.x87.isKnown = m.x87.isKnown && m.loaded.unknown == 0
}

// x87Result returns what the unit has stored, of which some bytes are unknown.
func (m *Machine) x87Result(unknown interp.ByteMask) *vector {
	copy(m.result.bytes[:], m.x87Operands.Memory[:])
	m.result.unknown = unknown
	return &m.result
}

func computeX87(m *Machine, in *inst) {
	if in.dst.Kind == decode.Memory {
		m.loadX87Operand(in, x87OperandSize(in))
	}
	m.runX87(in)
}

// approximateX87 is for the functions whose last bit depends on the kind of core.
func approximateX87(m *Machine, in *inst) {
	if m.processor.IsHybrid {
		m.burst.MadeUnknown(in.row.name)
		m.x87.isKnown = false
	}
	m.runX87(in)
}

func moveX87If(reads flagSet) handler {
	return func(m *Machine, in *inst) {
		m.x87Operands.Flags = m.flags.inRFLAGS()
		m.x87.isKnown = m.x87.isKnown && m.unknownFlags&reads == 0
		m.runX87(in)
	}
}

func compareX87(m *Machine, in *inst) {
	isKnown := m.runX87(in)
	m.setFlags(flagsOf(m.x87Operands.Flags), allFlags.when(!isKnown))
}

func storeX87(m *Machine, in *inst) {
	unknownBits := allOnesIf(!m.runX87(in))
	switch in.dst.Kind {
	case decode.General:
		m.write(in, in.dst, value{uint64(m.x87Operands.AX), unknownBits})
	case decode.Memory:
		m.storeVector(in, m.address(in), x87OperandSize(in), m.x87Result(interp.ByteMask(unknownBits)))
	}
}

func storeX87Control(m *Machine, in *inst) { m.store(in, m.address(in), 2, m.x87.control) }

// loadX87Control loads size bytes that begin with the control word.
func loadX87Control(size uint8) handler {
	return func(m *Machine, in *inst) {
		m.loadX87Operand(in, size)
		m.runX87(in)
		m.x87.control = x87ControlFrom(m.loaded.get(0, 2))
	}
}

func resetX87(m *Machine, in *inst) {
	m.runX87(in)
	m.x87.control = known(initialX87Control)
}

// storeX87Environment also masks all exceptions.
func storeX87Environment(m *Machine, in *inst) {
	unknownBytes := ^interp.AllBytes(x87WordsSize) | interp.ByteMask(allOnesIf(!m.runX87(in)))
	environment := m.x87Result(unknownBytes)
	environment.set(0, 2, m.x87.control)
	m.storeVector(in, m.address(in), host.EnvironmentSize, environment)
	m.x87.control = m.x87.control.or(known(allExceptions))
}

// The places of the unit in the area of fxsave and xsave.
const (
	x87StatusOffset = 2
	x87TagsOffset   = 4 // one bit for each register, which is clear if it is empty
	x87StackOffset  = 32
)

// x87FromArea returns the state that an area of fxsave or xsave holds.
func x87FromArea(read areaReader) x87State {
	words := read(0, x87TagsOffset+1)
	x87 := x87State{control: x87ControlFrom(words.get(0, 2)), isKnown: words.unknown == 0}
	x87.unit.Status = binary.LittleEndian.Uint16(words.bytes[x87StatusOffset:])
	inUse := words.bytes[x87TagsOffset]
	for i := range x87.unit.Stack {
		const empty = 3
		x87.unit.Tags |= empty * uint16(^inUse>>i&1) << (2 * i)
		register := read(x87StackOffset+blockSize*uint64(i), host.LongDoubleSize)
		copy(x87.unit.Stack[i][:], register.bytes[:])
		x87.isKnown = x87.isKnown && register.unknown == 0
	}
	return x87
}

// initialX87 returns the state of a unit that is not in use.
func initialX87() x87State {
	return x87State{control: known(initialX87Control), unit: host.X87{Tags: allEmpty}, isKnown: true}
}
