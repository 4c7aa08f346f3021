package count

import (
	"math"
	"strings"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

const (
	// usualInterval is the CPU time between two samples at perf's default rate.
	usualInterval = 250 * time.Microsecond
	// usualCyclesPerNanosecond is a processor's clock rate in GHz.
	usualCyclesPerNanosecond = 3
	// minPeriod is less than the period of any real clock or counter of cycles. A
	// smaller one is the 1 that stands in where a recording gives no periods.
	minPeriod = 1000
)

// cpuTime returns the time that some samples of the chosen event stand for, given the sum
// of their periods. Only a clock measures it. For other events it is an estimate,
// which is proportional to the length of the recording.
func (sum *summary) cpuTime(samples, periods uint64) time.Duration {
	name := sum.chosen.event.Name
	switch {
	case sum.periodUnit > 0:
		return times(periods, sum.periodUnit)
	case periods < sat.Mul(samples, minPeriod):
	case withoutModifiers(name) == "cpu" || strings.Contains(name, "cpu-clock") || strings.Contains(name, "task-clock"):
		return times(periods, time.Nanosecond)
	case strings.Contains(name, "cycles"):
		return times(periods/usualCyclesPerNanosecond, time.Nanosecond)
	}
	return times(samples, usualInterval)
}

// times returns n*d, or the longest Duration if that overflows.
func times(n uint64, d time.Duration) time.Duration {
	return time.Duration(min(sat.Mul(n, uint64(d)), math.MaxInt64))
}

// UsualSampling returns the sampling that would give some counts of branch stacks,
// with perf's default rate and the 32 entries that most processors record.
func UsualSampling(counts *lbr.Counts) lbr.Sampling {
	const rangesPerSample = 31
	var ranges uint64
	for _, n := range counts.Total().Ranges() {
		ranges = sat.Add(ranges, n)
	}
	samples := sat.Add(ranges, rangesPerSample-1) / rangesPerSample
	return lbr.Sampling{Samples: samples, CPUTime: times(samples, usualInterval)}
}
