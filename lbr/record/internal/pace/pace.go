// Package pace decides when a recorder looks at a program and for how long, so
// that it keeps to its budget and weighs all of the program's time alike.
//
// The recorder wakes at random moments, its ticks, and takes a burst from each
// thread that is running. A burst's weight is the time that it stands for, in
// units. So when bursts are dear and ticks are rare, each weighs more, and no
// part of a run counts for less because it was costly to record.
//
// After some milliseconds of sleep the caches have lost the recorder, and a burst
// costs several times what one does that follows another. So a tick has several
// rounds of bursts, between which the program runs for a moment.
//
// Weights by time alone would not measure how often code ran, so the recorder corrects
// three biases. More bursts begin in slow code than in fast code. So a burst covers a fixed
// amount of estimated time, with a price for each instruction and for each mispredicted
// branch.
//
// Code next to a place where bursts must end would look colder than it is. So a burst that
// ends early gets more weight, and while many end early, all bursts are made shorter.
//
// Linux never stops a thread in the first microseconds after a system call. So some of the
// stops that find a thread in the kernel begin a long burst, whose weight is the user time
// that the other stops have missed.
package pace

import (
	"math/rand/v2"
	"time"
)

const (
	// FullLength is the length of a burst, in the units of [interp.Limits].
	FullLength = 8000

	// cheapBurst is what a burst costs on a fast machine. It sets the unit of weight.
	cheapBurst = 100 * time.Microsecond
	// maxRounds is the most rounds in a tick. The first ticks have fewer, so that they
	// spread over a short run: one more round for every ticksPerRound.
	maxRounds     = 10
	ticksPerRound = 3
	// meanPause is how long the program runs between two rounds. It is longer than most
	// holds, so a request that meets a tick is not slowed by more than half.
	meanPause = time.Millisecond
	// idleLoad is the least number of processors that a program is taken to keep
	// busy. Without it the budget of an idle program would never allow another tick.
	idleLoad = 0.1
	// memory is the number of ticks over which costs are averaged.
	memory = 16
	// maxSavings is what may be spent at once beyond the budget. A short run begins with that.
	maxSavings = 5 * time.Millisecond
	// maxLateness bounds the time that one tick stands for, should the recorder
	// itself have been stopped.
	maxLateness = 250 * time.Millisecond
)

// Config says how often to tick. At least one of Overhead and Interval must be set.
type Config struct {
	// Overhead is the most that recording may cost, as a share of the program's CPU time.
	Overhead float64
	// Interval is the mean time between ticks, unless Overhead asks for more.
	Interval time.Duration
	// Processors is the most threads that can run at once.
	Processors int
}

// A Pacer is the state of those decisions. It is not safe for concurrent use.
type Pacer struct {
	config Config
	unit   time.Duration

	// These are averages for one tick, in nanoseconds.
	cost, programTime, elapsed float64

	// debt is what has been spent beyond the budget, in nanoseconds, or less than 0 for savings.
	debt float64

	// shortening is what the length of bursts is divided by.
	shortening float64
	ticks      int
	mean, wait time.Duration // of the coming tick
}

// New returns a Pacer that expects one busy thread.
func New(config Config) *Pacer {
	p := &Pacer{config: config, unit: config.Interval, shortening: 1, debt: -float64(maxSavings)}
	if p.unit == 0 {
		p.unit = time.Duration(float64(cheapBurst) / config.Overhead)
	}
	p.unit = max(p.unit, cheapBurst) // No more bursts would be taken, but each would weigh more.
	p.cost = float64(cheapBurst)
	p.programTime = float64(p.unit)
	p.elapsed = float64(p.unit)
	p.plan()
	return p
}

// Wait returns the time from the last tick to the next.
func (p *Pacer) Wait() time.Duration { return p.wait }

// Spent is what happened between two ticks.
type Spent struct {
	// Elapsed is the time on the clock, Cost the CPU time that recording took, and
	// ProgramTime the CPU time of the program.
	Elapsed, Cost, ProgramTime time.Duration
}

// Tick returns the number of a tick's rounds and the time on the clock that each
// stands for, and plans the next tick.
func (p *Pacer) Tick(spent Spent) (rounds int, span time.Duration) {
	lateness := min(max(spent.Elapsed-p.wait, 0), maxLateness)
	rounds = p.rounds()
	span = (p.mean + lateness) / time.Duration(rounds)
	p.ticks++
	p.cost += (float64(spent.Cost) - p.cost) / memory
	p.programTime += (float64(spent.ProgramTime) - p.programTime) / memory
	p.elapsed += (float64(spent.Elapsed) - p.elapsed) / memory
	earned := p.config.Overhead * max(float64(spent.ProgramTime), idleLoad*float64(spent.Elapsed))
	p.debt = max(p.debt+float64(spent.Cost)-earned, -float64(maxSavings))
	p.plan()
	return rounds, span
}

// rounds returns those of the coming tick.
func (p *Pacer) rounds() int {
	if p.config.Interval > 0 {
		return 1
	}
	return min(1+p.ticks/ticksPerRound, maxRounds)
}

// Pause returns how long the program should run before a tick's next round.
func (p *Pacer) Pause() time.Duration { return about(meanPause) }

// about returns a random time with the given mean. That keeps bursts from falling in
// step with a program that has a period.
func about(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * (0.5 + rand.Float64()))
}

func (p *Pacer) plan() {
	p.mean = p.unit
	if p.config.Interval == 0 {
		// Short bursts are cheap, so there may be more of them.
		p.mean = time.Duration(float64(p.unit) * float64(p.rounds()) / p.shortening)
	}
	if p.config.Overhead > 0 {
		load := min(max(p.programTime/p.elapsed, idleLoad), float64(p.config.Processors))
		repayment := max(p.debt, 0) / memory
		p.mean = max(p.mean, time.Duration((p.cost+repayment)/(p.config.Overhead*load)))
	}
	p.wait = about(p.mean)
}

// Length returns the length that a burst should have now.
func (p *Pacer) Length() int { return int(FullLength / p.shortening) }

// Weight returns the weight of a burst of some length that stands for some CPU time.
func (p *Pacer) Weight(cpuTime time.Duration, length int) float64 {
	return float64(cpuTime) / float64(p.unit) * FullLength / float64(max(length, 1))
}

// Code that follows a place where bursts must end is seen only by the bursts that
// begin in it, and other code by all that begin within a length before. To keep
// that error small, bursts are shortened until few end early. With these factors
// that is one in fourteen.
const (
	shortenBy     = 1.3
	lengthenBy    = 1.02
	maxShortening = 16
)

// Completed notes a burst that had its whole length.
func (p *Pacer) Completed() { p.shortening = max(p.shortening/lengthenBy, 1) }

// EndedEarly notes a burst that had only some of its length.
func (p *Pacer) EndedEarly(used int) {
	if shortestWouldFit := used >= FullLength/maxShortening; shortestWouldFit {
		p.shortening = min(p.shortening*shortenBy, maxShortening)
	}
}
