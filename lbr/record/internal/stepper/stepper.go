//go:build linux && (amd64 || arm64)

package stepper

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/journal"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

// A Stepper makes one recording.
type Stepper struct {
	journal *journal.Journal
	stats   *stats.Stats
	table   *tasks.Table
	threads map[ptrace.Thread]*thread
	traps   map[int]entryTrap // by process
	// isClosing is whether each thread is released at its next stop.
	isClosing bool
	regs      ptrace.Regs
}

// New returns a Stepper that writes samples of an event to a journal.
func New(event *perf.Event, out *journal.Journal, figures *stats.Stats) *Stepper {
	return &Stepper{
		journal: out,
		stats:   figures,
		table:   tasks.NewTable(event, out.Add, figures),
		threads: make(map[ptrace.Thread]*thread),
		traps:   make(map[int]entryTrap),
	}
}

// options makes the kernel trace all that a thread starts. A thread that is being
// stepped could not survive its tracer, so it is killed cleanly.
const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_EXITKILL

// RecordStarted records a process that [ptrace.StartStopped] has left, until it has
// ended or ctx is done. It calls began with nil once the process runs, or with why
// it cannot. When it returns, no thread is traced.
func (s *Stepper) RecordStarted(ctx context.Context, pid int, began func(error)) {
	ptrace.OnNewThread(func() {
		if err := ptrace.Thread(pid).SeizeStopped(options); err != nil {
			began(ptrace.Explain(pid, err))
			return
		}
		began(nil)
		s.table.AddRoot(pid)
		if t := s.adopt(ptrace.Thread(pid)); t != nil {
			s.beginProgram(t)
		}
		s.serve(ctx)
	})
}

const (
	// spinTime is about how long a step takes.
	spinTime = 30 * time.Microsecond
	maxNap   = 5 * time.Millisecond
)

// serve answers stops until no thread is left. The threads take turns, so that one
// which spins on a lock cannot keep the lock's holder from running.
func (s *Stepper) serve(ctx context.Context) {
	lastStop := time.Now()
	for len(s.threads) > 0 {
		if !s.isClosing && (ctx.Err() != nil || !s.table.HasRoots()) {
			s.beginClosing()
		}
		s.journal.Deliver()
		if s.journal.Full() && !s.isClosing {
			ptrace.Nap(maxNap) // The program waits for the reader.
			continue
		}
		for _, t := range s.threads {
			if stop := t.Poll(); stop.Kind != ptrace.Running {
				s.answer(t, stop)
				lastStop = time.Now()
			} else if s.isClosing && t.IsFirst() && t.Dir.State().Ended() {
				s.remove(t) // Its end is not reported while other threads run on.
			}
		}
		if idle := time.Since(lastStop); idle > spinTime {
			ptrace.Nap(min(idle, maxNap))
		}
	}
}

// beginClosing makes every thread's next stop its last.
func (s *Stepper) beginClosing() {
	s.isClosing = true
	for _, t := range s.threads {
		t.Interrupt()
	}
}

// adopt takes on a thread that the kernel has begun to trace. It returns nil if that has ended.
func (s *Stepper) adopt(tid ptrace.Thread) *thread {
	found := s.table.Add(int(tid))
	s.table.TakeNew()
	if found == nil {
		return nil
	}
	t := &thread{Thread: found}
	s.threads[tid] = t
	return t
}

func (s *Stepper) remove(t *thread) {
	s.flush(t)
	delete(s.threads, t.Thread.Thread)
	if t.IsFirst() {
		delete(s.traps, t.Process.PID)
	}
	s.table.Remove(t.Thread)
}
