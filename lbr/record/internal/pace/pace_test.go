package pace

import (
	"math"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// A run is a simulated recording of a program that keeps some processors busy.
type run struct {
	*Pacer
	Spent
	spans time.Duration
	ticks int
}

// add goes on for some time, in which each round has the given cost.
func (r *run) add(length, roundCost time.Duration, load float64) {
	for end := r.Elapsed + length; r.Elapsed < end; r.ticks++ {
		cost := time.Duration(r.rounds()) * roundCost
		elapsed := max(r.Wait(), cost)
		programTime := time.Duration(load * float64(elapsed))
		rounds, span := r.Tick(Spent{Elapsed: elapsed, Cost: cost, ProgramTime: programTime})
		r.spans += time.Duration(rounds) * span
		r.Elapsed += elapsed
		r.Cost += cost
		r.ProgramTime += programTime
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestBudgetIsKeptAndUsed(t *testing.T) {
	for _, tt := range []struct {
		name           string
		overhead, load float64
		cost           time.Duration
	}{
		{"one thread", 0.05, 1, 300 * time.Microsecond},
		{"a small budget", 0.005, 1, 300 * time.Microsecond},
		{"many threads", 0.05, 8, 2 * ms},
		{"dear ticks", 0.05, 0.5, 3 * ms},
	} {
		r := run{Pacer: New(Config{Overhead: tt.overhead, Processors: 64})}
		r.add(time.Hour, tt.cost, tt.load)
		wantNear(t, tt.name+": the cost", float64(r.Cost)/float64(r.ProgramTime), tt.overhead, 0.05)
		wantNear(t, tt.name+": the time that ticks stood for", float64(r.spans), float64(r.Elapsed), 0.05)
	}
}

func TestDearBeginningIsMadeUpFor(t *testing.T) {
	// The ticks come at random, so the median of some runs is held to the bound.
	overs := make([]time.Duration, 21)
	for i := range overs {
		r := run{Pacer: New(Config{Overhead: 0.05, Processors: 1})}
		r.add(100*ms, 2*ms, 1)
		r.add(5*time.Second, 300*time.Microsecond, 1)
		overs[i] = r.Cost - r.ProgramTime/20
	}
	slices.Sort(overs)
	if over := overs[len(overs)/2]; over > 2*maxSavings {
		t.Errorf("%v has been spent beyond the budget", over)
	}
}

func TestIdleProgramIsStillLookedAt(t *testing.T) {
	r := run{Pacer: New(Config{Overhead: 0.05, Processors: 1})}
	r.add(100*time.Second, 200*time.Microsecond, 0)
	wantNear(t, "the cost", float64(r.Cost)/float64(r.Elapsed), 0.05*idleLoad, 0.05)
}

func TestIntervalAloneHasNoBudget(t *testing.T) {
	r := run{Pacer: New(Config{Interval: ms, Processors: 1})}
	r.add(10*time.Second, 400*time.Microsecond, 1)
	wantNear(t, "the number of ticks", float64(r.ticks), 10_000, 0.03)
}

func TestLateTickStandsForMoreButNotForEver(t *testing.T) {
	p := New(Config{Interval: ms})
	if _, span := p.Tick(Spent{Elapsed: p.Wait() + 7*ms}); span != 8*ms {
		t.Errorf("a tick that is 7ms late stands for %v, want 8ms", span)
	}
	if _, span := p.Tick(Spent{Elapsed: time.Hour}); span != ms+maxLateness {
		t.Errorf("a tick that is an hour late stands for %v", span)
	}
}

func TestBurstsShortenWhereTheyEndEarly(t *testing.T) {
	p := New(Config{Interval: ms})
	p.EndedEarly(1)
	if p.Length() != FullLength {
		t.Errorf("a burst that no length would have saved made them %d long", p.Length())
	}
	for range 100 {
		p.EndedEarly(FullLength / 2)
	}
	if want := FullLength / maxShortening; p.Length() != want {
		t.Errorf("bursts are %d long, want %d", p.Length(), want)
	}
	wantNear(t, "the weight of a short burst", p.Weight(3*ms, p.Length()), 3*maxShortening, 0.01)
	for range 1000 {
		p.Completed()
	}
	if p.Length() != FullLength {
		t.Errorf("bursts stay %d long", p.Length())
	}
}

func TestShadowGetsTheUserTimeThatStopsHaveMissed(t *testing.T) {
	const delay = 10 * time.Microsecond
	for _, tt := range []struct {
		name string
		// These are of ten milliseconds.
		user, found int
	}{
		{"quick calls now and then", 10, 7},
		{"nothing but shadow", 6, 0},
		{"slow calls", 4, 4},
	} {
		var s Shadow
		var given time.Duration
		const rounds = 1000
		for range rounds {
			s.Ran(10 * ms)
			s.Divided(time.Duration(tt.user)*ms, time.Duration(10-tt.user)*ms)
			for i := range 10 {
				_, cpuTime := s.Add(Stop{CPUTime: ms, Delay: delay, InKernel: i >= tt.found})
				given += cpuTime
			}
		}
		got := float64(given) / float64(rounds*ms)
		if want := float64(tt.user - tt.found); math.Abs(got-want) > 0.1 {
			t.Errorf("%s: the shadow got %.2f of ten milliseconds, want %v", tt.name, got, want)
		}
	}
}

func TestShadowIsAsLongAsStopsAreLate(t *testing.T) {
	var s Shadow
	for range 1000 {
		s.Add(Stop{CPUTime: ms, Delay: 4 * time.Microsecond})
		s.Add(Stop{CPUTime: ms, Delay: 5 * ms}) // The thread was waiting for a processor.
	}
	length, _ := s.Add(Stop{CPUTime: ms, InKernel: true})
	wantNear(t, "the length", float64(length), 4*unitsPerMicrosecond, 0.01)
	if _, cpuTime := s.Add(Stop{CPUTime: ms, Delay: ms, InKernel: true}); cpuTime != 0 {
		t.Errorf("a stop after a long system call stands for %v", cpuTime)
	}
}

func TestCrowdPeriods(t *testing.T) {
	for _, tt := range []struct {
		name         string
		survey       Survey
		threads      int
		active, idle float64
	}{
		{"a few threads", Survey{Used: 2 * ms, Active: 2}, 8, 1, 1},
		{"a busy few among sleepers", Survey{Used: 2 * ms, Active: 2}, 800, 1, 50},
		{"all asleep", Survey{}, 800, 1, 50},
		{"a pool that takes turns", Survey{Used: ms, Idle: 1}, 200, 1, 1},
		{"a huge one", Survey{Used: ms, Idle: 1}, 2560, 1, 10},
		{"all busy", Survey{Used: 4 * ms, Active: 400}, 400, 50, 50},
	} {
		var c Crowd
		tt.survey.Span = ms
		for range 100 {
			c.Add(tt.survey)
		}
		active, idle := c.Periods(tt.threads, 4)
		wantNear(t, tt.name+": the active period", active, tt.active, 0.01)
		wantNear(t, tt.name+": the idle period", idle, tt.idle, 0.01)
	}
}
