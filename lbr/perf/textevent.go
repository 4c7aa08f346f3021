package perf

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
)

// textEvents holds the events of text, which are known only by their samples.
type textEvents struct {
	list   []*Event
	frozen int // how many of list have been handed out, and so must not change
	byName map[string]int
	last   int // the index of the last sample's event

	sawBranches bool // some sample had branch entries

	stated   BranchFilter // by the caller
	declared map[string]declaration
	// For samples that name no declared event: the first filter of any that has
	// one, and the doubts of all.
	first     BranchFilter
	anyDoubts IPDoubts
}

// A declaration is what the header of the text says of an event.
type declaration struct {
	filter BranchFilter
	doubts IPDoubts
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
		e.BranchFilter = cmp.Or(t.declared[e.Name].filter, t.first, t.stated)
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

// noteDoubts gives the event of the last sample, which has a call stack, the
// doubts that the header raises and that the sample's other columns leave.
func (t *textEvents) noteDoubts(mode script.Mode, registers script.Registers) {
	if t.last < t.frozen || t.anyDoubts == 0 {
		return
	}
	e := t.list[t.last]
	doubts := t.anyDoubts
	if declared, ok := t.declared[e.Name]; ok {
		doubts = declared.doubts
	}
	if registers.IP != 0 {
		doubts &^= DoubtSkid
	}
	// A lone set of registers may be those of user mode.
	if mode != script.UnknownMode || registers.IP != 0 && registers.Sets > 1 {
		doubts &^= DoubtKernel
	}
	e.IPDoubts |= doubts
}

// declare notes what a line of the header says of an event.
func (t *textEvents) declare(e script.DeclaredEvent, line int64) error {
	filter, unknown := parseBranchSampleType(e.BranchSampleType)
	if unknown != "" && filter&BranchAny == 0 {
		return fault.OnLine(line, ErrUnsupported,
			"the event %s has the unknown branch filter %s; record with perf record -j any", e.Name, unknown)
	}
	if len(t.declared) == maxEvents {
		return nil
	}
	d := declaration{filter: filter}
	if e.Precise {
		d.doubts |= DoubtSkid
	}
	if e.HidesKernel {
		d.doubts |= DoubtKernel
	}
	if t.declared == nil {
		t.declared = make(map[string]declaration)
	}
	t.declared[strings.Clone(e.Name)] = d
	t.first = cmp.Or(t.first, filter)
	t.anyDoubts |= d.doubts
	return nil
}

// parseBranchSampleType parses a filter that is spelled like "USER|ANY_CALL" or as
// a number. It also returns a part that is not known, if there is one.
func parseBranchSampleType(text string) (filter BranchFilter, unknown string) {
	if bits, err := strconv.ParseUint(text, 10, 64); err == nil {
		filter = BranchFilter(bits)
		return filter, (filter &^ knownBranchOptions).String()
	}
	for name := range strings.SplitSeq(text, "|") {
		option := branchOption(name)
		if option == 0 {
			unknown = name
		}
		filter |= option
	}
	return filter, unknown
}
