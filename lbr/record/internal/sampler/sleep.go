//go:build linux && (amd64 || arm64)

package sampler

import (
	"context"
	"runtime"
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
)

// The tracer sleeps in two ways. In a nap it keeps its place among Go's processors, so it is
// punctual, and a stop wakes it. In a rest it gives that place up, which costs less in the long run.
const (
	// minNap is about the time in which a thread that is on a processor stops.
	minNap = 50 * time.Microsecond
	maxNap = 10 * time.Millisecond
	// maxNapAlone applies if Go has one processor, where a nap holds up every other goroutine.
	maxNapAlone = 100 * time.Microsecond
	// restError is how late a rest may end, since Go's timers count milliseconds.
	restError = 2 * time.Millisecond
)

// sleep sleeps for at most about d.
func (s *Sampler) sleep(ctx context.Context, d time.Duration) {
	if len(s.traced) > 0 {
		d = min(d, s.napTime())
	}
	switch {
	case d > maxNap:
		rest(ctx, min(d-restError, s.sweepInterval()))
	case d > maxNapAlone && runtime.GOMAXPROCS(0) == 1:
		rest(ctx, d)
	default:
		ptrace.Nap(d)
	}
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// napTime returns how long the tracer may sleep. A stop nearly always wakes it. In
// case one does not, it looks again the sooner, the sooner a stop is expected.
func (s *Sampler) napTime() time.Duration {
	nap := maxNap
	for _, t := range s.traced {
		nap = min(nap, max(time.Since(t.resumed), minNap))
	}
	return nap
}

// sweepInterval returns how often the end of the recording is looked for, if ticks are
// rarer. The longer a program has run, the less a late look adds to the user's wait.
func (s *Sampler) sweepInterval() time.Duration {
	const least, most, share = 20 * time.Millisecond, 200 * time.Millisecond, 20
	return min(max(time.Since(s.began)/share, least), most)
}

// timeSlice is a little less than the time after which Go preempts a goroutine.
const timeSlice = 9 * time.Millisecond

// yield lets other goroutines run now, if Go might otherwise make the tracer wait for
// them while it holds a thread.
func (s *Sampler) yield() {
	if time.Since(s.lastYield) > timeSlice {
		runtime.Gosched()
		s.lastYield = time.Now()
	}
}
