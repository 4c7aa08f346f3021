//go:build linux && (amd64 || arm64)

package sampler

import (
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

// A thread is what the sampler knows of one.
type thread struct {
	*tasks.Thread
	state   state
	resumed time.Time // when it was last interrupted or resumed
	// call is the system call that it is in, or has just left.
	call uint64

	// span is the time on the clock that its next burst stands for, less that for which it was held.
	span  time.Duration
	burst *burst // nil unless one is under way

	// stat is as it was last read.
	stat procfs.Stat
	// misses is how often in a row it was found asleep.
	misses int
	// share is how much of the time that it was ready to run its own code it did run.
	share float64
	// These are as of the last measuring of that.
	measured            time.Time
	times               procfs.Times
	sleeps, preemptions uint64
	// stops counts those that the sampler has caused since then.
	stops uint64
	// recent is the part of times that lies in about the last waitMemory.
	recent procfs.Times
}

// A state says which stop of a thread the sampler expects.
type state uint8

const (
	free        state = iota // none: it is not traced
	stopping                 // the one with which a burst begins
	approaching              // the system call at which looking ahead has ended
	coasting                 // any system call, during the opening
	inCall                   // the end of a system call
	returning                // one before its next instruction, from which the burst goes on
	leaving                  // one before its next instruction, at which it is released
	ended                    // none: it is gone
)

// isAboutToStop reports whether a stop of the thread is coming that the tracer must
// stay for, since a system call could be cut short otherwise.
func (t *thread) isAboutToStop() bool { return t.state != inCall && !t.isOverdue() }

func (t *thread) isOverdue() bool { return time.Since(t.resumed) > patience }

// wasReplaced reports whether a traced thread is gone, and another has its id. A thread that
// makes an exec takes the id of its process's first thread, whose tracer is told nothing.
func (t *thread) wasReplaced() bool {
	const usualSilence = 10 * time.Millisecond
	if t.state == free || t.state == ended || !t.IsFirst() || time.Since(t.resumed) < usualSilence {
		return false
	}
	status, err := t.Dir.Status()
	return err == nil && status.Tracer == 0
}

// isAlive reports whether the thread has neither ended nor begun to. Late in its
// exit it has no program any more.
func (t *thread) isAlive() bool {
	program, err := t.Dir.Program()
	isExiting := err == nil && program == procfs.Program{}
	return !isExiting && !t.Dir.State().Ended()
}

const (
	// negligibleWait is the share of its running time that a thread may wait for a
	// processor before that is allowed for.
	negligibleWait = 0.05
	// waitMemory is how long a thread's waits are remembered. One that shares its
	// processor runs undisturbed for some milliseconds, and then waits again.
	waitMemory = 100 * time.Millisecond
)

// needsMeasuring reports whether the thread's share may have changed. That of a thread
// with a processor to itself is measured less often.
func (t *thread) needsMeasuring() bool {
	const interval = 20 * time.Millisecond
	return hasWaited(t.recent) || t.share < 1 || time.Since(t.measured) >= interval
}

// hasWaited reports whether the waits among some times are more than negligible.
func hasWaited(times procfs.Times) bool {
	return float64(times.Waiting) > float64(times.Running)*negligibleWait
}

// remember adds to recent the times since the last measuring.
func (t *thread) remember(since procfs.Times) {
	t.recent.Running += max(since.Running, 0)
	t.recent.Waiting += max(since.Waiting, 0)
	for t.recent.Running+t.recent.Waiting > waitMemory {
		t.recent.Running /= 2
		t.recent.Waiting /= 2
	}
}

// measure sets share for the stopped thread, from the time since the last call.
//
// A tick finds a thread runnable whether it is on a processor or waits for one. One
// that was preempted waits among its own instructions, so its bursts would weigh too
// much. One that was woken waits in a system call, where no burst begins.
func (t *thread) measure(times procfs.Times) {
	since := procfs.Times{Running: times.Running - t.times.Running, Waiting: times.Waiting - t.times.Waiting}
	t.remember(since)
	t.times = times
	t.measured = time.Now()
	t.share = 1
	if !hasWaited(since) || since.Running < 0 {
		return
	}
	status, err := t.Dir.Status()
	if err != nil {
		return
	}
	// The kernel counts the sampler's stops as sleeps, but they are like preemptions.
	preemptions := float64(status.Preemptions - t.preemptions + t.stops)
	switches := float64(status.Preemptions - t.preemptions + status.Sleeps - t.sleeps)
	t.sleeps = status.Sleeps
	t.preemptions = status.Preemptions
	t.stops = 0
	if preemptions > 0 {
		ran := float64(since.Running)
		t.share = ran / (ran + float64(since.Waiting)*min(preemptions/switches, 1))
	}
}
