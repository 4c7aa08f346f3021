package x86

import (
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// These are the shortcuts of branches.
var (
	jumpShortcuts   = &shortcuts{plain: jumpQuickly, store: afterLoad(jumpQuickly)}
	callShortcuts   = &shortcuts{plain: callQuickly, store: afterLoad(callQuickly)}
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
		taken := m.test(c)
		switch {
		case !taken.isKnown():
			return runInFull(m, s)
		case taken.bits != 0:
			return m.takeDirect(s, arch.CondJump)
		}
		return s.next
	}}
}

func callQuickly(m *Machine, s *step) *step {
	stack := &m.registers[decode.RSP]
	if !stack.isKnown() {
		return runInFull(m, s)
	}
	target := *m.register(s.source)
	stack.bits -= 8
	m.memory.Store(stack.bits, 8, m.registers[decode.NextPC].bits, true)
	if m.memory.Failure() != interp.Complete {
		return m.checkMemory(s)
	}
	if s.source != decode.Zero {
		m.branch(s.in, target, arch.IndirectCall)
		return nil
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
