//go:build linux && (amd64 || arm64)

package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/pace"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

const (
	// missesUntilIdle is how often in a row a thread is found asleep before it counts as idle.
	missesUntilIdle = 8
	// refusalTime is how long a process that may not be traced is left alone.
	refusalTime = time.Second
)

// tick settles the budget, and makes the first of some rounds.
func (s *Sampler) tick() {
	now := time.Now()
	s.chargeCPUTime()
	spent := s.closeAccount()
	spent.Elapsed = now.Sub(s.lastTick)
	if s.opening.ranSinceTick {
		// Its cost is fixed, and would leave a short run no budget.
		s.opening.ranSinceTick = false
		spent.Cost = 0
	}
	s.roundsLeft, s.span = s.pacer.Tick(spent)
	s.lastTick = now
	if s.journal.Full() {
		s.skipTick()
		return
	}

	s.reportLost()
	maps.DeleteFunc(s.refused, func(_ *tasks.Process, until time.Time) bool { return now.After(until) })
	s.round()
}

// round looks for new threads, and then begins a burst in each runnable one among
// those that the crowd's rules choose.
func (s *Sampler) round() {
	s.yield()
	s.finder.Search(s.proc.LastID(), s.answerStopsIfDue)
	s.adoptNew()
	survey := pace.Survey{Span: s.span}
	active, idle := s.crowd.Periods(len(s.threads), runtime.NumCPU())
	clear(s.surveyed)
	for _, t := range s.threads {
		period, found := active, &survey.Active
		if t.misses >= missesUntilIdle {
			period, found = idle, &survey.Idle
		}
		if rand.Float64()*period >= 1 {
			continue
		}
		if !s.surveyed[t.Process] {
			s.surveyed[t.Process] = true
			survey.Used += t.Process.TakeCPUTime()
		}
		if s.probe(t, time.Duration(float64(s.span)*period)) {
			*found += period
		}
		s.answerStopsIfDue()
	}
	s.crowd.Add(survey)
	s.shadow.Ran(survey.Used)
	s.spent.ProgramTime += survey.Used
	s.dropEnded()
	s.roundsLeft--
	s.nextRound = time.Now().Add(s.pacer.Pause())
}

// skipTick accounts for a tick that is left out because the reader has fallen behind.
func (s *Sampler) skipTick() {
	s.stats.Update(func(f *stats.Figures) { f.Skipped++ })
	s.lost++
	s.roundsLeft = 0
}

// reportLost tells the reader of the ticks that were skipped.
func (s *Sampler) reportLost() {
	if s.lost > 0 {
		s.emit(&perf.Lost{Time: tasks.Now(), Samples: s.lost})
		s.lost = 0
	}
}

// probe reports whether a thread is runnable, and if so begins a burst that stands for span.
func (s *Sampler) probe(t *thread, span time.Duration) bool {
	if t.wasReplaced() {
		s.forget(t)
	}
	if t.state == stopping {
		t.span += span // It is still waiting for a processor.
		return true
	}
	state := s.readState(t)
	if t.Process.IsRoot && !state.Ended() {
		s.lastSweep = s.lastTick // A sweep would find no more.
	}
	switch {
	case state.Ended() && t.state == free:
		s.remove(t)
	case state != procfs.Runnable:
		t.misses++
	case t.state == coasting:
		t.span += span
		s.interrupt(t)
	case t.state == free:
		t.misses = 0
		if s.isWanted(t) && s.seize(t) {
			t.span += span
			s.interrupt(t)
		}
	}
	return state == procfs.Runnable
}

// readState returns a thread's state, and notes its CPU time on the way.
func (s *Sampler) readState(t *thread) procfs.State {
	stat := s.proc.Stat(t.Dir)
	if stat.State.Ended() {
		return stat.State
	}
	if t.stat != (procfs.Stat{}) {
		// The times go back if another thread has taken the id.
		s.shadow.Divided(max(stat.User-t.stat.User, 0), max(stat.System-t.stat.System, 0))
	}
	t.stat = stat
	return stat.State
}

// isWanted reports whether a thread's process is one to record. It does not stop the thread.
func (s *Sampler) isWanted(t *thread) bool {
	p := t.Process
	if len(s.files) == 0 || p.IsRoot || p.Code.HasAny(s.files) {
		return true
	}
	// It may have made an exec, or loaded a library.
	return s.readMappings(t) && p.Code.HasAny(s.files)
}

// seize begins to trace a thread, and reports whether that worked.
func (s *Sampler) seize(t *thread) bool {
	if _, isRefused := s.refused[t.Process]; isRefused {
		return false
	}
	if err := t.Seize(0); err != nil {
		s.refuse(t, err)
		return false
	}
	s.traced = append(s.traced, t)
	if !t.IsFirst() {
		s.reaper.Watch(t.Thread.Thread)
	}
	return true
}

// refuse tells the user that a process cannot be recorded, and leaves it alone for a while.
func (s *Sampler) refuse(t *thread, err error) {
	switch {
	case errors.Is(err, ptrace.ErrNot64Bit):
		err = fmt.Errorf("process %d is not recorded: %w", t.Process.PID, err)
	case errors.Is(err, fs.ErrPermission) && t.isAlive():
		err = ptrace.Explain(t.Process.PID, err)
	default:
		return // The thread has ended.
	}
	s.refused[t.Process] = time.Now().Add(refusalTime)
	s.stats.Note(err.Error())
}

// adoptNew takes on the threads that the table has found.
func (s *Sampler) adoptNew() {
	for _, found := range s.table.TakeNew() {
		s.threads = append(s.threads, &thread{Thread: found, share: 1})
	}
}

func (s *Sampler) remove(t *thread) {
	t.state = ended
	s.table.Remove(t.Thread)
}

func (s *Sampler) dropEnded() {
	s.threads = slices.DeleteFunc(s.threads, func(t *thread) bool { return t.state == ended })
	s.adoptNew()
}

// sweep finds out whether the processes that the user named have ended, without
// waiting for ticks to look at each of their threads.
func (s *Sampler) sweep() {
	s.lastSweep = time.Now()
	for _, t := range s.threads {
		if !t.Process.IsRoot || t.state != free {
			continue
		}
		if !s.readState(t).Ended() {
			break
		}
		s.remove(t)
	}
	s.dropEnded()
}
