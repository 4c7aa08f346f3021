package x86

import "github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"

// These are the shortcuts that move integers.
var (
	moveShortcuts       = &shortcuts{plain: moveQuickly, load: loadQuickly, store: storeQuickly, sourceSized: true}
	moveSignedShortcuts = extending(8, extending(4, nil))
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

// extending makes the shortcuts that extend a sign to size bytes.
func extending(size uint8, narrow *shortcuts) *shortcuts {
	plain := func(m *Machine, s *step) *step {
		*m.register(s.dst) = m.register(s.source).signExtended(s.size).low(size)
		return s.next
	}
	return &shortcuts{plain: plain, load: afterLoad(plain), sourceSized: true, narrow: narrow}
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
