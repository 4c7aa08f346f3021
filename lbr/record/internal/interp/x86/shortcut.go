package x86

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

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
		if _, ok := m.loadScratch(s); !ok {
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

// These are the shortcuts that move integers.
var (
	moveShortcuts       = &shortcuts{plain: moveQuickly, load: loadQuickly, store: storeQuickly, sourceSized: true}
	moveSignedShortcuts = &shortcuts{plain: extendQuickly, load: afterLoad(extendQuickly), sourceSized: true}
	addressShortcuts    = &shortcuts{load: loadAddressQuickly}
	pushShortcuts       = &shortcuts{plain: pushQuickly}
	popShortcuts        = &shortcuts{plain: popQuickly}
	nothingShortcuts    = &shortcuts{plain: skip, store: skip, anySize: true}
)

func skip(_ *Machine, s *step) *step { return s.next }

func moveQuickly(m *Machine, s *step) *step {
	*m.register(s.dst) = m.source(s).low(s.size)
	return s.next
}

func extendQuickly(m *Machine, s *step) *step {
	*m.register(s.dst) = m.register(s.source).signExtended(s.size).low(s.in.dst.Size)
	return s.next
}

func loadQuickly(m *Machine, s *step) *step {
	address, ok := m.stepAddress(s)
	if !ok {
		return runInFull(m, s)
	}
	loaded, ok := m.memory.Load(address, int(s.size))
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(loaded)
	return s.next
}

func storeQuickly(m *Machine, s *step) *step {
	address, ok := m.stepAddress(s)
	v := m.source(s)
	if !ok || !v.isKnown() {
		return runInFull(m, s)
	}
	m.memory.Store(address, int(s.size), v.bits, true)
	return m.checkMemory(s)
}

func loadAddressQuickly(m *Machine, s *step) *step {
	address, ok := m.stepAddress(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(address & lowBytes(s.size))
	return s.next
}

func pushQuickly(m *Machine, s *step) *step {
	v := m.source(s)
	stack := &m.registers[decode.RSP]
	if v.unknown|stack.unknown != 0 {
		return runInFull(m, s)
	}
	stack.bits -= 8
	m.memory.Store(stack.bits, 8, v.bits, true)
	return m.checkMemory(s)
}

func popQuickly(m *Machine, s *step) *step {
	top, ok := m.topOfStack()
	if !ok {
		return runInFull(m, s)
	}
	m.registers[decode.RSP].bits += 8
	*m.register(s.dst) = known(top)
	return s.next
}

func (m *Machine) topOfStack() (top uint64, isKnown bool) {
	if !m.registers[decode.RSP].isKnown() {
		return 0, false
	}
	return m.memory.Load(m.registers[decode.RSP].bits, 8)
}

// These are the shortcuts of arithmetic and logic.
var (
	addShortcuts       = modifying(addQuickly)
	subtractShortcuts  = modifying(subtractQuickly)
	incrementShortcuts = modifying(incrementQuickly)
	decrementShortcuts = modifying(decrementQuickly)
	andShortcuts       = modifying(andQuickly)
	orShortcuts        = modifying(orQuickly)
	xorShortcuts       = modifying(xorQuickly)
	compareShortcuts   = comparing(compareQuickly)
	testShortcuts      = comparing(testQuickly)

	shiftLeftShortcuts        = &shortcuts{plain: shiftLeftQuickly}
	shiftRightShortcuts       = &shortcuts{plain: shiftRightQuickly}
	shiftRightSignedShortcuts = &shortcuts{plain: shiftRightSignedQuickly}
)

// operands returns the operands of arithmetic, shifted up so that their signs are in
// bit 63, where the host's own carry and sign come out right for every size.
func (m *Machine) operands(s *step) (a, b uint64, areKnown bool) {
	dst := m.register(s.dst)
	source := m.register(s.source)
	unused := unusedBits(s.size)
	return dst.bits << unused, (source.bits + uint64(s.immediate)) << unused, (dst.unknown|source.unknown)<<unused == 0
}

// setArithmeticFlags takes the inputs and the result as [Machine.operands] gives them.
// The overflow is in bit 63.
func (m *Machine) setArithmeticFlags(s *step, inputs, result, carry, overflow uint64) {
	unused := unusedBits(s.size)
	m.flags = flagSet(carry+oneIf(result == 0)*uint64(zeroFlag)+result>>63*uint64(signFlag)+
		overflow>>63*uint64(overflowFlag)+(inputs^result)>>unused&16*2) | parityFlags[uint8(result>>unused)]
	m.unknownFlags = 0
}

func addQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	sum, carry := bits.Add64(a, b, 0)
	m.setArithmeticFlags(s, a^b, sum, carry, (a^sum)&(b^sum))
	*m.register(s.dst) = known(sum >> unusedBits(s.size))
	return s.next
}

func subtractQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	difference, borrow := bits.Sub64(a, b, 0)
	m.setArithmeticFlags(s, a^b, difference, borrow, (a^b)&(a^difference))
	*m.register(s.dst) = known(difference >> unusedBits(s.size))
	return s.next
}

func compareQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	difference, borrow := bits.Sub64(a, b, 0)
	m.setArithmeticFlags(s, a^b, difference, borrow, (a^b)&(a^difference))
	return s.next
}

func incrementQuickly(m *Machine, s *step) *step { return m.countQuickly(s, +1) }

func decrementQuickly(m *Machine, s *step) *step { return m.countQuickly(s, -1) }

