//go:build linux && (amd64 || arm64)

package sampler

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
)

const (
	// maxLookTime bounds the looking ahead for all threads that are stopped at one moment.
	maxLookTime = 700 * time.Microsecond
	// maxStopped is the most threads that are kept waiting for their turn.
	maxStopped = 4
	// spinTime is how long the tracer waits for a stop before it does something else.
	spinTime = 20 * time.Microsecond
)

// interrupt stops a traced thread, and answers the stop if it comes at once. So
// threads that are on processors are held one after another, and not all together.
func (s *Sampler) interrupt(t *thread) {
	t.Interrupt()
	t.expect(stopping)
	for t.state != free && t.state != ended && time.Since(t.resumed) < spinTime {
		s.answerStops()
	}
}

func (t *thread) expect(next state) {
	t.state = next
	t.resumed = time.Now()
}

type stoppedThread struct {
	*thread
	stop ptrace.Stop
}

// answerStopsIfDue is called often during long work, which a thread that stops must not wait for.
func (s *Sampler) answerStopsIfDue() {
	const pollInterval = 200 * time.Microsecond
	if len(s.traced) > 0 && time.Since(s.lastPoll) >= pollInterval {
		s.answerStops()
	}
}

// answerStops deals with the traced threads that have stopped.
func (s *Sampler) answerStops() {
	s.lastPoll = time.Now()
	var stopped []stoppedThread
	for _, t := range s.traced {
		if stop := t.Poll(); stop.Kind != ptrace.Running {
			stopped = append(stopped, stoppedThread{t, stop})
		}
	}
	if len(stopped) == 0 {
		return
	}
	s.noticed = time.Now()
	// The opening is before the program has begun, and takes longer.
	inOpening := slices.ContainsFunc(stopped, func(t stoppedThread) bool { return t.inOpening() })
	served := min(len(stopped), maxStopped)
	for i, t := range stopped {
		// The surplus threads come first, since they go on at once.
		turn := i + 1 - (len(stopped) - served)
		s.hasTurn = turn > 0
		s.deadline = s.noticed.Add(maxLookTime * time.Duration(turn) / time.Duration(served))
		s.answer(t.thread, t.stop)
		t.span -= time.Since(s.noticed)
	}
	if held := time.Since(s.noticed); !inOpening {
		s.stats.Update(func(f *stats.Figures) { f.LongestHold = max(f.LongestHold, held) })
	}
	s.nextRound = time.Now().Add(s.pacer.Pause())
	s.settle()
}

func (s *Sampler) answer(t *thread, stop ptrace.Stop) {
	switch stop.Kind {
	case ptrace.Ended:
		t.Reap()
		s.forget(t)
		return
	case ptrace.Vanished:
		s.hasStray = true
		s.forget(t)
		return
	}
	t.stops++
	if err := t.ReadRegs(&s.regs); err != nil {
		s.release(t, stop.Signal)
		s.refuse(t, err)
		return
	}
	if t.inOpening() {
		s.opening.ranSinceTick = true
	}
	switch {
	case stop.Kind == ptrace.SystemCall && t.state == inCall:
		s.leaveCall(t)
	case stop.Kind == ptrace.SystemCall:
		s.enterCall(t)
	case stop.Kind == ptrace.Trap && t.state == stopping:
		s.beginBurst(t)
	case stop.Kind == ptrace.Trap && t.state == returning:
		s.lookAhead(t)
	case stop.Kind == ptrace.Signal && t.state == approaching && s.regs.PC() == t.burst.lookedFrom:
		s.enterHandler(t, stop.Signal)
	default:
		s.undoInterruption(t)
		s.release(t, stop.Signal)
	}
}

func (s *Sampler) undoInterruption(t *thread) {
	switch {
	case t.UndoInterruption(&s.regs):
		s.stats.Update(func(f *stats.Figures) { f.Restarted++ })
	case t.state == stopping && t.WasInterrupted(&s.regs) && t.isAlive():
		s.stats.Note("a system call has failed with EINTR, perhaps because of a stop, and could not be restarted")
	}
}

// enterCall deals with a thread that is beginning a system call.
//
// To detach now would interrupt the call, as a signal does. So the thread stays
// traced until the call ends, even if its burst is over.
func (s *Sampler) enterCall(t *thread) {
	t.call = s.regs.SystemCall()
	if t.state == approaching && !t.burst.foresaw(t.call, s.regs.PC()) {
		// Another thread has changed what looking ahead had read.
		t.burst.dropLastLook()
		s.stats.Update(func(f *stats.Figures) { f.Discarded++ })
		s.endBurst(t)
	}
	if t.inOpening() && !s.opening.countCall() {
		s.endBurst(t)
	}
	// No signal disturbs these calls. And a traced program gets no privileges from its file.
	isExit := t.call == unix.SYS_EXIT || t.call == unix.SYS_EXIT_GROUP
	if isExit || isExec(t.call) && !t.inOpening() {
		s.release(t, 0)
		return
	}
	t.ToSystemCall(0)
	t.expect(inCall)
}

func isExec(call uint64) bool { return call == unix.SYS_EXECVE || call == unix.SYS_EXECVEAT }

// leaveCall deals with a thread whose system call has ended.
func (s *Sampler) leaveCall(t *thread) {
	result := s.regs.Result()
	if t.call == unix.SYS_RT_SIGRETURN {
		result = 0 // The register is that of the code which the handler interrupted.
	}
	switch {
	case result == -int64(unix.EINTR):
		// A traced thread is woken even by signals that it ignores.
		t.stopAgain(leaving, 0)
	case ptrace.IsRestartCode(result), t.burst == nil, s.isClosing:
		s.release(t, 0)
	case ptrace.SystemCallStopsHaveAllRegs:
		s.lookAhead(t)
	default:
		t.stopAgain(returning, 0)
	}
}

// enterHandler deals with a signal that came before the thread ran what was foreseen.
func (s *Sampler) enterHandler(t *thread, signal unix.Signal) {
	t.burst.dropLastLook()
	t.burst.signalledAt = s.regs.PC()
	t.stopAgain(returning, signal)
}

// stopAgain lets the kernel finish what it is doing for a stopped thread, and stops
// the thread before its next instruction.
func (t *thread) stopAgain(next state, signal unix.Signal) {
	t.Interrupt()
	t.Continue(signal)
	t.expect(next)
}

// release lets a stopped thread go, and ends its burst.
func (s *Sampler) release(t *thread, signal unix.Signal) {
	if t.Detach(signal) {
		s.forget(t)
	} else {
		t.expect(leaving) // It has been killed, and is yet to be reaped.
	}
}

// forget notes that a thread is no longer traced, and ends its burst.
func (s *Sampler) forget(t *thread) {
	s.traced = slices.DeleteFunc(s.traced, func(other *thread) bool { return other == t })
	s.reaper.Forget(t.Thread.Thread)
	t.state = free
	s.endBurst(t)
}

func (s *Sampler) endBurst(t *thread) {
	if t.burst != nil {
		s.finished = append(s.finished, t.burst)
		t.burst = nil
	}
}
