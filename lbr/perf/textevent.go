package perf

import (
	"cmp"
	"fmt"
	"strings"
)

// textEvents holds the events of text, which are known only by their samples.
type textEvents struct {
	list   []*Event
	frozen int // how many of list have been handed out
	byName map[string]int
	last   int // the index of the last sample's event

	branches bool // some sample had branch entries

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
	if !known || hasBranches && t.last < t.frozen && !t.list[t.last].HasBranches {
		if len(t.list) == maxEvents {
			return nil
		}
		t.add(string(name))
	}
	e := t.list[t.last]
	if t.last >= t.frozen {
		e.HasStacks = e.HasStacks || hasStack
		if hasBranches {
			e.HasBranches, t.branches = true, true
			e.BranchFilter = cmp.Or(t.declared[e.Name], t.first, t.stated)
		}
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

// readHeaderLine takes what it needs from a line of perf script --header:
//
//	# arch : x86_64
//	# event : name = cycles:u, , size = 128, branch_sample_type = USER|ANY_CALL
func (t *textEvents) readHeaderLine(line string, info *Info) {
	if arch, ok := strings.CutPrefix(line, "# arch : "); ok {
		info.Arch = arch
	}
	line, isEvent := strings.CutPrefix(line, "# event : name = ")
	_, options, hasFilter := strings.Cut(line, " branch_sample_type = ")
	if !isEvent || !hasFilter || len(t.declared) == maxEvents {
		return
	}
	name, _, _ := strings.Cut(line, ", ")
	options, _, _ = strings.Cut(options, ",")
	var filter BranchFilter
	for option := range strings.SplitSeq(options, "|") {
		filter |= branchOption(option)
	}
	if bits, ok := parseDecimal([]byte(options)); ok { // as old versions print it
		filter = BranchFilter(bits)
	}
	if t.declared == nil {
		t.declared = make(map[string]BranchFilter)
	}
	t.declared[strings.Clone(name)], t.first = filter, cmp.Or(t.first, filter)
}

func quoteStray(line int64, text []byte) string {
	return fmt.Sprintf("; line %d is %.60q", line, trimEnd(text))
}
