package count

import (
	"strings"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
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

// cpuTime returns the time that some samples of an event stand for, given the sum
// of their periods. Only a clock measures it. For other events it is an estimate,
// which is proportional to the length of the recording.
func (sum *summary) cpuTime(event *perf.Event, samples, periods uint64) time.Duration {
	name := event.Name
	switch {
	case sum.periodUnit > 0:
		return sat.Duration(periods, sum.periodUnit)
	case periods < sat.Mul(samples, minPeriod):
	case isClock(name):
		return sat.Duration(periods, time.Nanosecond)
	case strings.Contains(name, "cycles"):
		return sat.Duration(periods/usualCyclesPerNanosecond, time.Nanosecond)
	}
	return sat.Duration(samples, usualInterval)
}

// UsualSampling returns the sampling that would give some counts of branch stacks,
// with perf's default rate and the 32 entries that most processors record.
func UsualSampling(counts *lbr.Counts) lbr.Sampling {
	const rangesPerSample = 31
	ranges := sat.Sum(counts.Total().Ranges())
	samples := sat.Add(ranges, rangesPerSample-1) / rangesPerSample
	return lbr.Sampling{Samples: samples, CPUTime: sat.Duration(samples, usualInterval)}
}
