package perf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// WriteOptions configure a [Writer]. A nil *WriteOptions means the defaults.
type WriteOptions struct {
	_ [0]func()

	// Events declares the events, as perf.data must before its first sample.
	// A sample belongs to the first one that equals its Event, or with a nil
	// Event to the first of all.
	//
	// By default there is one event, that of the first sample. If that has none,
	// it is "cycles", with branch stacks and call stacks if that sample has them.
	Events []*Event
	// Arch is the architecture as uname -m prints it. By default none is stated.
	Arch string
	// Pipe asks for pipe mode even if the destination can seek.
	Pipe bool
}

// A Writer writes records as little-endian perf.data, which perf script, perf
// report and a [Reader] read. The same records always give the same bytes.
//
// A Writer is not safe for concurrent use. Only [NewWriter] makes a usable one.
type Writer struct {
	w    io.Writer
	file io.WriteSeeker // w, in file mode

	declared []*Event
	events   []Event // nil until they are known, and the header is written
	desc     datafile.Description

	buf      encoder // records that are not written yet
	dataSize uint64  // the size of those that are
	time     Time    // of the last record
	err      error   // once set, every call returns it
}

// NewWriter returns a Writer to w, which must be closed to complete the
// recording. If w can seek and is at its start, the result is a perf.data file
// as perf record writes it. Otherwise it is in pipe mode, as from perf record -o -.
func NewWriter(w io.Writer, opts *WriteOptions) *Writer {
	opts = cmp.Or(opts, new(WriteOptions))
	writer := &Writer{w: w, desc: datafile.Description{Arch: opts.Arch}}
	for _, e := range opts.Events {
		writer.declared = append(writer.declared, new(*cmp.Or(e, &noEvent)))
	}
	if file, ok := w.(io.WriteSeeker); ok && !opts.Pipe && canRewrite(file) {
		writer.file = file
	}
	return writer
}

// canRewrite reports whether what is written next to file can be replaced later.
func canRewrite(file io.WriteSeeker) bool {
	if at, ok := file.(io.WriterAt); ok {
		if _, err := at.WriteAt(nil, 0); err != nil { // as for a file that appends
			return false
		}
	}
	pos, err := file.Seek(0, io.SeekCurrent)
	return err == nil && pos == 0 && mayBeRegular(file)
}

// Write adds a record, and keeps no reference to it. Records take effect in the
// order written: a Time before that of the last record is raised to it, so a
// profiler with no clock can leave it zero.
//
// A sample is written Repeat times, at least once, and without its StackFiles.
// Build ids are cut to the 20 bytes that the format holds.
//
// A record that perf.data cannot express is refused, with an error that wraps
// [ErrUnsupported] or [ErrLimit], and the Writer stays usable. Such are a name
// with a NUL in it, a record over 64 KiB, one of [mmap.AnyPID], and a sample that
// does not fit a declared event. Any other error is the destination's, and
// every later call fails alike.
func (w *Writer) Write(r Record) error {
	if w.w == nil {
		return fs.ErrInvalid
	}
	if w.err != nil {
		return w.err
	}
	if s, ok := r.(*Sample); ok {
		return w.writeSample(s)
	}
	if err := w.addSideBand(r); err != nil {
		return err
	}
	if w.events == nil && w.declared != nil {
		w.begin(w.declared)
	}
	return w.flushIfFull()
}

