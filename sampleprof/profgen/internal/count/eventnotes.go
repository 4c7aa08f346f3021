package count

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr/perf"
)

// notesOnEvents returns what the user should know about the choice of a recording's events.
func notesOnEvents(read *reading, chosen eventChoice, config *Config) []string {
	var notes []string
	for _, e := range chosen {
		if !chosen.hasRanges() && e.name.what != chosen[0].name.what {
			notes = append(notes, fmt.Sprintf(
				"the periods of %s and %s were added up, which is right only if they have one unit",
				chosen[0].Name, e.Name))
		}
	}
	if !chosen.hasRanges() { // Branch stacks need no IP.
		notes = append(notes, notesOnIPs(read.name, chosen)...)
	}
	if len(config.Events) > 0 || len(chosen) == 0 || read.chosen != nil {
		return notes
	}
	// Each kind of core has its own codes, so one event can have two names.
	for _, e := range rankEvents(read, config) {
		isOnCountedCores := slices.ContainsFunc(chosen, func(c sampledEvent) bool { return !e.onOtherCores(c) })
		if !isOnCountedCores {
			return append(notes, fmt.Sprintf(
				"%s was counted and %s was not; if they are one event on two kinds of core, "+
					"name both (CountOptions.Events)", chosen[0].Name, e.Name))
		}
	}
	return notes
}

// notesOnIPs returns the reasons why text may not show where its samples were taken.
func notesOnIPs(recording string, chosen eventChoice) []string {
	var doubts perf.IPDoubts
	for _, e := range chosen {
		doubts |= e.IPDoubts
	}
	var notes []string
	if doubts&perf.DoubtSkid != 0 {
		notes = append(notes, recording+" has call stacks in place of a precise event's addresses, "+
			"so its samples count a few instructions late; give perf.data instead")
	}
	if doubts&perf.DoubtKernel != 0 {
		notes = append(notes, recording+" does not show which samples were taken in the kernel, "+
			"so they count for the code that entered it; give perf.data, or print it with perf script -F +misc")
	}
	return notes
}

// knownEvents are the names of the events that some recordings declare or have samples of.
type knownEvents map[string]bool

func (k knownEvents) add(read *reading) {
	for _, e := range read.info.Events {
		k[e.Name] = true
	}
	for origin := range read.tally.origins {
		k[origin.event.Name] = true
	}
}

// check returns an error for the first of the wanted names that is none of them.
func (k knownEvents) check(wanted []string) error {
	names := slices.Sorted(maps.Keys(k))
	for _, want := range wanted {
		isCalledSo := func(name string) bool {
			return strings.TrimSpace(name) == want || parseEventName(name).fits(parseEventName(want))
		}
		if len(names) > 0 && !slices.ContainsFunc(names, isCalledSo) {
			return fmt.Errorf("%w: no recording has %q, only %s", ErrNoEvent, want, quoteAll(names, ", "))
		}
	}
	return nil
}
