package lbr

import (
	"time"

	"github.com/pgokit/pgokit/internal/sat"
)

// A Sampling says how many samples and how much CPU time some [Counts] stand for. With it,
// a profile can be given a unit that does not depend on the event or the rate of sampling.
// It is a plain, comparable value, and the zero value means unknown.
type Sampling struct {
	_ struct{}
	// Samples is the number of samples that were counted.
	Samples uint64
	// CPUTime is the time that those samples stand for, measured or estimated.
	CPUTime time.Duration
}

// Sampling returns how much recording lies behind the counts. It is unknown
// unless it has been set, as package profgen does for all that it counts.
func (c *Counts) Sampling() Sampling { return c.sampling }

// SetSampling says how much recording lies behind the counts.
func (c *Counts) SetSampling(s Sampling) { c.sampling = s }

// mergeSampling adds other's Sampling to c's. If that of either's counts is
// unknown, so is the sum.
func (c *Counts) mergeSampling(other *Counts) {
	isUnknown := func(counts *Counts) bool { return counts.Len() > 0 && counts.sampling == Sampling{} }
	if isUnknown(c) || isUnknown(other) {
		c.sampling = Sampling{}
		return
	}
	nanoseconds := sat.Add(uint64(max(c.sampling.CPUTime, 0)), uint64(max(other.sampling.CPUTime, 0)))
	c.sampling.CPUTime = sat.Duration(nanoseconds, time.Nanosecond)
	c.sampling.Samples = sat.Add(c.sampling.Samples, other.sampling.Samples)
}
