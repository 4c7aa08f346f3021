package perf

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/mmap"
)

// maxEvents limits the events of a recording, of which real ones have a few.
const maxEvents = 1 << 14

// A dataReader reads perf.data, in file or pipe mode. Its streams hand it their
// records, which it passes through a timeQueue to a Batch.
type dataReader struct {
	opts   *ReadOptions
	info   *Info
	pool   *chunk.Pool
	joiner *joiner

	order    byteorder.Order
	attrs    attrSet
	sideBand sideBandDecoder
	ids      buildIDs
	groups   groupSplitter
	streams  []*stream    // those that have not ended
	atEnd    func() error // reads what follows the records, if anything does
	err      error        // what ended reading, for after the queue has drained

	queue  timeQueue
	timed  bool // some event has times in its side-band records
	defers bool // samples may have deferred call stacks
	// compressionUnread is set while the header's account of the compressed
	// records is still to come, at the end of a file that cannot seek.
	compressionUnread bool
	threaded          bool // there are several files, whose rounds are unrelated
	// unqueuedBytes is the size of the records since the last one that was
	// queued. The next one keeps them in memory, if they share its chunk.
	unqueuedBytes int
}

func (r *Reader) newDataReader() *dataReader {
	d := &dataReader{opts: &r.opts, info: &r.info, pool: r.pool, joiner: r.joiner}
	d.groups.attrs = &d.attrs
	d.queue.maxSize = r.opts.MaxReorderSize
	r.format = d
	return d
}

func (d *dataReader) events() []*Event {
	events := make([]*Event, len(d.attrs.list))
	for i, a := range d.attrs.list {
		a.frozen = true
		events[i] = a.event
	}
	return append(events, d.groups.events...)
}

func (d *dataReader) fill(b *Batch) error {
	const maxChunks = 16 // so that a call is short even if no record becomes ready
	for i := 0; i < maxChunks && d.err == nil && !d.queue.hasReady(); i++ {
		d.err = d.advance()
		if d.err != nil {
			d.queue.releaseAll()
		}
	}
	if d.deliver(b) {
		return nil
	}
	return d.err
}

