package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// A groupSplitter makes a sample for each counter that a sample holds, as perf
// script does. With perf record -e '{cycles,instructions}:S' only the leader is
// sampled, and each of its samples has the values of both counters. The advance of
// a counter since the sample before is the period of its event.
//
// So it must see all samples, and in time order.
type groupSplitter struct {
	attrs  *attrSet
	needed bool // some event's samples hold counters

	// values has the last value of each counter. Inherited counters count for
	// each thread, and all others are under the thread 0.
	values map[TID]map[counter]uint64
	// members has the attr for a member's samples, by the sampled attr and its own.
	members map[[2]*attr]*attr
	// events are those of members that hold other stacks than they were declared with.
	events []*Event
	spare  []item
}

// A counter is known by its id or else, where counters have none, by that of the
// sample and its place in the group.
type counter struct {
	id    uint64
	place int
}

// split replaces each sample in b that holds counters with their samples.
func (g *groupSplitter) split(b *Batch) {
	items := g.spare[:0]
	for _, it := range b.items {
		if exit, ok := it.side.(*Exit); ok && exit.TID != 0 {
			delete(g.values, exit.TID)
		}
		if it.side == nil && !it.isStack && it.attr.SampleType.Has(abi.SampleRead) {
			items = g.appendSamples(items, it)
		} else {
			items = append(items, it)
		}
	}
	clear(b.items)
	b.items, g.spare = items, b.items
}

// appendSamples appends the samples of the counters in a sample, in the group's
// order. A member that has not advanced has none. The sampled event always has one.
func (g *groupSplitter) appendSamples(items []item, sample item) []item {
	var raw abi.Sample
	sampled := sample.attr
	if ok := sampled.ParseSample(sample.data, &raw); !ok {
		return append(items, sample) // decoding reports it
	}
	values := g.valuesOf(sampled, TID(raw.TID))
	appended := false
	for place := range raw.Counters.Len() {
		owner, c := g.identify(&sample, &raw.Counters, place)
		if owner == nil {
			continue
		}
		value := raw.Counters.Value(place)
		it := sample
		it.period = value - min(values[c], value)
		values[c] = value
		switch {
		case owner == sampled && !appended:
			appended = true
			items = append(items, it)
		case owner != sampled && it.period > 0:
			it.attr = g.memberAttr(sampled, owner)
			it.chunk.Retain()
			items = append(items, it)
		}
	}
	if !appended {
		items = append(items, sample)
	}
	return items
}

// valuesOf returns the last values that apply to a thread's samples of an event.
func (g *groupSplitter) valuesOf(a *attr, tid TID) map[counter]uint64 {
	if a.Flags&abi.AttrInherit == 0 {
		tid = 0
	}
	if g.values == nil {
		g.values = make(map[TID]map[counter]uint64)
	}
	if g.values[tid] == nil {
		g.values[tid] = make(map[counter]uint64)
	}
	return g.values[tid]
}

// identify returns the event of one of a sample's counters, or nil if it is not known.
func (g *groupSplitter) identify(sample *item, counters *abi.Counters, place int) (*attr, counter) {
	if id, ok := counters.ID(place); ok {
		return g.attrs.byID[id], counter{id: id}
	}
	// Members are declared right after their leader.
	sampled := sample.attr
	offset, hasID := sampled.SampleIDOffset()
	if !hasID || sampled.index+place >= len(g.attrs.list) {
		return nil, counter{}
	}
	id := sampled.Order.Uint64(sample.data[offset:])
	if g.attrs.byID[id] != sampled {
		return nil, counter{}
	}
	return g.attrs.list[sampled.index+place], counter{id: id, place: place}
}

// memberAttr returns an attr with the layout of the sampled event, and the
// member's event.
func (g *groupSplitter) memberAttr(sampled, member *attr) *attr {
	pair := [2]*attr{sampled, member}
	if a := g.members[pair]; a != nil {
		return a
	}
	member.frozen = true
	a := &attr{Attr: sampled.Attr, event: member.event, frozen: true}
	sameStacks := member.event.HasStacks == sampled.event.HasStacks &&
		member.event.HasBranches == sampled.event.HasBranches &&
		member.event.BranchFilter == sampled.event.BranchFilter
	if !sameStacks {
		a.event = new(*sampled.event)
		a.event.Name = member.event.Name
		g.events = append(g.events, a.event)
	}
	if g.members == nil {
		g.members = make(map[[2]*attr]*attr)
	}
	g.members[pair] = a
	return a
}
