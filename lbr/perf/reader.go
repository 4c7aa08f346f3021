package perf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
)

// ReadOptions configure a [Reader]. A nil *ReadOptions or a zero field means the
// default. Input over a limit is an error that wraps [ErrLimit], except as noted.
type ReadOptions struct {
	_ [0]func()

	// BranchFilter is the filter that the branch stacks were recorded with.
	// It applies where the recording does not tell, as text mostly does not.
	BranchFilter BranchFilter

	// MaxLineLength limits the bytes in a line of text. The default is 16 MiB.
	MaxLineLength int
	// MaxDepth limits the frames in a call stack of text. The default is 65,536.
	MaxDepth int
	// MaxDecompressedSize limits the bytes that come out of each compressed
	// stream, which are never in memory at once. The default is 1 TiB.
	MaxDecompressedSize int64
	// MaxReorderSize limits the memory, in bytes, that holds records of
	// perf.data until their turn in time comes. At the limit the oldest are
	// delivered, and any that then arrive too late are counted in
	// [Info.LateRecords]. The default is 256 MiB; about 1 MiB per busy CPU of
	// the recording machine is used.
	//
	// It also limits the records, of perf.data or text, that wait behind a
	// sample for its deferred call stack; see [Info.MissingStacks].
	MaxReorderSize int64
}

const (
	defaultMaxDepth            = 1 << 16
	defaultMaxDecompressedSize = 1 << 40
	defaultMaxReorderSize      = 256 << 20
)

func (o *ReadOptions) withDefaults() ReadOptions {
	opts := *cmp.Or(o, new(ReadOptions))
	opts.MaxLineLength = limit.Or(opts.MaxLineLength, limit.LineLength)
	opts.MaxDepth = limit.Or(opts.MaxDepth, defaultMaxDepth)
	opts.MaxDecompressedSize = limit.Or(opts.MaxDecompressedSize, defaultMaxDecompressedSize)
	opts.MaxReorderSize = limit.Or(opts.MaxReorderSize, defaultMaxReorderSize)
	return opts
}

// A Reader delivers the records of one recording in the order in which they
// took effect: those of perf.data by time, and those of equal time or of text as
// they are stored.
//
// A Reader is not safe for concurrent use, but see [Batch]. Reading starts no
// goroutine. Only [NewReader] and [Open] make a usable one.
type Reader struct {
	opts    ReadOptions
	info    Info
	pool    *chunk.Pool
	format  formatReader
	joiner  *joiner
	path    string // for errors, if known
	closers []io.Closer
	err     error // once set, every read returns it
	// reading is held during a read, which its caller may have given up as blocked.
	reading sync.Mutex

	// The state of Next.
	batch  Batch
	next   int
	sample Sample
}

// A formatReader reads one [Format].
type formatReader interface {
	// fill adds records to b, or to the joiner. It returns after a bounded amount
	// of input.
	fill(b *Batch) error
	// events returns the events so far, which never change from then on.
	events() []*Event
}

// NewReader begins to read a recording from r: perf.data in any of its forms,
// or the text of perf script, either of them plain or compressed with gzip or
// zstd. The content tells which. Other input gets an error that wraps
// [ErrUnsupported] and says what it looks like, though foreign text is known as
// such only at its end.
//
// If r can seek, the recording begins at its current position, and the build
// ids and event names at the end of a perf.data file are read first. If it
// cannot, those ids may come as [FileID] records, and events have generic names.
func NewReader(r io.Reader, opts *ReadOptions) (*Reader, error) {
	reader := newReader(opts)
	return reader.opened(reader.start(r))
}

// Open is like [NewReader] for a file, or for the directory that perf record
// writes with --threads or --kcore. Errors name the path.
func Open(path string, opts *ReadOptions) (*Reader, error) {
	r := newReader(opts)
	r.path = path
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		return r.opened(r.startDirectory(path))
	}
	f, err := r.openFile(path)
	if err != nil {
		return nil, err
	}
	return r.opened(r.start(f))
}

func newReader(opts *ReadOptions) *Reader {
	r := &Reader{opts: opts.withDefaults(), pool: chunk.NewPool(chunk.Size)}
	r.joiner = newJoiner(r.opts.MaxReorderSize, &r.info)
	return r
}

