package perf

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// DecoderOptions configure a [Decoder]. A nil *DecoderOptions or a zero field means
// the default.
type DecoderOptions struct {
	_ [0]func()
	// ByteOrder is that of the machine whose kernel wrote the records, and so of
	// the attributes. The default is this machine's.
	ByteOrder binary.ByteOrder
	// MaxReorderSize is as in [ReadOptions].
	MaxReorderSize int64
}

// A Decoder decodes the kernel's records as the ring buffers of perf_event_open
// hold them. It delivers what a [Reader] would from the same records in perf.data,
// and allocates nothing for a sample. It makes no system call, and works on any system.
//
// An event has a ring for each CPU, and a mapping in one may explain a sample in
// another. So records go in by rounds, and come out in time order:
//
//  1. Write what each ring holds, one ring after another.
//  2. Call [Decoder.EndRound].
//  3. Call [Decoder.NextBatch] or [Decoder.Next] until it reports false.
//
// After the last round, call [Decoder.Flush] and take the rest. Without
// PERF_SAMPLE_TIME and sample_id_all there is nothing to sort by, and records are
// ready as soon as they are written.
//
// Damage is a [*FormatError], which every later call that can fail returns too. The
// records before it can still be flushed and taken.
//
// A Decoder is not safe for concurrent use, but see [Batch]. Only [NewDecoder] makes
// a usable one.
type Decoder struct {
	_ [0]func()
	// reader has no input. It holds the records on their way out.
	reader *Reader
	data   *dataReader
	in     *chunk.Input
	// flushing is set until the samples that were written before a Flush have given up
	// on their deferred call stacks.
	flushing bool
	err      error
}

var errNoDecoder = errors.New("the Decoder was not made by NewDecoder")

// NewDecoder returns a Decoder for the records of the given events, of which there is
// usually one. For a group of events, give the leader first, and then the members in their
// order. Any error is a [*FormatError].
func NewDecoder(attrs []Attr, opts *DecoderOptions) (*Decoder, error) {
	opts = cmp.Or(opts, new(DecoderOptions))
	reader := newReader(&ReadOptions{MaxReorderSize: opts.MaxReorderSize})
	d := &Decoder{reader: reader, data: reader.newDataReader(), in: chunk.NewInput(nil, reader.pool)}
	d.data.order = orderOf(opts.ByteOrder)
	d.data.queue.expectDisorder = true
	if err := d.data.declare(attrs); err != nil {
		return nil, publicError(err)
	}
	return d, nil
}

// orderOf converts a byte order, of which nil stands for this machine's.
func orderOf(order binary.ByteOrder) byteorder.Order {
	if order == nil {
		order = binary.NativeEndian
	}
	if order.Uint16([]byte{0, 1}) == 1 {
		return byteorder.BigEndian
	}
	return byteorder.LittleEndian
}

// Write copies the next bytes of a ring into the Decoder. They are records with their
// headers, as they lie between data_tail and data_head. They may be cut anywhere, so bytes
// that wrap round the ring's end simply take two calls. But a ring's last record must be
// whole before another ring's bytes follow, as it always is at data_head.
func (d *Decoder) Write(p []byte) (n int, err error) {
	if d.reader == nil {
		return 0, errNoDecoder
	}
	for n < len(p) && d.err == nil {
		start := d.in.Offset() + int64(len(d.in.Bytes()))
		appended := d.in.Append(p[n:])
		d.err = publicError(d.handleWholeRecords())
		if d.err != nil {
			appended = int(max(d.reader.info.Bytes-start, 0))
		}
		n += appended
	}
	return n, d.err
}

// WriteRecord copies one record into the Decoder, for a caller whose library has already
// read the record's header. The arguments kind and misc are that header's type and misc,
// and body is all that follows it.
func (d *Decoder) WriteRecord(kind uint32, misc uint16, body []byte) error {
	if err := d.checkBoundary(); err != nil {
		return err
	}
	size := abi.HeaderSize + len(body)
	if size > abi.MaxRecordSize {
		d.err = publicError(fault.At(d.in.Offset(), ErrMalformed,
			"a record of %d bytes is over the %d that the kernel can write", size, abi.MaxRecordSize))
		return d.err
	}
	header := make([]byte, 0, abi.HeaderSize)
	header = d.data.order.Append(header, 4, uint64(kind))
	header = d.data.order.Append(header, 2, uint64(misc))
	header = d.data.order.Append(header, 2, uint64(size))
	if _, err := d.Write(header); err != nil {
		return err
	}
	_, err := d.Write(body)
	return err
}

