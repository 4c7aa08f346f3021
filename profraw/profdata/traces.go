package profdata

import (
	"math/rand/v2"
	"slices"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/sat"
)

// llvm-profdata's limits.
const (
	defaultMaxTraces      = 100
	defaultMaxTraceLength = 10000
)

// A reservoir is a uniform sample of the traces that were added to it.
type reservoir struct {
	size, maxLength int // 0 for the defaults

	traces []Trace
	seen   uint64
	random rand.PCG // never seeded: the same inputs give the same sample
}

func (p *Profile) tracesSeen() uint64 { return max(p.TracesSeen, uint64(len(p.Traces))) }

func (r *reservoir) add(p *Profile, weight uint64) {
	size := limit.Or(r.size, defaultMaxTraces)
	maxLength := limit.Or(r.maxLength, defaultMaxTraceLength)
	var added []Trace
	seen := p.tracesSeen()
	for _, t := range p.Traces {
		if len(t.Functions) == 0 {
			seen--
			continue
		}
		if p.Format == Raw {
			t.Weight = sat.Mul(t.Weight, weight)
		}
		t.Functions = slices.Clone(t.Functions[:min(len(t.Functions), maxLength)])
		added = append(added, t)
	}
	if len(r.traces)+len(added) <= size {
		r.traces = append(r.traces, added...)
	} else {
		r.traces = r.draw(size, &pool{r.traces, r.seen}, &pool{added, seen})
	}
	r.seen = sat.Add(r.seen, seen)
}

// A pool is a sample of traces, and how many runs it stands for.
type pool struct {
	traces []Trace
	runs   uint64
}

// draw takes n traces from two pools, from each in proportion to its runs.
func (r *reservoir) draw(n int, a, b *pool) []Trace {
	drawn := make([]Trace, n)
	for i := range drawn {
		from := r.choose(a, b)
		drawn[i] = from.take(int(r.below(uint64(len(from.traces)))))
	}
	return drawn
}

// choose returns the pool to take the next trace from. One of them has a trace.
func (r *reservoir) choose(a, b *pool) *pool {
	switch {
	case len(b.traces) == 0:
		return a
	case len(a.traces) == 0:
		return b
	}
	run := r.below(sat.Add(a.runs, b.runs))
	if run < a.runs {
		return a
	}
	return b
}

// below returns a random number that is less than n.
func (r *reservoir) below(n uint64) uint64 { return r.random.Uint64() % n }

// take removes the i'th trace, and the run that it came from.
func (p *pool) take(i int) Trace {
	t := p.traces[i]
	last := len(p.traces) - 1
	p.traces[i] = p.traces[last]
	p.traces = p.traces[:last]
	p.runs--
	return t
}