// countQuickly adds 1 or -1, and leaves the carry flag alone.
func (m *Machine) countQuickly(s *step, change int64) *step {
	a, _, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	unused := unusedBits(s.size)
	b := uint64(change) << unused
	sum := a + b
	unknownCarry := m.unknownFlags & carryFlag
	m.setArithmeticFlags(s, a, sum, uint64(m.flags&carryFlag), (a^sum)&(b^sum))
	m.unknownFlags = unknownCarry
	*m.register(s.dst) = known(sum >> unused)
	return s.next
}

// setLogicFlags takes a result as [Machine.operands] would give it, and returns it in its usual place.
func (m *Machine) setLogicFlags(s *step, result uint64) uint64 {
	low := result >> unusedBits(s.size)
	m.flags = flagSet(oneIf(result == 0)*uint64(zeroFlag)+result>>63*uint64(signFlag)) | parityFlags[uint8(low)]
	m.unknownFlags = adjustFlag
	return low
}

func andQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a&b))
	return s.next
}

func orQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a|b))
	return s.next
}

func xorQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	*m.register(s.dst) = known(m.setLogicFlags(s, a^b))
	return s.next
}

func testQuickly(m *Machine, s *step) *step {
	a, b, ok := m.operands(s)
	if !ok {
		return runInFull(m, s)
	}
	m.setLogicFlags(s, a&b)
	return s.next
}

// shiftOperands gives the first as [Machine.operands] does. It is not ok for a count of zero.
func (m *Machine) shiftOperands(s *step) (a, count uint64, ok bool) {
	dst := m.register(s.dst)
	source := m.source(s)
	count = source.bits & signBit(s.size) % 64
	return dst.bits << unusedBits(s.size), count, dst.unknown|source.unknown == 0 && count != 0
}

// finishShiftQuickly takes the carry in bit 63, and the rest as [Machine.operands] gives it.
func (m *Machine) finishShiftQuickly(s *step, a, count, result, carry uint64) *step {
	unused := unusedBits(s.size)
	*m.register(s.dst) = known(m.setLogicFlags(s, result>>unused<<unused))
	m.flags |= flagSet(carry>>63 + (a^result)>>63*uint64(overflowFlag))
	m.unknownFlags |= overflowFlag.when(count != 1)
	return s.next
}

func shiftLeftQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, a<<count, a<<((count-1)%64))
}

// lastBitOut returns, in bit 63, the carry of a shift to the right.
func lastBitOut(s *step, a, count uint64) uint64 {
	return a << ((8*uint64(s.size) - count) % 64)
}

func shiftRightQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, a>>count, lastBitOut(s, a, count))
}

func shiftRightSignedQuickly(m *Machine, s *step) *step {
	a, count, ok := m.shiftOperands(s)
	if !ok {
		return runInFull(m, s)
	}
	return m.finishShiftQuickly(s, a, count, uint64(int64(a)>>count), lastBitOut(s, a, count))
}

func moveIfShortcuts(c condition) *shortcuts {
	plain := func(m *Machine, s *step) *step {
		*m.register(s.dst) = choose(m.test(c), *m.register(s.source), *m.register(s.dst)).low(s.size)
		return s.next
	}
	return &shortcuts{plain: plain, load: afterLoad(plain)}
}

func setIfShortcuts(c condition) *shortcuts {
	plain := func(m *Machine, s *step) *step {
		dst := m.register(s.dst)
		holds := m.test(c)
		*dst = value{dst.bits&^0xff | holds.bits, dst.unknown&^0xff | holds.unknown}
		return s.next
	}
	return &shortcuts{plain: plain, anySize: true}
}

// These are the shortcuts of branches.
var (
	jumpShortcuts   = &shortcuts{plain: jumpQuickly}
	callShortcuts   = &shortcuts{plain: callQuickly}
	returnShortcuts = &shortcuts{plain: returnQuickly}
)

// takeDirect takes a direct branch.
func (m *Machine) takeDirect(s *step, kind arch.Kind) *step {
	next := &m.registers[decode.NextPC].bits
	target := *next + uint64(s.immediate)
	if target >= addressLimit {
		m.end(s.in, interp.Fault)
		return nil
	}
	m.burst.Taken(interp.Branch{From: m.pc, To: target, Next: *next, Kind: kind})
	*next = target
	return s.target
}

func jumpQuickly(m *Machine, s *step) *step {
	if s.source != decode.Zero {
		m.branch(s.in, *m.register(s.source), arch.IndirectJump)
		return nil
	}
	return m.takeDirect(s, arch.Jump)
}

func jumpIfShortcuts(c condition) *shortcuts {
	return &shortcuts{plain: func(m *Machine, s *step) *step {
		switch taken := m.test(c); {
		case !taken.isKnown():
			return runInFull(m, s)
		case taken.bits != 0:
			return m.takeDirect(s, arch.CondJump)
		}
		m.burst.NotTaken(m.pc)
		return s.next
	}}
}

func callQuickly(m *Machine, s *step) *step {
	stack := &m.registers[decode.RSP]
	if s.source != decode.Zero || !stack.isKnown() {
		return runInFull(m, s)
	}
	stack.bits -= 8
	m.memory.Store(stack.bits, 8, m.registers[decode.NextPC].bits, true)
	if m.memory.Failure() != interp.Complete {
		return m.checkMemory(s)
	}
	return m.takeDirect(s, arch.Call)
}

func returnQuickly(m *Machine, s *step) *step {
	target, ok := m.topOfStack()
	if !ok || s.immediate != 0 {
		return runInFull(m, s)
	}
	m.registers[decode.RSP].bits += 8
	m.branch(s.in, known(target), arch.Return)
	return nil
}
