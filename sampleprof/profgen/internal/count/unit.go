package count

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgokit/pgokit/lbr"
)

// A unit tells which counts of a run are added up. Branch stacks count executions,
// whatever event set them off. Sampled addresses are weighed in their own event, unless
// the caller has named the events that belong together.
type unit struct {
	executions bool
	// These are of sampled addresses.
	event   string
	measure measure
}

// A measure is what the periods of an event are. Periods of different measures are
// of sizes so far apart that they are never added up, even if the caller asks.
type measure struct {
	// time is what a period of 1 stands for, or 0 if the event is no clock.
	time time.Duration
	// noPeriods says that every sample weighs 1.
	noPeriods bool
}

func (sum *summary) unit(config *Config) unit {
	if sum.chosen.hasRanges() {
		return unit{executions: true}
	}
	u := unit{measure: sum.measureOf(sum.chosen[0])}
	if len(config.Events) == 0 {
		u.event = sum.chosen[0].name.what
	}
	return u
}

func (sum *summary) measureOf(e sampledEvent) measure {
	switch {
	case sum.periodUnit > 0:
		return measure{time: sum.periodUnit}
	case !slices.ContainsFunc(sum.chosen, func(e sampledEvent) bool { return e.hasPeriods }):
		return measure{noPeriods: true}
	case isClock(e.Name):
		return measure{time: time.Nanosecond}
	}
	return measure{}
}

func isClock(event string) bool {
	return strings.Contains(event, "cpu-clock") || strings.Contains(event, "task-clock") ||
		parseEventName(event).what == "cpu"
}

// checkMeasures refuses to add the addresses of a clock to those of a counter.
func (sum *summary) checkMeasures() error {
	for _, e := range sum.chosen {
		if !sum.chosen.hasRanges() && sum.measureOf(e) != sum.measureOf(sum.chosen[0]) {
			return fmt.Errorf("%s: only one of %s and %s is a clock, so their periods do not add up; "+
				"name one of them (CountOptions.Events)", sum.name, sum.chosen[0].Name, e.Name)
		}
	}
	return nil
}

// name returns the unit as it is stored with the counts of some events.
func (u unit) name(events []string) lbr.Unit {
	var kinds []string
	for _, event := range events {
		kinds = append(kinds, parseEventName(event).what)
	}
	slices.Sort(kinds)
	what := strings.Join(slices.Compact(kinds), "+")
	switch {
	case u.executions:
		return lbr.UnitExecutions
	case u.measure.time == time.Nanosecond:
		return lbr.UnitNanoseconds
	case u.measure.time > 0:
		return lbr.Unit(fmt.Sprintf("%d nanoseconds", u.measure.time))
	case u.measure.noPeriods && what == "":
		return lbr.UnitSamples
	case u.measure.noPeriods:
		return lbr.UnitSamples + lbr.Unit(" of "+what)
	}
	return lbr.Unit(cmp.Or(what, "events"))
}
