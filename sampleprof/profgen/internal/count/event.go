package count

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
)

// A sampledEvent is an event that has samples in a recording.
type sampledEvent struct {
	*perf.Event
	name eventName
	eventFacts
	samples uint64
}

// eventFacts decide the unit of an event's counts. A few samples may not show them.
type eventFacts struct {
	// hasRanges says that it can be counted by its branch stacks.
	hasRanges bool
	// hasPeriods says that not all of its samples weigh 1.
	hasPeriods bool
}

// complements reports whether two events are parts of one: they count the same
// thing, and never at the same moment. A machine with several kinds of core has such
// a part for each kind.
func (e sampledEvent) complements(other sampledEvent) bool {
	return e.name.what == other.name.what && (e.onOtherCores(other) || !e.name.sharesPrivilege(other.name))
}

func (e sampledEvent) onOtherCores(other sampledEvent) bool {
	if e.PMU != 0 && other.PMU != 0 {
		return e.PMU != other.PMU
	}
	return e.name.pmu != "" && other.name.pmu != "" && e.name.pmu != other.name.pmu
}

// An eventChoice is the events of a recording that count together. It is empty if
// the recording has no samples.
type eventChoice []sampledEvent

// hasRanges reports whether the events are counted by their branch stacks, and not by their addresses.
func (c eventChoice) hasRanges() bool {
	return slices.ContainsFunc(c, func(e sampledEvent) bool { return e.hasRanges })
}

func (c eventChoice) samples() uint64 {
	var sum uint64
	for _, e := range c {
		sum = sat.Add(sum, e.samples)
	}
	return sum
}

func (c eventChoice) has(event *perf.Event) bool {
	return slices.ContainsFunc(c, func(e sampledEvent) bool { return e.Event == event })
}

// counts reports whether the samples of an event are counted. One that was chosen
// is not if it lacks the branch stacks that others have.
func (c eventChoice) counts(event *perf.Event) bool {
	return c.has(event) && (event.GivesRanges() || !c.hasRanges())
}

// statesFilter reports whether the recording says how all the counted branch stacks were filtered.
func (c eventChoice) statesFilter() bool {
	return !slices.ContainsFunc(c, func(e sampledEvent) bool { return e.hasRanges && e.BranchFilter == 0 })
}

// chooseEvents returns the events that the caller names, or else the best one.
func chooseEvents(read *reading, config *Config) (eventChoice, error) {
	if read.chosen != nil {
		return read.chosen, nil
	}
	events := rankEvents(read, config)
	if len(config.Events) == 0 || len(events) == 0 {
		return bestEvent(events), nil
	}
	var chosen eventChoice
	for _, wanted := range config.Events {
		for _, e := range bestEvent(eventsCalled(wanted, events)) {
			if !chosen.has(e.Event) {
				chosen = append(chosen, e)
			}
		}
	}
	if len(chosen) > 0 {
		return chosen, nil
	}
	if len(events) == 1 && events[0].Name == "" {
		return nil, fmt.Errorf("%w: %s names no events; print it with perf script -F +event", ErrNoEvent, read.name)
	}
	var names []string
	for _, e := range events {
		names = append(names, e.Name)
	}
	return nil, fmt.Errorf("%w: %s has no samples of %s, only of %s",
		ErrNoEvent, read.name, quoteAll(config.Events, " or "), quoteAll(names, ", "))
}

func quoteAll(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, separator)
}

// eventsCalled returns the events that have just the wanted name, or else those
// that it is a shorter name of.
func eventsCalled(wanted string, events []sampledEvent) []sampledEvent {
	var exact, fitting []sampledEvent
	parsed := parseEventName(wanted)
	for _, e := range events {
		switch {
		case strings.TrimSpace(e.Name) == wanted:
			exact = append(exact, e)
		case e.name.fits(parsed):
			fitting = append(fitting, e)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return fitting
}

// partsTogether returns the events that some are parts of.
func partsTogether(ranked []sampledEvent) []eventChoice {
	var choices []eventChoice
	for _, e := range ranked {
		lacksPart := func(c eventChoice) bool {
			return !slices.ContainsFunc(c, func(part sampledEvent) bool { return !e.complements(part) })
		}
		if i := slices.IndexFunc(choices, lacksPart); i >= 0 {
			choices[i] = append(choices[i], e)
		} else {
			choices = append(choices, eventChoice{e})
		}
	}
	return choices
}

// bestEvent returns the parts of the best event. It prefers branch stacks that give
// ranges, and then more samples.
func bestEvent(ranked []sampledEvent) eventChoice {
	choices := partsTogether(ranked)
	if len(choices) == 0 {
		return nil
	}
	return slices.MinFunc(choices, func(a, b eventChoice) int {
		return cmp.Or(trueFirst(a.hasRanges(), b.hasRanges()), cmp.Compare(b.samples(), a.samples()))
	})
}

// rankEvents returns the events that have samples, the best first. Of equally good
// ones that is the first in the recording, which leads its group.
func rankEvents(read *reading, config *Config) []sampledEvent {
	minEntries := entriesForRange
	if config.RequireBranches {
		minEntries = 1 // The count of that one branch is then all that is asked for.
	}
	byEvent := make(map[*perf.Event]sampledEvent)
	for origin, n := range read.tally.origins {
		e, known := byEvent[origin.event]
		if !known {
			e = sampledEvent{Event: origin.event, name: parseEventName(origin.event.Name)}
			e.eventFacts = read.known[valueOf(origin.event)]
		}
		if origin.branches >= minEntries && origin.event.GivesRanges() {
			e.hasRanges = true
		}
		e.hasPeriods = e.hasPeriods || origin.hasPeriod
		if !origin.excluded {
			e.samples = sat.Add(e.samples, n)
		}
		byEvent[origin.event] = e
		if read.known != nil {
			read.known[valueOf(origin.event)] = e.eventFacts
		}
	}
	declared := read.info.Events
	placeOfValue := func(e *perf.Event) int {
		return slices.IndexFunc(declared, func(other *perf.Event) bool { return valueOf(other) == valueOf(e) })
	}
	return slices.SortedFunc(maps.Values(byEvent), func(a, b sampledEvent) int {
		return cmp.Or(
			trueFirst(a.hasRanges, b.hasRanges),
			cmp.Compare(b.samples, a.samples),
			cmp.Compare(placeOfValue(a.Event), placeOfValue(b.Event)),
			// Events that are not declared differ in one of these.
			cmp.Compare(a.Name, b.Name),
			trueFirst(a.HasStacks, b.HasStacks),
			trueFirst(a.HasBranches, b.HasBranches),
			cmp.Compare(a.BranchFilter, b.BranchFilter),
			cmp.Compare(a.PMU, b.PMU),
			// Only a Reader has several equal events.
			cmp.Compare(slices.Index(declared, a.Event), slices.Index(declared, b.Event)),
		)
	})
}
