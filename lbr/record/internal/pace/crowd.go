package pace

import "time"

// A Crowd decides which threads a tick looks at, so that hundreds of them cost little.
//
// A thread that is looked at in one of n ticks, chosen at random, weighs n times as much
// when it is. So no choice here makes a profile wrong, only more or less noisy.
//
// The zero Crowd is ready to use. It is not safe for concurrent use.
type Crowd struct {
	// These are averages for one tick. The times are in nanoseconds.
	runnable             float64
	span, used, inActive float64
}

// A Survey is what one tick has found.
type Survey struct {
	// Span is the time on the clock that the tick stands for, and Used the programs' CPU time.
	Span, Used time.Duration
	// Active and Idle estimate how many threads of those two kinds were runnable.
	Active, Idle float64
}

const (
	// surveyMemory is the number of ticks over which surveys are averaged.
	surveyMemory = 4
	// stopsPerProcessor bounds the threads that a tick stops, on average.
	stopsPerProcessor = 2
	// A tick looks at between so many idle threads, on average.
	minIdleLooks, maxIdleLooks = 16, 256
)

// Add notes a tick.
func (c *Crowd) Add(s Survey) {
	c.runnable += (s.Active + s.Idle - c.runnable) / surveyMemory
	c.span += (float64(s.Span) - c.span) / surveyMemory
	c.used += (float64(s.Used) - c.used) / surveyMemory
	c.inActive += (s.Active*float64(s.Span) - c.inActive) / surveyMemory
}

// Periods returns in one of how many ticks an active thread and an idle one are looked at.
//
// Active threads are looked at in every tick, unless many wait for a processor. Idle ones
// are looked at as much as they account for the CPU time, as in a pool whose threads take turns.
func (c *Crowd) Periods(threads, processors int) (active, idle float64) {
	active = max(c.runnable/float64(stopsPerProcessor*processors), 1)
	idleShare := (c.used - c.inActive) / max(c.used, c.span*idleLoad, 1)
	looks := min(max(idleShare*float64(threads), minIdleLooks), maxIdleLooks)
	return active, max(float64(threads)/looks, active)
}
