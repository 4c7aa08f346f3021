package perf

import (
	"io"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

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
	plain *chunk.Input
	end   int64 // the offset in plain where the records end
	time  Time  // of the last record that was queued

	decompressed *chunk.Input // the decompressor's output, if there is one
	payload      []byte       // what the decompressor has yet to read of a compressed record
	plainErr     error        // what ended plain: io.EOF or an error
}

// advance handles about a chunk of records, and reports whether more follow.
func (s *stream) advance() (more bool, err error) {
	for stop := s.consumed() + chunk.Size; s.consumed() < stop; {
		switch {
		case s.decompressed != nil:
			if err := s.stepDecompressed(); err != nil {
				return false, err
			}
		case s.plainErr == nil:
			s.plainErr = s.stepPlain()
		case isEOF(s.plainErr):
			return false, nil
		default:
			return false, s.plainErr
		}
	}
	return true, nil
}

func (s *stream) consumed() int64 {
	if s.decompressed != nil {
		return s.plain.Offset() + s.decompressed.Offset()
	}
	return s.plain.Offset()
}

// stepPlain handles the next record of the file itself.
func (s *stream) stepPlain() error {
	var rec abi.Record
	if err := s.next(s.plain, s.end, &rec); err != nil {
		return err
	}
	switch rec.Type {
	case datafile.RecordCompressed:
		s.payload = rec.Body
	case datafile.RecordCompressed2: // since perf 6.16, with a size and padding
		c := abi.NewCursor(rec.Body, s.d.order)
		s.payload = c.Bytes(c.Uint64())
		if c.Short() {
			return rec.TooShort()
		}
	default:
		return s.d.handle(&rec, s.plain)
	}
	const magicSize = 4
	if s.d.compressionUnread && len(s.payload) >= magicSize && filetype.Detect(s.payload) != filetype.Zstd {
		return fault.At(rec.Offset, ErrUnsupported,
			"the records have an unknown compression type: they begin with %#x, which is not zstd",
			s.payload[:magicSize])
	}
	if len(s.payload) > 0 && s.decompressed == nil {
		src, err := chunk.Unzstd(payloads{s}, s.d.opts.MaxDecompressedSize)
		if err != nil {
			return err
		}
		s.d.compressionUnread = false
		s.decompressed = chunk.NewEagerInput(src, s.d.pool)
	}
	return nil
}

// stepDecompressed handles the next decompressed record.
func (s *stream) stepDecompressed() error {
	var rec abi.Record
	err := s.next(s.decompressed, datafile.UntilEOF, &rec)
	switch {
	case err == nil:
	case isEOF(err) && len(s.payload) > 0:
		// To the decompressor, some kinds of damage look like a cut.
		return fault.At(s.decompressed.Offset(), ErrMalformed,
			"damaged zstd data: a block ends before its content does")
	case isEOF(err):
		s.decompressed = nil
		return nil
	default:
		return err
	}
	if rec.Type == datafile.RecordCompressed || rec.Type == datafile.RecordCompressed2 {
		return fault.At(s.plain.Offset(), ErrMalformed, "a compressed record holds another")
	}
	return s.d.handle(&rec, s.decompressed)
}

// payloads reads the content of a stream's compressed records.
type payloads struct{ s *stream }

func (p payloads) Read(buf []byte) (int, error) {
	s := p.s
	// Nothing is delivered during this call. After a long run of plain records
	// the frame is given up, so that they do not pile up without bound.
	const maxPlainRecords = (32 << 20) / itemOverhead
	readyBefore := len(s.d.queue.ready)
	for len(s.payload) == 0 {
		if s.plainErr != nil {
			return 0, s.plainErr
		}
		if len(s.d.queue.ready)-readyBefore > maxPlainRecords {
			return 0, io.EOF
		}
		s.plainErr = s.stepPlain()
	}
	n := copy(buf, s.payload)
	s.payload = s.payload[n:]
	return n, nil
}

// next consumes the next record before the offset end. If there is no whole
// one, it notes any cut and returns io.EOF.
func (s *stream) next(in *chunk.Input, end int64, rec *abi.Record) error {
	room := end - in.Offset()
	if room <= 0 {
		return io.EOF
	}
	if room < abi.HeaderSize || !in.Need(abi.HeaderSize) {
		endsEarly := len(in.Bytes()) > 0 || end != datafile.UntilEOF
		// The frame of compressed records is always cut, so that tells nothing.
		return s.ended(in, endsEarly || in.Cut() && in != s.decompressed)
	}
	kind, misc, size := abi.ParseHeader(in.Bytes(), s.d.order)
	if size < abi.HeaderSize || kind > datafile.MaxRecordType {
		allZero := kind == 0 && misc == 0 && size == 0
		if allZero && s.d.info.Truncated {
			return io.EOF // a file system kept the size of a killed recorder's file, not its end
		}
		return badHeader(in, kind, size)
	}
	if room < int64(size) || !in.Need(size) {
		return s.ended(in, true)
	}
	rec.Type = kind
	rec.Misc = misc
	rec.Offset = in.Offset()
	rec.Body = in.Take(size)[abi.HeaderSize:]
	return nil
}

// ended returns the error for an input that has no more records. Unless reading
// it failed, that is io.EOF, and a cut is noted.
func (s *stream) ended(in *chunk.Input, cut bool) error {
	if err := in.Err(); err != nil {
		return err
	}
	if cut {
		s.d.info.Truncated = true
	}
	return io.EOF
}

func badHeader(in *chunk.Input, kind abi.RecordType, size int) error {
	if filetype.Detect(in.Bytes()) == filetype.PerfData {
		return fault.At(in.Offset(), ErrUnsupported,
			"a second recording begins here: joined files must be read one by one")
	}
	return fault.At(in.Offset(), ErrMalformed, "want a record, got a header of type %#x and size %d", kind, size)
}
