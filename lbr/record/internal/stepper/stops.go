//go:build linux && (amd64 || arm64)

package stepper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
)

// answer deals with a thread's stop, and lets it go on.
func (s *Stepper) answer(t *thread, stop ptrace.Stop) {
	if stop.Kind == ptrace.Ended || stop.Kind == ptrace.Vanished {
		t.Reap()
		s.remove(t)
		return
	}
	err := t.ReadRegs(&s.regs)
	if errors.Is(err, ptrace.ErrNot64Bit) {
		s.stats.Note(fmt.Sprintf("process %d is not recorded: %v", t.Process.PID, err))
		t.Detach(stop.Signal)
		s.remove(t)
		return
	}
	if err != nil {
		return // It has been killed.
	}
	signal := stop.Signal
	switch {
	case stop.EndsStep():
		signal = 0
		s.stepped(t)
	case signal == unix.SIGILL && s.isAtEntryTrap(t):
		signal = 0
		s.removeEntryTrap(t)
		s.beginSteps(t)
	case stop.Kind == ptrace.Signal:
		t.noteSignal(signal)
	case stop.Kind == ptrace.Exec:
		s.beginProgram(t)
	case stop.Kind == ptrace.Spawned:
		s.adoptSpawned(t)
	case stop.Kind == ptrace.GroupStop && !s.isClosing:
		t.Listen()
		return
	case t.isStepping && t.next.addr == 0:
		s.beginSteps(t)
	}
	s.resume(t, signal)
}

// adoptSpawned takes on what a thread has just made, which begins as that thread is.
func (s *Stepper) adoptSpawned(maker *thread) {
	tid, err := unix.PtraceGetEventMsg(int(maker.Thread.Thread))
	if err != nil {
		return
	}
	t := s.adopt(ptrace.Thread(tid))
	if t == nil {
		ptrace.Thread(tid).Reap()
		return
	}
	t.isStepping = maker.isStepping
	if trap, ok := s.traps[maker.Process.PID]; ok {
		s.traps[t.Process.PID] = trap
	}
}

func (s *Stepper) resume(t *thread, signal unix.Signal) {
	switch {
	case s.isClosing && t.hasTrapPending():
		t.Continue(signal) // The trap would kill a thread that is not traced.
	case s.isClosing:
		s.release(t, signal)
	case t.isStepping:
		t.Step(signal)
	default:
		t.Continue(signal)
	}
}

func (s *Stepper) release(t *thread, signal unix.Signal) {
	s.flush(t)
	s.removeEntryTrap(t)
	t.ClearTrapFlag(&s.regs)
	t.UndoInterruption(&s.regs)
	if t.Detach(signal) {
		delete(s.threads, t.Thread.Thread)
	}
}
