//go:build linux && (amd64 || arm64)

package sampler

import (
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/pace"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
)

// beginBurst deals with a thread that a tick has stopped.
func (s *Sampler) beginBurst(t *thread) {
	if t.inOpening() && !s.isClosing && s.opening.outlastsTick(t.burst, s.regs.PC()) {
		t.span = 0
		t.coast()
		return
	}
	s.endBurst(t)
	stop := pace.Stop{Delay: s.noticed.Sub(t.resumed), InKernel: t.WasInKernel(&s.regs)}
	s.undoInterruption(t)
	if !s.hasTurn {
		s.release(t, 0) // Its next burst stands for this time too.
		return
	}
	if t.needsMeasuring() {
		t.measure(s.proc.Times(t.Dir))
	}
	stop.CPUTime = time.Duration(float64(max(t.span, 0)) * t.share)
	t.span = 0
	t.burst = s.newBurst(t, stop)
	if t.burst == nil {
		s.release(t, 0)
		return
	}
	s.regs.AsResumed()
	s.lookAhead(t)
}

// newBurst returns the burst that begins at a stop, or nil.
func (s *Sampler) newBurst(t *thread, stop pace.Stop) *burst {
	length, cpuTime := s.shadow.Add(stop)
	if !stop.InKernel {
		length = s.pacer.Length()
		cpuTime = stop.CPUTime
	}
	weight := s.pacer.Weight(cpuTime, length)
	// A sample weighs at least 1. A lighter burst is taken only at times, and then whole.
	if rand.Float64() < weight {
		return &burst{
			thread: t.Thread, isShadow: stop.InKernel, length: length, left: length,
			weight: max(weight, 1), cpuTime: time.Duration(float64(cpuTime) / min(weight, 1)),
		}
	}
	if stop.InKernel {
		s.stats.Update(func(f *stats.Figures) { f.InKernel++ })
	}
	return nil
}

const (
	// maxEffort bounds the memory that one look takes, and the time of one in the opening.
	maxEffort = 500_000
	// maxCalls is the most system calls that a burst follows. Each stops the thread twice.
	maxCalls = 8
)

// lookAhead adds a look to the burst of a thread that is stopped before one of its
// instructions, and lets the thread go on.
func (s *Sampler) lookAhead(t *thread) {
	b := t.burst
	if t.call == unix.SYS_RT_SIGRETURN {
		b.breakTrace()
	}
	if b.isOpening && !s.prepareOpeningLook(t) {
		t.coast()
		return
	}
	limits := interp.Limits{Length: b.left, Effort: maxEffort}
	if !b.isOpening {
		limits.Deadline = s.deadline
		limits.Predictor = &s.predictor
	}
	memory, closeMemory := s.openMemory(t)
	defer closeMemory()
	s.look.Reset(limits)
	s.memory.Reset(memory, &s.look)
	s.cpu.Run(int(t.Thread.Thread), &s.regs.PtraceRegs, &s.look)
	if !s.keepLook(t, memory) {
		s.stats.Update(func(f *stats.Figures) { f.Discarded++ })
		s.release(t, 0)
		return
	}
	b.call, b.callIsKnown = s.cpu.SystemCall()
	switch {
	case s.isClosing:
		s.release(t, 0)
	case b.isOpening && !s.opening.keepsLook(t, &s.look), b.isOpening && b.ending.Reason != interp.SystemCall:
		b.breakTrace()
		t.coast()
	case b.ending.Reason == interp.SystemCall && b.mayMeetChildSignal():
		s.release(t, 0)
	case b.ending.Reason == interp.SystemCall && !b.isOpening && b.calls >= maxCalls:
		b.ending = interp.Ending{Reason: interp.TooSlow}
		s.release(t, 0)
	case b.ending.Reason == interp.SystemCall:
		b.calls++
		t.ToSystemCall(0)
		t.expect(approaching)
	default:
		s.release(t, 0)
	}
}

