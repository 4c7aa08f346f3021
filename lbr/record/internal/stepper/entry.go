//go:build linux && (amd64 || arm64)

package stepper

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// An entryTrap is an illegal instruction in place of a program's first. The dynamic
// loader, whose steps would take seconds, runs freely until it gets there.
type entryTrap struct {
	addr    uint64
	covered [trapSize]byte
}

const trapSize = 4

// beginProgram deals with a thread that is before the first instruction of a new program.
func (s *Stepper) beginProgram(t *thread) {
	s.flush(t)
	t.isStepping = false
	delete(s.traps, t.Process.PID)
	program, err := t.Dir.Program()
	if err != nil {
		return // It has been killed.
	}
	trap := entryTrap{addr: program.Entry}
	illegal := bytes.Repeat([]byte{0xff}, trapSize) // on both machines
	_, err = t.ReadAt(trap.covered[:], int64(trap.addr))
	if err == nil {
		_, err = unix.PtracePokeText(t.Process.PID, uintptr(trap.addr), illegal)
	}
	if err == nil {
		s.traps[t.Process.PID] = trap
	}
}

func (s *Stepper) isAtEntryTrap(t *thread) bool {
	trap, ok := s.traps[t.Process.PID]
	return ok && s.regs.PC() == trap.addr
}

func (s *Stepper) removeEntryTrap(t *thread) {
	if trap, ok := s.traps[t.Process.PID]; ok {
		// This fails only if the thread has been killed.
		_, _ = unix.PtracePokeText(int(t.Thread.Thread), uintptr(trap.addr), trap.covered[:])
		delete(s.traps, t.Process.PID)
	}
}
