//go:build linux && (amd64 || arm64)

package sampler

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/journal"
	"github.com/pgokit/pgokit/lbr/record/internal/native"
	"github.com/pgokit/pgokit/lbr/record/internal/pace"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
	"github.com/pgokit/pgokit/mmap"
)

// A Sampler makes one recording.
type Sampler struct {
	journal *journal.Journal
	stats   *stats.Stats
	table   *tasks.Table
	finder  *tasks.Finder
	pacer   *pace.Pacer
	crowd   pace.Crowd
	shadow  pace.Shadow
	proc    procfs.Poller
	reaper  ptrace.Reaper
	// files, if there are any, are those of which a descendant must map one to be recorded.
	files []mmap.File

	threads []*thread
	traced  []*thread // those that are seized
	// surveyed are the processes whose CPU time this tick has read.
	surveyed map[*tasks.Process]bool
	refused  map[*tasks.Process]time.Time
	opening  opening
	// isClosing is whether the recording is over, but for threads that are still traced.
	isClosing bool
	// hasStray is whether a thread may be traced under an id that the sampler does not know.
	hasStray bool
	// lost counts the skipped ticks of which the reader has not been told.
	lost uint64

	// This work waits until no thread is held.
	finished []*burst  // to be written
	unmapped []*thread // whose processes' mappings are to be read

	// These are about the last tick's rounds, each of which stands for span.
	roundsLeft int
	span       time.Duration
	nextRound  time.Time

	began     time.Time
	lastTick  time.Time
	lastSweep time.Time
	lastYield time.Time
	lastPoll  time.Time
	spent     pace.Spent    // since lastTick
	cpuClock  time.Duration // of the tracing thread, when spent was last brought up to date

	// These serve the one thread that is being looked at.
	regs      ptrace.Regs
	memory    *interp.Memory
	cpu       *native.CPU
	look      interp.Burst
	predictor interp.Predictor
	noticed   time.Time // when it was seen to have stopped
	// hasTurn is whether there is time to look ahead in it, which there is until deadline.
	hasTurn  bool
	deadline time.Time
}

// New returns a Sampler that writes samples of an event to a journal.
func New(config pace.Config, event *perf.Event, out *journal.Journal, figures *stats.Stats) *Sampler {
	s := &Sampler{
		journal:  out,
		stats:    figures,
		pacer:    pace.New(config),
		refused:  make(map[*tasks.Process]time.Time),
		surveyed: make(map[*tasks.Process]bool),
		memory:   interp.NewMemory(),
	}
	s.cpu = native.NewCPU(s.memory)
	s.table = tasks.NewTable(event, s.emit, figures)
	return s
}

// Restrict leaves alone the descendants that map none of some files, unless there are none.
func (s *Sampler) Restrict(files []mmap.File) { s.files = files }

// RecordRunning records processes until they have ended or ctx is done. It calls began once
// it has found their descendants. When it returns, no thread is traced.
func (s *Sampler) RecordRunning(ctx context.Context, pids []int, began func(error)) {
	s.opening.isDecided = true
	for _, pid := range pids {
		s.table.AddRoot(pid)
	}
	s.finder = tasks.NewFinder(s.table)
	s.finder.Search(s.proc.LastID(), func() {})
	s.adoptNew()
	for _, t := range s.threads {
		t.misses = missesUntilIdle
		t.Process.TakeCPUTime() // What it has used so far buys no bursts.
	}
	s.record(ctx, func() { began(nil) })
}

// RecordStarted is [Sampler.RecordRunning] for a process that [ptrace.StartStopped]
// has left. It calls began with nil once the process runs, or with why it cannot.
func (s *Sampler) RecordStarted(ctx context.Context, pid int, began func(error)) {
	s.finder = tasks.NewFinderFrom(s.table, pid)
	s.record(ctx, func() { began(s.beginOpening(pid)) })
	s.decideOpening(true)
}

// record calls begin and then serves, on as many tracing threads as it takes.
func (s *Sampler) record(ctx context.Context, begin func()) {
	defer s.proc.Close()
	s.began = time.Now()
	s.lastTick = s.began
	for {
		ptrace.OnNewThread(func() {
			ptrace.BePunctual()
			s.hasStray = false
			s.cpuClock = threadCPUTime()
			begin()
			s.serve(ctx)
			s.chargeCPUTime()
		})
		for len(s.traced) > 0 {
			s.forget(s.traced[0])
		}
		s.settle()
		if s.isClosing {
			s.reportLost()
			s.closeAccount()
			return
		}
		begin = func() {}
	}
}

func (s *Sampler) isOver(ctx context.Context) bool { return ctx.Err() != nil || !s.table.HasRoots() }

// patience is how long a thread may stay traced without stopping, as it does if
// it sleeps in a system call.
const patience = time.Second

// serve ticks and answers stops. It returns when the tracing thread should end:
// because the recording is over, or to be rid of a thread that does not stop or is astray.
func (s *Sampler) serve(ctx context.Context) {
	for {
		s.answerStops()
		s.journal.Deliver()
		if !s.isClosing && s.isOver(ctx) {
			s.beginClosing()
		}
		mustLeave := s.isClosing || s.hasStray || slices.ContainsFunc(s.traced, (*thread).isOverdue)
		if mustLeave && !slices.ContainsFunc(s.traced, (*thread).isAboutToStop) {
			return
		}
		untilDue := s.pacer.Wait() - time.Since(s.lastTick)
		if s.roundsLeft > 0 {
			untilDue = time.Until(s.nextRound)
		}
		switch {
		case s.isClosing, s.hasStray:
			ptrace.Nap(s.napTime())
		case untilDue <= 0 && s.roundsLeft > 0:
			s.round()
		case untilDue <= 0:
			s.tick()
		case time.Since(s.lastSweep) >= s.sweepInterval():
			s.sweep()
		default:
			s.sleep(ctx, untilDue)
		}
	}
}

// beginClosing makes every thread's next stop its last.
func (s *Sampler) beginClosing() {
	s.isClosing = true
	for _, t := range s.traced {
		if t.state == coasting {
			t.Interrupt()
			t.expect(leaving)
		}
	}
}

// emit passes a record on, or keeps it back until the opening's fate is decided.
func (s *Sampler) emit(r perf.Record) {
	if s.opening.isDecided {
		s.journal.Add(r)
		return
	}
	s.opening.held = append(s.opening.held, heldRecord{Record: r})
	s.decideOpening(false)
}

// indirectCost is what recording costs outside the tracing thread, as a share of what it
// costs inside: to the threads that stop, to the garbage collector, and to a reader who counts.
const indirectCost = 0.2

func (s *Sampler) chargeCPUTime() {
	now := threadCPUTime()
	s.spent.Cost += time.Duration(float64(now-s.cpuClock) * (1 + indirectCost))
	s.cpuClock = now
}

// closeAccount adds what was spent since the last tick to the report, and returns it.
func (s *Sampler) closeAccount() pace.Spent {
	spent := s.spent
	s.spent = pace.Spent{}
	s.stats.Update(func(f *stats.Figures) {
		f.Cost += spent.Cost
		f.ProgramTime += spent.ProgramTime
	})
	return spent
}

func threadCPUTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // This clock always exists.
	return time.Duration(now.Nano())
}
