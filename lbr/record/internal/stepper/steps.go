//go:build linux && (amd64 || arm64)

package stepper

import (
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

// A thread is what the stepper knows of one.
type thread struct {
	*tasks.Thread
	isStepping bool
	// next is the instruction that it stands before, and is zero until its first stop.
	next instruction
	// entersHandler is whether its next step is into a signal handler.
	entersHandler bool

	trace samples.Trace
	// hasNews is whether the trace has a branch that is in no sample yet.
	hasNews bool
	steps   uint64 // since the last flush
}

type instruction struct {
	arch.Inst
	addr         uint64
	isSystemCall bool
}

// flushLength is about how many branches are cut into samples at once.
const flushLength = 8 * samples.Depth

func (s *Stepper) beginSteps(t *thread) {
	t.isStepping = true
	t.next = t.decode(s.regs.PC())
	s.beginTrace(t)
}

func (s *Stepper) beginTrace(t *thread) {
	t.trace = samples.Trace{Callers: s.table.Callers(t.Thread, s.regs.FramePointer())}
}

// stepped notes that a thread has made a step.
func (s *Stepper) stepped(t *thread) {
	pc := s.regs.PC()
	last := t.next
	t.next = t.decode(pc)
	t.steps++
	after := last.addr + uint64(last.Size)
	switch {
	case t.entersHandler:
		t.entersHandler = false
		s.flush(t)
		s.beginTrace(t)
		t.add(interp.Branch{From: lbr.External, To: pc, Kind: arch.IndirectJump})
	case last.isSystemCall && pc != after: // It has returned from a handler.
		s.flush(t)
		s.beginTrace(t)
	case last.wasTakenTo(pc):
		t.add(interp.Branch{From: last.addr, To: pc, Next: after, Kind: last.Kind})
	}
	// A system call may unmap the code that has run.
	isLong := len(t.trace.Branches) >= flushLength && t.canCarryLast() || len(t.trace.Branches) >= 2*flushLength
	if isLong || t.next.isSystemCall {
		s.flushAndGoOn(t)
	}
}

// wasTakenTo reports whether a step from the instruction to pc was a taken branch.
// A step that only restarts a system call stays where it was.
func (i instruction) wasTakenTo(pc uint64) bool {
	if i.Kind.IsDirect() {
		return pc == i.Target(i.addr)
	}
	return i.Kind != arch.Plain && pc != i.addr
}

func (t *thread) add(b interp.Branch) {
	t.trace.Branches = append(t.trace.Branches, b)
	t.hasNews = true
}

// canCarryLast reports whether the trace's last branch may begin the next trace too,
// so that the range after it is counted. A call would be counted twice.
func (t *thread) canCarryLast() bool {
	n := len(t.trace.Branches)
	return n > 0 && (t.trace.Branches[n-1].Kind == arch.CondJump || t.trace.Branches[n-1].Kind == arch.Return)
}

func (s *Stepper) flushAndGoOn(t *thread) {
	var carried []interp.Branch
	if t.canCarryLast() {
		carried = append(carried, t.trace.Branches[len(t.trace.Branches)-1])
	}
	s.flush(t)
	s.beginTrace(t)
	t.trace.Branches = carried
}

// flush writes the thread's trace, and empties it.
func (s *Stepper) flush(t *thread) {
	s.stats.Update(func(f *stats.Figures) { f.Instructions += t.steps })
	if t.hasNews && s.hasMappingsFor(t) {
		all := s.table.Samples(t.Thread, t.trace, 1, 0)
		s.stats.AddSamples(all)
		for _, sample := range all {
			s.journal.Add(sample)
		}
	}
	t.steps = 0
	t.hasNews = false
	t.trace = samples.Trace{}
}

// hasMappingsFor brings the records of mappings up to date for the thread's trace. That
// fails if the thread has been killed.
func (s *Stepper) hasMappingsFor(t *thread) bool {
	return !t.MappingsAreStale(t.trace) || s.table.ReadMappings(t.Thread) == nil
}

func (t *thread) decode(addr uint64) instruction {
	var code [arch.Window]byte
	n, _ := t.ReadAt(code[:], int64(addr)) // It is short at the end of a mapping.
	spec, _ := arch.For(ptrace.Machine)
	return instruction{Inst: spec.Decode(code[:n]), addr: addr, isSystemCall: ptrace.IsSystemCall(code[:n])}
}

// noteSignal notes that the thread is about to get a signal.
func (t *thread) noteSignal(signal unix.Signal) {
	status, _ := t.Dir.Status()
	t.entersHandler = t.isStepping && status.Caught.Has(signal)
}

// hasTrapPending reports whether a step has ended whose SIGTRAP is yet to be reported.
func (t *thread) hasTrapPending() bool {
	status, _ := t.Dir.Status()
	return (status.Pending &^ status.Blocked).Has(unix.SIGTRAP)
}