// handleWholeRecords queues the records that have been written to their end.
func (d *Decoder) handleWholeRecords() error {
	for len(d.in.Bytes()) >= abi.HeaderSize {
		kind, misc, size := abi.ParseHeader(d.in.Bytes(), d.data.order)
		if err := d.checkHeader(kind, size); err != nil {
			return err
		}
		if len(d.in.Bytes()) < size {
			break
		}
		rec := abi.Record{Type: kind, Misc: misc, Offset: d.in.Offset()}
		rec.Body = d.in.Take(size)[abi.HeaderSize:]
		if err := d.data.handle(&rec, d.in); err != nil {
			return err
		}
		d.reader.info.Bytes = d.in.Offset()
	}
	return nil
}

// checkHeader refuses a header that no kernel writes.
func (d *Decoder) checkHeader(kind abi.RecordType, size int) error {
	isKernels := kind != 0 && kind < datafile.RecordAttr // the types from there on are perf's own
	switch {
	case isKernels && size >= abi.HeaderSize && size%abi.WordSize == 0:
		return nil
	case filetype.Detect(d.in.Bytes()[:abi.HeaderSize]) == filetype.PerfData:
		return fault.At(d.in.Offset(), ErrUnsupported,
			"this is perf.data, and not the content of a ring buffer: read it with NewReader")
	}
	return fault.At(d.in.Offset(), ErrMalformed,
		"want a record of the kernel, got a header of type %#x and size %d", kind, size)
}

// checkBoundary returns the Decoder's error, after failing it if a record is only partly written.
func (d *Decoder) checkBoundary() error {
	if d.reader == nil {
		return errNoDecoder
	}
	if written := len(d.in.Bytes()); d.err == nil && written > 0 {
		d.reader.info.Truncated = true
		d.err = publicError(fault.At(d.in.Offset(), ErrTruncated,
			"only the first %d bytes of a record were written", written))
	}
	return d.err
}

// EndRound tells the Decoder that, since the last call, every ring has been visited and all
// of its bytes have been written. That makes the records of the previous round ready, since
// nothing older can come any more. A round with no records counts too.
//
// If the last record is not whole, the error wraps [ErrTruncated].
func (d *Decoder) EndRound() error {
	err := d.checkBoundary()
	if err == nil {
		d.data.queue.endRound()
	}
	return err
}

// Flush makes all whole records ready, including the samples that still wait for a deferred
// call stack. It does so even if it returns an error, which is the one that
// [Decoder.EndRound] would return. Call it at the end, when the events are disabled.
// Records that are written later may come out of order.
func (d *Decoder) Flush() error {
	if d.reader != nil {
		d.data.queue.releaseAll()
		d.flushing = true
	}
	return d.checkBoundary()
}

// NextBatch replaces the content of b with the next records that are ready, and
// reports whether there are any. It reuses b's memory.
func (d *Decoder) NextBatch(b *Batch) bool {
	b.Reset()
	r := d.reader
	if r == nil {
		return false
	}
	if r.next < r.batch.Len() {
		r.handOver(b)
		return true
	}
	for b.Len() == 0 && !r.joiner.queue.HasReady() {
		if d.data.deliver(b) {
			continue
		}
		if d.flushing {
			r.joiner.queue.End()
			d.flushing = false
		}
		break
	}
	r.joiner.release(b)
	return b.Len() > 0
}

// Next returns the next record that is ready, if there is one. A [*Sample] and its
// slices are reused by the next call; other records are the caller's to keep. A
// malformed sample is skipped and counted in [Info.MalformedSamples].
func (d *Decoder) Next() (Record, bool) {
	r := d.reader
	if r == nil {
		return nil, false
	}
	for {
		if record := r.nextInBatch(); record != nil {
			return record, true
		}
		if !d.NextBatch(&r.batch) {
			return nil, false
		}
	}
}

// Info describes the events, and the records so far. Its Bytes is the size of the
// whole records that were written, and it has no Format.
func (d *Decoder) Info() Info {
	if d.reader == nil {
		return Info{}
	}
	return d.reader.Info()
}
