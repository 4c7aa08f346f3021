package perf

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// maxEvents limits the events of a recording, of which real ones have a few.
const maxEvents = 1 << 14

// A dataReader reads perf.data, in file or pipe mode.
type dataReader struct {
	opts *ReadOptions
	info *Info
	pool *chunkPool

	order   byteOrder
	attrs   attrSet
	ids     buildIDs
	streams []*stream    // those that have not ended
	atEnd   func() error // reads what follows the records, if anything does
	err     error        // what ended reading, for after the queue has drained

	queue    timeQueue
	timed    bool   // some event has times in its side-band records
	threaded bool   // there are several files, whose rounds are unrelated
	unpaid   int    // the bytes of records since the last one that was queued
	lost     uint64 // the sum of the Lost records that the kernel wrote
}

func (r *Reader) newDataReader() *dataReader {
	d := &dataReader{opts: &r.opts, info: &r.info, pool: &r.pool}
	d.queue.limit = r.opts.MaxReorderSize
	r.format = d
	return d
}

func (d *dataReader) events() []*Event {
	events := make([]*Event, len(d.attrs.list))
	for i, a := range d.attrs.list {
		events[i], a.frozen = &a.event, true
	}
	return events
}

func (d *dataReader) fill(b *Batch) error {
	const maxReads = 16
	for i := 0; i < maxReads && d.err == nil && d.queue.head == len(d.queue.ready); i++ {
		if d.err = d.advance(); d.err != nil {
			d.queue.releaseAll()
		}
	}
	d.queue.pop(b)
	d.info.LateRecords = d.queue.late
	for i := range b.items {
		if m, ok := b.items[i].side.(*Mmap); ok {
			d.ids.complete(m)
		}
	}
	if b.Len() == 0 {
		return d.err
	}
	return nil
}

// advance queues about a chunk of the stream that is furthest behind.
func (d *dataReader) advance() error {
	if len(d.streams) == 0 {
		if d.atEnd != nil {
			return cmp.Or(d.atEnd(), io.EOF)
		}
		return io.EOF
	}
	s := slices.MinFunc(d.streams, func(a, b *stream) int { return cmp.Compare(a.time, b.time) })
	more, err := s.advance()
	s.time = d.queue.last
	if !more {
		d.streams = slices.DeleteFunc(d.streams, func(other *stream) bool { return other == s })
	}
	return err
}

// handle takes in a record that has just been consumed from in.
func (d *dataReader) handle(rec *rawRecord, in *input) error {
	d.unpaid = min(d.unpaid+recordHeaderSize+len(rec.body), chunkSize)
	switch {
	case rec.kind == 0 || rec.kind > lastKernelRecord && rec.kind < recordAttr || rec.kind > lastPerfRecord:
		d.info.UnknownRecords++
	case rec.kind >= recordAttr:
		return d.handleSynthetic(rec, in)
	case len(d.attrs.list) == 0:
		return errorAt(rec.offset, ErrMalformed, "a record of type %d comes before any event is declared", rec.kind)
	case rec.kind == recordSample:
		d.handleSample(rec, in.chunk)
	case !rec.guest():
		return d.handleSideBand(rec)
	}
	return nil
}

func (d *dataReader) handleSample(rec *rawRecord, c *chunk) {
	a := d.attrs.ofSample(rec.body)
	switch {
	case a == nil:
		d.info.UnknownRecords++
	case rec.guest():
		d.info.GuestSamples++
	default:
		if !a.frozen { // no store, as other cores are reading a
			a.frozen = true
		}
		pid, time, timed := a.peekSample(rec.body)
		d.push(item{attr: a, data: rec.body, chunk: c.retain(), time: time, pos: rec.offset, pid: pid}, timed)
	}
}

// push queues a record. One with no time stays behind the record before it.
func (d *dataReader) push(it item, timed bool) {
	if !timed || !d.timed || it.time == math.MaxUint64 {
		it.time = d.queue.last
	}
	it.cost, d.unpaid = int32(d.unpaid+itemCost), 0
	d.queue.push(it)
	if !d.timed {
		d.queue.releaseAll()
	}
}

func (d *dataReader) pushSideBand(r Record, time Time, timed bool) {
	d.push(item{side: r, time: time, pid: mmap.AnyPID}, timed)
}

// handleSynthetic takes in a record of perf's own, which has no time.
func (d *dataReader) handleSynthetic(rec *rawRecord, in *input) error {
	c := cursor{data: rec.body, order: d.order}
	var payload uint64 // bytes that follow the record, outside its size
	var err error
	switch rec.kind {
	case recordAttr:
		return d.handleAttr(rec)
	case recordEventType:
		d.nameByConfig(c.u64(), cString(c.data))
	case recordEventUpdate:
		if kind, a := c.u64(), d.attrs.byID[c.u64()]; kind == eventUpdateName && a != nil {
			a.rename(cString(c.data))
		}
	case recordFeature:
		feature := c.u64()
		err = d.parseFeature(feature, c.data, rec.offset)
	case recordBuildID:
		err = d.addBuildID(rec)
	case recordFinishedRound:
		if !d.threaded {
			d.queue.endRound()
		}
	case recordTracingData:
		payload = (uint64(c.u32()) + 7) &^ 7
	case recordAuxtraceInfo:
		d.info.Trace = traceKind(c.u32())
	case recordAuxtrace:
		payload, d.info.Trace = c.u64(), cmp.Or(d.info.Trace, OtherTrace)
	default:
		// Only versions of perf that mark rounds write the remaining types, so
		// a first round is worth waiting for, however long it is.
		d.queue.expectDisorder = true
	}
	if c.short {
		return rec.tooShort()
	}
	if !in.skip(payload) {
		d.info.Truncated = true
	}
	return err
}

func traceKind(auxtraceType uint32) Trace {
	if kinds := [...]Trace{1: IntelPT, IntelBTS, ArmETM, ArmSPE}; auxtraceType < uint32(len(kinds)) {
		return cmp.Or(kinds[auxtraceType], OtherTrace)
	}
	return OtherTrace
}

// handleAttr takes in an event of pipe mode: an attribute, then its ids.
func (d *dataReader) handleAttr(rec *rawRecord) error {
	if len(rec.body) < minAttrSize {
		return rec.tooShort()
	}
	size := cmp.Or(d.order.u32(rec.body[4:]), minAttrSize)
	if size < minAttrSize || size > uint32(len(rec.body)) {
		return errorAt(rec.offset, ErrMalformed, "an event's attribute claims %d bytes of a record of %d", size, len(rec.body))
	}
	return d.addAttr(rec.body[:size], rec.body[size:], rec.offset)
}

func (d *dataReader) addAttr(data, ids []byte, offset int64) error {
	if len(d.attrs.list) == maxEvents {
		return errorAt(offset, ErrLimit, "more than %d events", maxEvents)
	}
	a := parseAttr(data, d.order)
	if a.event.HasBranches && a.branchType&^(branchHardwareIndex|branchCounters) == 0 {
		a.event.BranchFilter |= d.opts.BranchFilter // perf inject does not state one
	}
	d.timed = d.timed || a.trailer&sampleTime != 0
	d.attrs.add(a, ids)
	return nil
}

// nameByConfig names events as pipe mode did before perf 3.11. The config alone
// tells them apart, so a name is taken only if one event has it.
func (d *dataReader) nameByConfig(config uint64, name string) {
	match := func(a *attr) bool { return a.config == config }
	if i := slices.IndexFunc(d.attrs.list, match); i >= 0 && !slices.ContainsFunc(d.attrs.list[i+1:], match) {
		d.attrs.list[i].rename(name)
	}
}
