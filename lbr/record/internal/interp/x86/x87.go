package x86

import "github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"

// x87Rows has the instructions for long double. Of their state only the control word
// is known, which printf and strtod read for the rounding mode.
func x87Rows() []row {
	return []row{
		{name: "fld fild fbld fld1 fldz fldpi fldl2e fldl2t fldlg2 fldln2", run: nothing},
		{name: "fxch ffree ffreep fincstp fdecstp fnop fwait fnclex fabs fchs", run: nothing},
		{name: "fcmovb fcmovbe fcmove fcmovu fcmovnb fcmovnbe fcmovne fcmovnu", run: nothing},
		{name: "fcom fcomp fcompp fucom fucomp fucompp ficom ficomp ftst fxam", run: nothing},
		{name: "fadd faddp fiadd fmul fmulp fimul frndint fscale fxtract", run: nothing, cost: floatCost},
		{name: "fsub fsubp fsubr fsubrp fisub fisubr", run: nothing, cost: floatCost},
		{name: "fdiv fdivp fdivr fdivrp fidiv fidivr fsqrt fprem fprem1", run: nothing, cost: divideCost},
		{name: "fsin fcos fsincos fptan fpatan f2xm1 fyl2x fyl2xp1", run: nothing, cost: systemCost},

		{name: "fcomi fcomip fucomi fucomip", run: compareX87, cost: floatCost},
		{name: "fst fstp fist fistp fisttp fbstp fnstsw", run: storeX87, cost: floatCost},

		{name: "fnstcw", run: storeX87Control, traits: vectorState},
		{name: "fldcw fldenv frstor", run: loadX87Control, cost: complexCost, traits: vectorState},
		{name: "fninit", run: resetX87, cost: complexCost, traits: vectorState},
		{name: "fnstenv", run: storeX87Environment, cost: systemCost, traits: vectorState | no16Bit},
	}
}

func compareX87(m *Machine, in *inst) {
	m.burst.MadeUnknown(in.row.name)
	m.setFlags(0, allFlags)
}

func storeX87(m *Machine, in *inst) {
	const longDoubleSize = 10
	switch {
	case in.dst.Kind == decode.X87:
	case in.dst.Size == 0:
		m.storeUnknown(in, m.address(in), longDoubleSize)
	default:
		m.write(in, in.dst, m.cannotCompute(in))
	}
}

// x87ControlFrom returns the control word after a load, which cannot change the reserved bits.
func x87ControlFrom(loaded value) value {
	const changeable, alwaysSet = 0x1f3f, 0x40
	return loaded.masked(changeable).or(known(alwaysSet))
}

func storeX87Control(m *Machine, in *inst) { m.store(in, m.address(in), 2, m.x87Control) }

// loadX87Control also serves for environments, which begin with the control word.
func loadX87Control(m *Machine, in *inst) { m.x87Control = x87ControlFrom(m.load(m.address(in), 2)) }

func resetX87(m *Machine, _ *inst) { m.x87Control = known(initialX87Control) }

func storeX87Environment(m *Machine, in *inst) {
	const size, allExceptionsMasked = 28, 0x3f
	m.storeUnknown(in, m.address(in), size)
	storeX87Control(m, in)
	m.x87Control = m.x87Control.or(known(allExceptionsMasked))
}
