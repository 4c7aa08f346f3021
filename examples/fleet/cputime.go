package main

import (
	"slices"
	"strings"
	"time"

	"github.com/pgokit/pgokit/lbr"
)

const (
	// unknownCPUTime stands in for that of an input that states none.
	unknownCPUTime = time.Second
	// guessedInterval is what profgen takes a sample to stand for if nothing tells it.
	guessedInterval = 250 * time.Microsecond
)

// isTimeGuessed reports whether the CPU time of some counts is known neither from a
// clock nor from cycles. Counts do not say so, but their unit and events do.
func isTimeGuessed(origin lbr.Origin, sampling lbr.Sampling) bool {
	unit := string(origin.Unit)
	switch {
	case sampling.CPUTime == 0, strings.HasPrefix(unit, string(lbr.UnitSamples)):
		return true
	case strings.HasSuffix(unit, string(lbr.UnitNanoseconds)): // as in "1000 nanoseconds", too
		return false
	case len(origin.Events) == 0, slices.ContainsFunc(origin.Events, tellsNoTime):
		return true
	}
	// The unit of branch stacks is the same with periods and without. Cycles give just the
	// guess only without them, but a clock does so at perf's default rate as well.
	isJustTheGuess := sampling.CPUTime == time.Duration(sampling.Samples)*guessedInterval
	return isJustTheGuess && !slices.ContainsFunc(origin.Events, isClock)
}

func isClock(event string) bool {
	return strings.Contains(event, "cpu-clock") || strings.Contains(event, "task-clock")
}

func tellsNoTime(event string) bool { return !isClock(event) && !strings.Contains(event, "cycles") }