// deliver moves the next ready records to b, or to the joiner, and reports whether
// there were any.
func (d *dataReader) deliver(b *Batch) bool {
	d.queue.pop(b)
	d.info.LateRecords = d.queue.late
	for i := range b.items {
		if m, ok := b.items[i].side.(*Mmap); ok {
			d.ids.complete(m)
		}
	}
	found := b.Len() > 0
	if d.groups.needed {
		d.groups.split(b)
	}
	if d.defers {
		d.joiner.holdData(b, d.attrs.allNameThreads())
	}
	return found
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
func (d *dataReader) handle(rec *abi.Record, in *chunk.Input) error {
	d.unqueuedBytes = min(d.unqueuedBytes+abi.HeaderSize+len(rec.Body), chunk.Size)
	switch {
	case datafile.FromPerf(rec.Type):
		return d.handlePerfRecord(rec, in)
	case !rec.Type.FromKernel():
		d.info.UnknownRecords++
	case len(d.attrs.list) == 0:
		return fault.At(rec.Offset, ErrMalformed, "a record of type %d comes before any event is declared", rec.Type)
	case rec.Type == abi.RecordSample:
		d.handleSample(rec, in.Chunk())
	case rec.Misc.InGuest():
	case rec.Type == abi.RecordDeferredStack:
		return d.handleDeferredStack(rec, in.Chunk())
	default:
		side, err := d.sideBand.decode(rec, &d.attrs)
		if side.record != nil {
			d.pushSideBand(side)
		}
		return err
	}
	return nil
}

func (d *dataReader) handleSample(rec *abi.Record, c *chunk.Chunk) {
	a := d.attrs.ofSample(rec.Body)
	switch {
	case a == nil:
		d.info.UnknownRecords++
	case rec.Misc.InGuest():
		d.info.GuestSamples++
	default:
		if !a.frozen { // a store for each sample would slow the cores that are reading a
			a.frozen = true
		}
		pid, time, timed := a.PeekSample(rec.Body)
		d.push(item{attr: a, data: rec.Body, chunk: c.Retain(), time: Time(time), pos: rec.Offset, pid: pid}, timed)
	}
}

func (d *dataReader) handleDeferredStack(rec *abi.Record, c *chunk.Chunk) error {
	a := d.attrs.ofSideBand(rec.Body)
	stack, ok := a.ParseDeferredStack(rec.Body)
	if !ok {
		return rec.TooShort()
	}
	d.defers = true
	it := item{attr: a, data: rec.Body, chunk: c.Retain(), time: Time(stack.Time), isStack: true}
	d.push(it, a.Trailer().Has(abi.SampleTime))
	return nil
}

func (d *dataReader) pushSideBand(side sideBand) {
	d.push(item{side: side.record, time: side.time, pid: mmap.AnyPID}, side.timed)
}

// push queues a record. One with no time stays behind the record before it.
func (d *dataReader) push(it item, timed bool) {
	const unknownTime = math.MaxUint64
	if !timed || !d.timed || it.time == unknownTime {
		it.time = d.queue.last
	}
	it.size = int32(d.unqueuedBytes + itemOverhead)
	d.unqueuedBytes = 0
	d.queue.push(it)
	if !d.timed {
		d.queue.releaseAll()
	}
}

// handlePerfRecord takes in a record of perf's own, which has no time.
func (d *dataReader) handlePerfRecord(rec *abi.Record, in *chunk.Input) error {
	c := abi.NewCursor(rec.Body, d.order)
	var payload uint64 // bytes that follow the record, outside its size
	var err error
	switch rec.Type {
	case datafile.RecordAttr:
		err = datafile.VisitAttrRecord(rec, d.order, d.addAttr)
	case datafile.RecordEventType:
		// This is how pipe mode named events before perf 3.11.
		config := c.Uint64()
		if a := d.attrs.withConfig(config); a != nil {
			a.rename(abi.CString(c.Rest()))
		}
	case datafile.RecordEventUpdate:
		kind := c.Uint64()
		id := c.Uint64()
		if a := d.attrs.byID[id]; a != nil && kind == datafile.EventUpdateName {
			a.rename(abi.CString(c.Rest()))
		}
	case datafile.RecordFeature:
		feature := datafile.Feature(c.Uint64())
		err = d.addFeature(feature, c.Rest(), rec.Offset)
	case datafile.RecordBuildID:
		id, err := datafile.ParseFileID(rec, d.order)
		if err != nil {
			return err
		}
		d.addFileID(id)
	case datafile.RecordFinishedRound:
		if !d.threaded {
			d.queue.endRound()
		}
	case datafile.RecordTracingData:
		size := uint64(c.Uint32())
		payload = (size + abi.WordSize - 1) / abi.WordSize * abi.WordSize
	case datafile.RecordAuxtraceInfo:
		d.info.Trace = traceKind(c.Uint32())
	case datafile.RecordAuxtrace:
		payload = c.Uint64()
		d.info.Trace = cmp.Or(d.info.Trace, OtherTrace)
	default:
		// Only versions of perf that mark rounds write the remaining types, so
		// a first round is worth waiting for, however long it is.
		d.queue.expectDisorder = true
	}
	if c.Short() {
		return rec.TooShort()
	}
	whole := in.Skip(payload)
	if !whole && in.Err() == nil {
		d.info.Truncated = true
	}
	return err
}

// traceKind converts perf's enum auxtrace_type.
func traceKind(auxtraceType uint32) Trace {
	kinds := [...]Trace{0: OtherTrace, 1: IntelPT, 2: IntelBTS, 3: ArmETM, 4: ArmSPE}
	if auxtraceType < uint32(len(kinds)) {
		return kinds[auxtraceType]
	}
	return OtherTrace
}
