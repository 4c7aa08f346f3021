package count

import (
	"sync"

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
	pmu                    uint32
	filter                 perf.BranchFilter
	hasBranches, hasStacks bool
}

func valueOf(e *perf.Event) eventValue {
	return eventValue{e.Name, e.PMU, e.BranchFilter, e.HasBranches, e.HasStacks}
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
