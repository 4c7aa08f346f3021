package count

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
)

// An eventSet has one pointer for each event of a recording, since a source may
// give equal events as many pointers, such as one for each CPU. It is safe for
// concurrent use.
type eventSet struct {
	// distinct says that the source is a perf.Reader, which has one pointer for each
	// event already. Two of its events may differ only in what an Event leaves out.
	distinct bool

	mu     sync.Mutex
	events map[eventValue]*perf.Event
}

type eventValue struct {
	name                   string
	filter                 perf.BranchFilter
	hasBranches, hasStacks bool
}

func valueOf(e *perf.Event) eventValue {
	return eventValue{e.Name, e.BranchFilter, e.HasBranches, e.HasStacks}
}

func newEventSet(source Source) *eventSet {
	// This also holds for a type that embeds a Reader.
	_, isReader := source.(interface{ Next() (perf.Record, error) })
	return &eventSet{distinct: isReader, events: make(map[eventValue]*perf.Event)}
}

func (s *eventSet) shared(e *perf.Event) *perf.Event {
	if s.distinct {
		return e
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	value := valueOf(e)
	if s.events[value] == nil {
		s.events[value] = e
	}
	return s.events[value]
}

// An eventCache spares one worker the set's lock while the event stays the same.
type eventCache struct {
	set              *eventSet
	last, lastShared *perf.Event
}

func (c *eventCache) shared(e *perf.Event) *perf.Event {
	if e != c.last {
		c.last = e
		c.lastShared = c.set.shared(e)
	}
	return c.lastShared
}

// An eventChoice is an event of a recording that may be the one that counts.
type eventChoice struct {
	event *perf.Event // nil if the recording has no samples
	// hasRanges says that it is counted by its branch stacks, and not by its addresses.
	hasRanges bool
	samples   uint64
}

// chooseEvent returns the event that the caller names. By default it prefers
// branch stacks that give ranges, and then more samples.
func chooseEvent(read *reading, config *Config) (eventChoice, error) {
	choices := rankEvents(read, config)
	if len(choices) == 0 {
		return eventChoice{}, nil
	}
	if config.Event == "" {
		return choices[0], nil
	}
	for _, spelling := range []func(string) string{strings.TrimSpace, withoutModifiers} {
		for _, c := range choices {
			if spelling(c.event.Name) == config.Event {
				return c, nil
			}
		}
	}
	if len(choices) == 1 && choices[0].event.Name == "" {
		return eventChoice{}, fmt.Errorf("%w: %s names no events; print it with perf script -F +event",
			ErrNoEvent, read.name)
	}
	var names []string
	for _, c := range choices {
		names = append(names, strconv.Quote(c.event.Name))
	}
	return eventChoice{}, fmt.Errorf("%w: %s has no samples of %q, only of %s",
		ErrNoEvent, read.name, config.Event, strings.Join(names, ", "))
}

// rankEvents returns the events that have samples, the best first.
func rankEvents(read *reading, config *Config) []eventChoice {
	minEntries := entriesForRange
	if config.RequireBranches {
		minEntries = 1 // The count of that one branch is then all that is asked for.
	}
	byEvent := make(map[*perf.Event]eventChoice)
	for origin, n := range read.tally.origins {
		c := byEvent[origin.event]
		c.event = origin.event
		if origin.branches >= minEntries && origin.event.GivesRanges() {
			c.hasRanges = true
		}
		if !origin.excluded {
			c.samples = sat.Add(c.samples, n)
		}
		byEvent[origin.event] = c
	}
	declared := read.info.Events
	placeOfValue := func(e *perf.Event) int {
		return slices.IndexFunc(declared, func(other *perf.Event) bool { return valueOf(other) == valueOf(e) })
	}
	return slices.SortedFunc(maps.Values(byEvent), func(a, b eventChoice) int {
		return cmp.Or(
			trueFirst(a.hasRanges, b.hasRanges),
			cmp.Compare(b.samples, a.samples),
			cmp.Compare(a.event.Name, b.event.Name),
			cmp.Compare(placeOfValue(a.event), placeOfValue(b.event)),
			// Events that are not declared differ in one of these.
			trueFirst(a.event.HasStacks, b.event.HasStacks),
			trueFirst(a.event.HasBranches, b.event.HasBranches),
			cmp.Compare(a.event.BranchFilter, b.event.BranchFilter),
			// Only a Reader has several equal events.
			cmp.Compare(slices.Index(declared, a.event), slices.Index(declared, b.event)),
		)
	})
}

// withoutModifiers turns "cycles:up" and "cpu/cycles/up" into "cycles" and
// "cpu/cycles/".
func withoutModifiers(event string) string {
	const modifiers = "ukhIGHpPSDWeb"
	bare := strings.TrimRight(event, modifiers)
	switch {
	case strings.HasSuffix(bare, "/"):
		return bare
	case strings.HasSuffix(bare, ":"):
		return strings.TrimSuffix(bare, ":")
	}
	return event
}
