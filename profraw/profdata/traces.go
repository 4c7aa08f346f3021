package profdata

import (
	"cmp"
	"math/rand/v2"
	"slices"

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
	size, maxLength := cmp.Or(max(r.size, 0), defaultMaxTraces), cmp.Or(max(r.maxLength, 0), defaultMaxTraceLength)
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
		r.traces = r.draw(size, [2]pool{{r.traces, r.seen}, {added, seen}})
	}
	r.seen = sat.Add(r.seen, seen)
}

// A pool is a sample of traces, and how many runs it stands for.
type pool struct {
	traces []Trace
	runs   uint64
}

// draw takes n traces from two pools, from each in proportion to its runs.
func (r *reservoir) draw(n int, pools [2]pool) []Trace {
	drawn := make([]Trace, n)
	for i := range drawn {
		from := &pools[1]
		if len(from.traces) == 0 || len(pools[0].traces) > 0 && r.random.Uint64()%sat.Add(pools[0].runs, from.runs) < pools[0].runs {
			from = &pools[0]
		}
		j, last := r.random.Uint64()%uint64(len(from.traces)), len(from.traces)-1
		drawn[i], from.traces[j] = from.traces[j], from.traces[last]
		from.traces, from.runs = from.traces[:last], from.runs-1
	}
	return drawn
}
