package perf

import (
	"cmp"
	"io"
	"math"
)

// untilEOF is the end of a stream whose size is not known.
const untilEOF = math.MaxInt64

// A stream is the sequence of records in one file.
//
// perf record -z feeds what the kernel writes to one zstd frame, cuts the output
// anywhere into compressed records, and never ends the frame. Its own records,
// such as the ends of rounds, lie between those uncompressed. So from the first
// compressed record on, records are taken from a decompressor, which reads the
// stream for more only when all that it has yielded has been handled. That is
// the moment for the plain records that it passes, too.
type stream struct {
	d     *dataReader
	plain *input
	end   int64 // the offset in plain where the records end
	time  Time  // of the last record that was queued

	packed   *input // the decompressor's output, if there is one
	payload  []byte // what the decompressor has yet to read of a compressed record
	plainErr error  // what ended plain: io.EOF or an error
}

// advance handles about a chunk of records, and reports whether more follow.
func (s *stream) advance() (more bool, err error) {
	for stop := s.consumed() + chunkSize; s.consumed() < stop && err == nil; {
		switch {
		case s.packed != nil:
			err = s.stepPacked()
		case s.plainErr == io.EOF: //nolint:errorlint // never wrapped
			return false, nil
		default:
			if err = s.plainErr; err == nil {
				s.stepPlain()
			}
		}
	}
	return err == nil, err
}

func (s *stream) consumed() int64 {
	if s.packed != nil {
		return s.plain.pos + s.packed.pos
	}
	return s.plain.pos
}

// stepPlain handles the next record of the file itself, or sets s.plainErr.
func (s *stream) stepPlain() {
	var rec rawRecord
	if s.plainErr = s.next(s.plain, s.end, &rec); s.plainErr != nil {
		return
	}
	switch rec.kind {
	case recordCompressed:
		s.payload = rec.body
	case recordCompressed2: // since perf 6.16, with a size and padding
		c := cursor{data: rec.body, order: s.d.order}
		if s.payload = c.bytes(c.u64()); c.short {
			s.plainErr = rec.tooShort()
		}
	default:
		s.plainErr = s.d.handle(&rec, s.plain)
	}
	if len(s.payload) > 0 && s.packed == nil {
		var src io.Reader
		if src, s.plainErr = decompressZstd(payloads{s}, s.d.opts); s.plainErr == nil {
			s.packed = &input{src: src, pool: s.d.pool, eager: true}
		}
	}
}

// stepPacked handles the next decompressed record.
func (s *stream) stepPacked() error {
	var rec rawRecord
	switch err := s.next(s.packed, untilEOF, &rec); {
	case err == io.EOF: //nolint:errorlint // never wrapped
		s.packed = nil
		return nil
	case err != nil:
		return err
	case rec.kind == recordCompressed || rec.kind == recordCompressed2:
		return errorAt(s.plain.pos, ErrMalformed, "a compressed record holds another")
	}
	return s.d.handle(&rec, s.packed)
}

// payloads reads the content of a stream's compressed records.
type payloads struct{ s *stream }

func (p payloads) Read(buf []byte) (int, error) {
	s := p.s
	// Nothing is delivered during this call. After a long run of plain records
	// the frame is given up, so that they do not pile up without bound.
	const maxPlainRun = 32 << 20
	for start := len(s.d.queue.ready); len(s.payload) == 0; s.stepPlain() {
		if s.plainErr != nil || (len(s.d.queue.ready)-start)*itemCost > maxPlainRun {
			return 0, io.EOF
		}
	}
	n := copy(buf, s.payload)
	s.payload = s.payload[n:]
	return n, nil
}

// next consumes the next record before the offset end. If there is no whole
// one, it notes any cut and returns io.EOF.
func (s *stream) next(in *input, end int64, rec *rawRecord) error {
	if in.pos >= end {
		return io.EOF
	}
	if end-in.pos < recordHeaderSize || !in.need(recordHeaderSize) {
		// The frame of compressed records is always cut, so that tells nothing.
		return s.ended(in, len(in.rest) > 0 || end != untilEOF || in.cut && in != s.packed)
	}
	order := s.d.order
	kind, size := recordType(order.u32(in.rest)), int(order.u16(in.rest[6:]))
	if size < recordHeaderSize || kind > maxRecordType {
		if s.d.info.Truncated && order.u64(in.rest) == 0 {
			return io.EOF // a file system kept the size of a killed recorder's file, not its end
		}
		return badHeader(in, kind, size)
	}
	if end-in.pos < int64(size) || !in.need(size) {
		return s.ended(in, true)
	}
	rec.kind, rec.misc, rec.offset = kind, order.u16(in.rest[4:]), in.pos
	rec.body = in.take(size)[recordHeaderSize:]
	return nil
}

func (s *stream) ended(in *input, cut bool) error {
	s.d.info.Truncated = s.d.info.Truncated || cut
	return cmp.Or(in.failure(), io.EOF)
}

func badHeader(in *input, kind recordType, size int) error {
	if isData(in.rest) {
		return errorAt(in.pos, ErrUnsupported, "a second recording begins here: joined files must be read one by one")
	}
	return errorAt(in.pos, ErrMalformed, "want a record, got a header of type %#x and size %d", kind, size)
}
