package perf

import (
	"cmp"
	"strconv"
	"strings"
)

// textEvents holds the events of text, which are known only by their samples.
type textEvents struct {
	list   []*Event
	frozen int // how many of list have been handed out, and so must not change
	byName map[string]int
	last   int // the index of the last sample's event

	sawBranches bool // some sample had branch entries

	// The branch filters: as the caller states it, as the header of the text
	// declares it for each event, and that of the first event to have one.
	stated   BranchFilter
	declared map[string]BranchFilter
	first    BranchFilter
}

func (t *textEvents) freeze() { t.frozen = len(t.list) }

// lookUp returns the event of a sample, or nil if there are too many.
func (t *textEvents) lookUp(name []byte, hasBranches, hasStack bool) *Event {
	known := len(t.list) > 0 && t.list[t.last].Name == string(name)
	if !known {
		t.last, known = t.byName[string(name)]
	}
	branchesBeginLate := known && hasBranches && t.last < t.frozen && !t.list[t.last].HasBranches
	if !known || branchesBeginLate {
		if len(t.list) == maxEvents {
			return nil
		}
		t.add(string(name))
	}
	e := t.list[t.last]
	if t.last < t.frozen {
		return e
	}
	if hasStack {
		e.HasStacks = true
	}
	if hasBranches {
		t.sawBranches = true
		e.HasBranches = true
		e.BranchFilter = cmp.Or(t.declared[e.Name], t.first, t.stated)
	}
	return e
}

func (t *textEvents) add(name string) {
	if t.byName == nil {
		t.byName = make(map[string]int)
	}
	t.last = len(t.list)
	t.byName[name] = t.last
	t.list = append(t.list, &Event{Name: name})
}

// declare notes an event's branch filter, which the header of the text spells
// like "USER|ANY_CALL" or as a number.
func (t *textEvents) declare(name, branchSampleType string) {
	if len(t.declared) == maxEvents {
		return
	}
	var filter BranchFilter
	if bits, err := strconv.ParseUint(branchSampleType, 10, 64); err == nil {
		filter = BranchFilter(bits)
	}
	for option := range strings.SplitSeq(branchSampleType, "|") {
		filter |= branchOption(option)
	}
	if t.declared == nil {
		t.declared = make(map[string]BranchFilter)
	}
	t.declared[strings.Clone(name)] = filter
	t.first = cmp.Or(t.first, filter)
}
