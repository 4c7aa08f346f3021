package estimate

import (
	"cmp"
	"math"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/flow"
)

// CompilerUnit is the CPU time that counts as one execution of one instruction in
// a profile for a compiler. Branch stacks, as perf takes them by default, see about one
// instruction in each microsecond, so the two kinds of count can be merged. A compiler's
// 32 bits then hold ten CPU-days of a program whose hottest block has ten instructions
// and a tenth of the time.
const CompilerUnit = 2 * time.Microsecond

const (
	// usualInterval is the CPU time between two samples at perf's default rate.
	usualInterval = 250 * time.Microsecond
	// leastInterval is the least that the kernel's clocks allow.
	leastInterval = 10 * time.Microsecond
)

// mostSamples is the most that one address is taken to have. Beyond that, more
// samples would add nothing but errors of rounding.
const mostSamples = 10_000

// A scale converts weights to numbers of samples, and the model's counts, which are
// in samples for each instruction, to executions.
type scale struct {
	weightPerSample     float64
	executionsPerSample float64
}

// A sampledAddress has the weight of its samples, in all contexts.
type sampledAddress struct{ addr, weight uint64 }

// sampledAddresses returns those of some counts, in order.
func sampledAddresses(counts *lbr.Counts) (sampled []sampledAddress) {
	for r, weight := range counts.Total().Ranges() {
		sampled = append(sampled, sampledAddress{r.Start, weight})
	}
	return sampled
}

// weights sums up those of the sampled addresses.
type weights struct{ total, least, most uint64 }

func weightsOf(sampled []sampledAddress) weights {
	w := weights{least: math.MaxUint64}
	for _, s := range sampled {
		w.total = sat.Add(w.total, s.weight)
		w.least = min(w.least, s.weight)
		w.most = max(w.most, s.weight)
	}
	return w
}

// samplingOf fills in what counts of sampled addresses do not say of their sampling.
// Their weights are then either nanoseconds or numbers of samples.
func samplingOf(sampling lbr.Sampling, w weights) lbr.Sampling {
	var nanoseconds uint64
	if w.least >= uint64(leastInterval) {
		sampling.Samples = cmp.Or(sampling.Samples, w.total/w.least)
		nanoseconds = w.total
	} else {
		sampling.Samples = cmp.Or(sampling.Samples, w.total)
		nanoseconds = sat.Mul(sampling.Samples, uint64(usualInterval))
	}
	if sampling.CPUTime <= 0 {
		sampling.CPUTime = sat.Duration(nanoseconds, time.Nanosecond)
	}
	return sampling
}

func scaleOf(sampled []sampledAddress, stated lbr.Sampling, unit time.Duration) scale {
	w := weightsOf(sampled)
	sampling := samplingOf(stated, w)
	total := float64(max(w.total, 1))
	weightPerSample := max(total/float64(max(sampling.Samples, 1)), float64(w.most)/mostSamples)
	executions := float64(sampling.CPUTime) / float64(unit)
	return scale{weightPerSample: weightPerSample, executionsPerSample: executions * weightPerSample / total}
}

func (s scale) samples(weight uint64) float64 { return float64(weight) / s.weightPerSample }

// executions returns one of the model's counts as a whole number.
func (s scale) executions(count float64) uint64 {
	const most = 1 << 63
	return uint64(min(math.Round(flow.Mul(count, s.executionsPerSample)), most))
}
