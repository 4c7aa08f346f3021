package perf

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// An attr is an event of perf.data with the layout of its records.
type attr struct {
	abi.Attr
	event  *Event
	index  int  // in its attrSet
	frozen bool // event has been handed out, and so must not change
}

func newAttr(layout abi.Attr) *attr {
	return &attr{Attr: layout, event: &Event{
		Name:         layout.GenericName(),
		PMU:          layout.PMU(),
		BranchFilter: BranchFilter(layout.BranchSampleType),
		HasBranches:  layout.SampleType.Has(abi.SampleBranchStack),
		HasStacks:    layout.SampleType.Has(abi.SampleCallchain),
	}}
}

// rename takes a better name for the event, unless others may be reading it.
func (a *attr) rename(name string) {
	if name != "" && !a.frozen {
		a.event.Name = name
	}
}

// An attrSet holds the events of a recording, and finds that of a record. All
// events keep their id in the same place, so the first one tells where.
type attrSet struct {
	list []*attr
	byID map[uint64]*attr
}

// add adds an event, given the words that are its ids.
func (s *attrSet) add(a *attr, ids []byte) {
	if s.byID == nil {
		s.byID = make(map[uint64]*attr)
	}
	a.index = len(s.list)
	s.list = append(s.list, a)
	for ; len(ids) >= abi.WordSize; ids = ids[abi.WordSize:] {
		s.byID[a.Order.Uint64(ids)] = a
	}
}

// ofSample returns the event of a sample, or nil if none has its id.
func (s *attrSet) ofSample(body []byte) *attr {
	first := s.list[0]
	if len(s.list) == 1 {
		return first
	}
	if offset, ok := first.SampleIDOffset(); ok {
		return s.withID(body, offset)
	}
	return first
}

// ofSideBand returns the event whose trailer ends a side-band record.
func (s *attrSet) ofSideBand(body []byte) *attr {
	first := s.list[0]
	if offset, ok := first.TrailerIDOffset(len(body)); ok {
		return cmp.Or(s.withID(body, offset), first)
	}
	return first
}

// withID returns the event whose id is at an offset in body, or nil. Records
// that perf makes up have the id 0 and the layout of the first event.
func (s *attrSet) withID(body []byte, offset int) *attr {
	first := s.list[0]
	if offset < 0 || offset+abi.WordSize > len(body) {
		return first
	}
	id := first.Order.Uint64(body[offset:])
	if a := s.byID[id]; a != nil || id != 0 {
		return a
	}
	return first
}

// allNameThreads reports whether all samples and side-band records have a thread id.
func (s *attrSet) allNameThreads() bool {
	return !slices.ContainsFunc(s.list, func(a *attr) bool { return !a.Trailer().Has(abi.SampleTID) })
}

// withConfig returns the event with that config, or nil unless there is exactly one.
func (s *attrSet) withConfig(config uint64) *attr {
	matches := func(a *attr) bool { return a.Config == config }
	i := slices.IndexFunc(s.list, matches)
	if i < 0 || slices.ContainsFunc(s.list[i+1:], matches) {
		return nil
	}
	return s.list[i]
}
