package x86

import "github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"

// Shortcuts are faster ways to run the forms of a row that make up most of a program.
// They give the same results as the row's handler. Any of them may be nil.
type shortcuts struct {
	// plain is for a form without a memory operand, load for one whose last operand
	// is in memory, and store for one whose first is.
	plain, load, store stepHandler
	// anySize says that they can also handle a first operand in a register of 1 or 2 bytes.
	anySize bool
	// sourceSized says that the size of the step is that of the last operand.
	sourceSized bool
	// narrow replaces all this, unless it is nil, where the first operand has 4 bytes.
	narrow *shortcuts
}

// scratch is a register that no instruction names. It stands in for a memory operand.
const scratch = decode.GSBase + 1

// modifying makes the shortcuts of an operation that writes its first operand.
// The step that they get has the scratch register in place of the memory operand.
func modifying(plain stepHandler) *shortcuts {
	store := func(m *Machine, s *step) *step {
		address, ok := m.loadScratch(s)
		if !ok || !m.source(s).isKnown() {
			return runInFull(m, s)
		}
		plain(m, s)
		m.memory.Store(address, int(s.size), m.registers[scratch].bits, true)
		return m.checkMemory(s)
	}
	return &shortcuts{plain: plain, load: afterLoad(plain), store: store}
}

// comparing makes the shortcuts of an operation that only sets flags.
func comparing(plain stepHandler) *shortcuts {
	return &shortcuts{plain: plain, load: afterLoad(plain), store: afterLoad(plain), anySize: true}
}

func afterLoad(plain stepHandler) stepHandler {
	return func(m *Machine, s *step) *step {
		_, ok := m.loadScratch(s)
		if !ok {
			return runInFull(m, s)
		}
		return plain(m, s)
	}
}

// chooseShortcut gives the step a shortcut, if the instruction has one.
func (s *step) chooseShortcut() {
	in := s.in
	all := in.row.shortcuts
	if all == nil || !in.fitsInStep() {
		return
	}
	if all.narrow != nil && in.dst.Size == 4 {
		all = all.narrow
	}
	isSmall := in.dst.Kind == decode.General && in.dst.Size < 4
	if isSmall && !all.anySize {
		return
	}
	run := all.plain
	switch {
	case in.dst.Kind == decode.Memory:
		run = all.store
	case in.b.Kind == decode.Memory:
		run = all.load
	}
	if run == nil {
		return
	}
	s.run = run
	s.dst = stepRegister(in.dst)
	s.source = stepRegister(in.b)
	if in.has(cancels) && in.a == in.b {
		// The row reads zero for both. The shortcut falls back on it if the register is unknown.
		s.source = s.dst
	}
	s.immediate = int32(in.Immediate)
	s.size = in.dst.Size
	if all.sourceSized {
		s.size = in.b.Size
	}
	s.base = in.Address.Base
	s.index = in.Address.Index
	s.scale = in.Address.Scale
	s.displacement = int32(in.Address.Displacement)
}

func (in *inst) fitsInStep() bool {
	fitsIn32Bits := func(x uint64) bool { return int64(x) == signed(x, 4) }
	address := &in.Address
	return in.operands <= 2 && in.Encoding != decode.EVEX && in.dst.Shift == 0 && in.b.Shift == 0 &&
		address.Segment == decode.Zero && !address.Is32Bit &&
		fitsIn32Bits(address.Displacement) && fitsIn32Bits(in.Immediate)
}

func stepRegister(operand decode.Operand) decode.Register {
	switch operand.Kind {
	case decode.Memory:
		return scratch
	case decode.None, decode.Immediate:
		return decode.Zero
	}
	return operand.Register
}

// register spares the check of the index.
func (m *Machine) register(number decode.Register) *value {
	return &m.registers[number%decode.Registers]
}

// source returns all 64 bits of the last operand.
func (m *Machine) source(s *step) value {
	register := m.register(s.source)
	return value{register.bits + uint64(s.immediate), register.unknown}
}

func (m *Machine) stepAddress(s *step) (address uint64, isKnown bool) {
	base := m.register(s.base)
	index := m.register(s.index)
	return base.bits + index.bits<<(s.scale%4) + uint64(s.displacement), base.unknown|index.unknown == 0
}

// loadScratch loads the memory operand, and reports whether it is known.
func (m *Machine) loadScratch(s *step) (address uint64, ok bool) {
	address, ok = m.stepAddress(s)
	if ok {
		m.registers[scratch].bits, ok = m.memory.Load(address, int(s.size))
	}
	return address, ok
}