func (r *Reader) openFile(path string) (*os.File, error) {
	f, err := os.Open(path)
	if err == nil {
		r.closers = append(r.closers, f)
	}
	return f, err
}

// opened returns the results of a constructor whose work ended with err.
func (r *Reader) opened(err error) (*Reader, error) {
	if err != nil {
		_ = r.Close() // nothing was written, and err says more
		return nil, r.explain(err)
	}
	return r, nil
}

// explain returns an error as the caller gets it: of a public type, and with the
// recording's path.
func (r *Reader) explain(err error) error {
	if err == nil || isEOF(err) {
		return err
	}
	err = publicError(err)
	if _, hasPath := errors.AsType[*fs.PathError](err); hasPath || r.path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", r.path, err)
}

// ReadBatch replaces the content of b with the next records, which are about
// 256 KiB of input, and reuses its memory. So that each call is short, b is
// left empty, with a nil error, where that much input makes no record ready.
//
// After the last record the error is [io.EOF] itself, so compare it with ==. Any
// other is a [*FormatError] or the underlying reader's, which may wrap io.EOF.
// With an error b is empty, and every later call fails alike.
func (r *Reader) ReadBatch(b *Batch) error {
	r.reading.Lock()
	defer r.reading.Unlock()
	b.Reset()
	if r.next < r.batch.Len() {
		r.handOver(b)
		return nil
	}
	if r.joiner == nil { // r is closed, or was never opened
		return cmp.Or(r.err, fs.ErrInvalid)
	}
	if r.err == nil && !r.joiner.queue.HasReady() {
		r.err = r.explain(r.format.fill(b))
	}
	if r.err != nil {
		r.joiner.queue.End()
	}
	r.joiner.release(b)
	if b.Len() > 0 {
		return nil
	}
	return r.err
}

// handOver gives b the records that Next has read and not yet returned.
func (r *Reader) handOver(b *Batch) {
	*b, r.batch = r.batch, *b
	for _, it := range b.items[:r.next] {
		it.chunk.Release(1)
	}
	b.items = slices.Delete(b.items, 0, r.next)
	r.next = 0
}

// Next returns the next record, or [io.EOF] after the last. A [*Sample] and its
// slices are reused by the next call; other records are the caller's to keep.
//
// Errors are those of [Reader.ReadBatch]. A malformed sample is skipped and
// counted in [Info.MalformedSamples].
func (r *Reader) Next() (Record, error) {
	for {
		if record := r.nextInBatch(); record != nil {
			return record, nil
		}
		if err := r.ReadBatch(&r.batch); err != nil {
			return nil, err
		}
	}
}

// nextInBatch returns the next record of r.batch. After the last it empties the batch,
// and returns nil.
func (r *Reader) nextInBatch() Record {
	for r.next < r.batch.Len() {
		i := r.next
		r.next++
		if side := r.batch.SideBand(i); side != nil {
			return side
		}
		if err := r.batch.Sample(i, &r.sample); err == nil {
			return &r.sample
		}
		r.info.MalformedSamples++
	}
	r.batch.Reset()
	r.next = 0
	return nil
}

// Info describes the recording as far as it has been read. It is complete once
// reading has returned [io.EOF], and stays available after Close.
func (r *Reader) Info() Info {
	info := r.info
	if r.format != nil {
		info.Events = r.format.events()
	}
	return info
}

// Close closes the files that [Open] opened, and never the reader given to
// [NewReader]. Reading then fails with [fs.ErrClosed].
//
// Alone among the methods, it may be called while a ReadBatch is blocked. It then
// takes effect when that returns.
func (r *Reader) Close() error {
	if r.reading.TryLock() {
		return r.closeAndUnlock()
	}
	go func() {
		r.reading.Lock()
		_ = r.closeAndUnlock() // Nothing was written, and nobody is left to tell.
	}()
	return nil
}

func (r *Reader) closeAndUnlock() error {
	defer r.reading.Unlock()
	var err error
	for _, c := range slices.Backward(r.closers) {
		err = errors.Join(err, c.Close())
	}
	r.batch.Reset()
	r.next = 0
	r.joiner = nil
	r.closers = nil
	r.err = fs.ErrClosed
	return err
}