// openMemory returns the memory in which to look ahead. To fetch a page may take another
// thread. So while any other is traced, and may come to wait for the tracer, none is fetched.
func (s *Sampler) openMemory(t *thread) (memory ptrace.Memory, closeMemory func()) {
	if len(s.traced) > 1 {
		if resident, err := t.OpenResident(); err == nil {
			return resident, resident.Close
		}
	}
	return t, func() {}
}

// mayMeetChildSignal reports whether the thread is about to start a child or wait for one.
//
// Linux discards a SIGCHLD that the program ignores, unless the parent thread is traced. Then
// it may wake another thread, whose system call fails with EINTR. So such calls are not followed.
func (b *burst) mayMeetChildSignal() bool {
	calls := []uint64{unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_WAIT4, unix.SYS_WAITID}
	if !slices.Contains(calls, b.call) && !slices.Contains(ptrace.OldForkCalls, b.call) {
		return false
	}
	if !b.isOpening {
		return true
	}
	// The opening may be all that is recorded, so it goes on if there is no other thread.
	threads, _ := procfs.Threads(b.thread.Process.PID)
	return len(threads) > 1
}

// maxMappingsWhileHeld is the most mappings that are read while a thread waits.
const maxMappingsWhileHeld = 300

// keepLook adds the look to the thread's burst, once the records of mappings are right for it.
func (s *Sampler) keepLook(t *thread, memory ptrace.Memory) bool {
	b := t.burst
	pc := s.regs.PC()
	trace := samples.Trace{Branches: s.look.Branches}
	if b.needsTrace(pc) {
		trace.Callers = s.table.Callers(memory, s.regs.FramePointer())
	}
	if t.MappingsAreStale(trace) {
		if t.Process.Code.Size() > maxMappingsWhileHeld {
			s.unmapped = append(s.unmapped, t)
			return false
		}
		if !s.readMappings(t) {
			return false
		}
		trace.Callers = s.table.Callers(memory, s.regs.FramePointer())
	}
	b.add(&s.look, pc, trace.Callers)
	return true
}

// readMappings brings the records of a process's mappings up to date, and reports
// whether it could. First it writes the branches that were taken under the old ones.
func (s *Sampler) readMappings(t *thread) bool {
	s.finishBursts()
	for _, other := range s.traced {
		if other.Process == t.Process && other.burst != nil {
			s.writeTraces(other.burst)
		}
	}
	if err := s.table.ReadMappings(t.Thread); err != nil {
		s.refuse(t, err)
		return false
	}
	return true
}

// settle does the work that can wait until no thread is held.
func (s *Sampler) settle() {
	s.finishBursts()
	for _, t := range s.unmapped {
		s.readMappings(t)
	}
	s.unmapped = nil
}

func (s *Sampler) finishBursts() {
	for _, b := range s.finished {
		s.finish(b)
	}
	s.finished = nil
}

// finish writes a burst that is over.
func (s *Sampler) finish(b *burst) {
	if b.isOpening {
		s.writeTraces(b)
		return
	}
	switch {
	case b.isShadow: // Its length is not the pacer's choice.
	case b.endedAtAPlace():
		s.pacer.EndedEarly(b.length - b.left)
	default:
		s.pacer.Completed()
	}
	if b.endedEarly() {
		b.makeUpForEarlyEnd()
	}
	s.stats.AddBurst(b.instructions, b.ending)
	if b.instructions > 0 {
		s.opening.bursts++
	}
	s.writeTraces(b)
}

func (s *Sampler) writeTraces(b *burst) {
	for _, trace := range b.traces {
		all := s.table.Samples(b.thread, trace, b.weight, b.cpuTime/time.Duration(len(b.traces)))
		if b.isOpening {
			s.opening.hold(all)
			continue
		}
		s.stats.AddSamples(all)
		for _, sample := range all {
			s.emit(sample)
		}
	}
	b.traces = nil
	b.lastLook = lookSize{}
}