func (w *Writer) writeSample(s *Sample) error {
	if w.events == nil {
		w.beginWith(s)
		if w.err != nil {
			return w.err
		}
	}
	i := 0
	if s.Event != nil {
		i = slices.IndexFunc(w.events, s.Event.equal)
	}
	if i < 0 {
		return fault.Errorf(ErrUnsupported,
			"the event %q is not among those declared: list all in WriteOptions.Events", s.Event.Name)
	}
	e := &w.events[i]
	if len(s.Branches) > 0 && !e.HasBranches || len(s.Stack) > 0 && !e.HasStacks {
		return fault.Errorf(ErrUnsupported,
			"a sample has a branch or call stack, and its event %q has none: declare it in WriteOptions.Events", e.Name)
	}
	time := max(w.time, s.Time)
	for range max(s.Repeat, 1) {
		if err := w.buf.sample(s, e, datafile.EventID(i), time); err != nil {
			return err
		}
		w.time = time
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// beginWith writes the header, with the event of s unless some were declared.
func (w *Writer) beginWith(s *Sample) {
	switch {
	case w.declared != nil:
		w.begin(w.declared)
	case s.Event != nil:
		w.begin([]*Event{s.Event})
	default:
		w.begin([]*Event{{Name: "cycles", HasBranches: len(s.Branches) > 0, HasStacks: len(s.Stack) > 0}})
	}
}

func (e *Event) equal(other Event) bool {
	return e.Name == other.Name && e.BranchFilter == other.BranchFilter &&
		e.HasBranches == other.HasBranches && e.HasStacks == other.HasStacks
}

func (w *Writer) addSideBand(r Record) error {
	var time Time
	var err error
	switch r := r.(type) {
	case *Mmap:
		time = max(w.time, r.Time)
		err = w.buf.mmap(r, time)
	case *Comm:
		time = max(w.time, r.Time)
		err = w.buf.comm(r, time)
	case *Fork:
		time = max(w.time, r.Time)
		err = w.buf.task(abi.RecordFork, r, time)
	case *Exit:
		time = max(w.time, r.Time)
		err = w.buf.task(abi.RecordExit, &Fork{PID: r.PID, Parent: r.PID, TID: r.TID, ParentTID: r.TID}, time)
	case *Lost:
		time = max(w.time, r.Time)
		err = w.buf.lost(r, time)
	case *FileID:
		return w.addFileID(r)
	default:
		return fault.Errorf(ErrUnsupported, "a nil record")
	}
	if err == nil {
		w.time = time
	}
	return err
}

// addFileID adds a record in pipe mode, and an entry of the table in file mode.
func (w *Writer) addFileID(r *FileID) error {
	if err := checkNames(r.Path); err != nil {
		return err
	}
	entry := tableEntry(r)
	if w.file == nil {
		return datafile.AddFileID(&w.buf.Encoder, entry)
	}
	// The table is written by Close, which is too late to refuse an entry.
	if err := datafile.AddFileID(new(abi.Encoder), entry); err != nil {
		return err
	}
	w.desc.FileIDs = append(w.desc.FileIDs, entry)
	return nil
}

// begin fixes the events, and writes what comes before the records. In file
// mode the header has no size for those yet, like that of a killed perf.
func (w *Writer) begin(events []*Event) {
	names := []string{w.desc.Arch}
	for _, e := range events {
		w.events = append(w.events, *e)
		w.desc.Events = append(w.desc.Events, datafile.Event{Name: e.Name, Attr: writtenAttr(e)})
		names = append(names, e.Name)
		w.err = cmp.Or(w.err, checkFilter(e))
	}
	w.err = cmp.Or(w.err, checkNames(names...))
	if w.err != nil {
		return
	}
	if w.file != nil {
		w.write(w.desc.FileHeader(0, nil))
		return
	}
	header, err := w.desc.PipeHeader()
	w.err = err
	w.write(header)
}

func (w *Writer) flushIfFull() error {
	if len(w.buf.Encoder) >= chunk.Size && w.events != nil {
		w.flush()
	}
	return w.err
}

// flush writes the buffered records as one round, which lets a reader go on
// without holding them.
func (w *Writer) flush() {
	w.buf.endRound()
	w.write(w.buf.Encoder)
	w.dataSize += uint64(len(w.buf.Encoder))
	w.buf.Encoder = w.buf.Encoder[:0]
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.w.Write(data)
	}
}

func (w *Writer) seek(offset int64, whence int) {
	if w.err == nil {
		_, w.err = w.file.Seek(offset, whence)
	}
}

// Close completes the recording, and returns the error of any write that
// failed. It does not close the destination. Write then fails with
// [fs.ErrClosed], and another Close does nothing.
func (w *Writer) Close() error {
	if w.w == nil {
		return fs.ErrInvalid
	}
	if errors.Is(w.err, errWriterClosed) {
		return nil
	}
	if w.events == nil {
		w.beginWith(new(Sample))
	}
	w.flush()
	if w.file != nil {
		trailer, features := w.desc.FileTrailer(w.dataSize)
		w.write(trailer)
		w.seek(0, io.SeekStart)
		w.write(w.desc.FileHeader(w.dataSize, features))
		w.seek(0, io.SeekEnd)
	}
	if w.err != nil {
		return w.err
	}
	w.err = errWriterClosed
	return nil
}

// errWriterClosed differs from the fs.ErrClosed of a destination.
var errWriterClosed = fmt.Errorf("the recording is complete: %w", fs.ErrClosed)
