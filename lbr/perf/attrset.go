package perf

// An attrSet holds the events of a recording, and finds that of a record.
type attrSet struct {
	list []*attr
	byID map[uint64]*attr
}

func (s *attrSet) add(a *attr, ids []byte) {
	if s.byID == nil {
		s.byID = make(map[uint64]*attr)
	}
	s.list = append(s.list, a)
	for ; len(ids) >= 8; ids = ids[8:] {
		s.byID[a.order.u64(ids)] = a
	}
}

// ofSample returns the event of a sample, or nil if none has its id. All events
// keep their id in the same place, so the first one tells where.
func (s *attrSet) ofSample(body []byte) *attr {
	first := s.list[0]
	switch {
	case len(s.list) == 1:
		return first
	case first.has(sampleIdentifier):
		return s.withID(body, 0)
	case first.has(sampleID):
		return s.withID(body, sizeOf(first.fields&(sampleIP|sampleTID|sampleTime|sampleAddr)))
	}
	return first
}

// ofSideBand returns the event whose trailer ends a side-band record.
func (s *attrSet) ofSideBand(body []byte) *attr {
	first := s.list[0]
	var a *attr
	switch {
	case first.trailer&sampleIdentifier != 0:
		a = s.withID(body, len(body)-8)
	case first.trailer&sampleID != 0:
		a = s.withID(body, len(body)-sizeOf(first.trailer&(sampleID|sampleStreamID|sampleCPU)))
	}
	if a == nil {
		return first
	}
	return a
}

// withID returns the event whose id is at an offset in body. Records that perf
// makes up have the id 0 and the layout of the first event.
func (s *attrSet) withID(body []byte, offset int) *attr {
	first := s.list[0]
	if offset < 0 || offset+8 > len(body) {
		return first
	}
	id := first.order.u64(body[offset:])
	if a := s.byID[id]; a != nil || id != 0 {
		return a
	}
	return first
}
