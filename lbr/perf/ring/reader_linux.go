package ring

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/mmap"
)

// Options configure a [Reader]. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()
	// RingSize is the size of each CPU's ring buffer in bytes, up to 1 GiB. It is rounded up
	// to a power of two, and to a page. The default is 256 KiB, half of what Linux lets
	// a user lock for each CPU.
	RingSize int
}

const (
	defaultRingSize = 256 << 10
	maxRingSize     = 1 << 30
)

func (o *Options) ringSize() (int, error) {
	if o.RingSize < 0 || o.RingSize > maxRingSize {
		return 0, fmt.Errorf("Options.RingSize is %d, and must be from 0 to %d", o.RingSize, maxRingSize)
	}
	size := os.Getpagesize()
	for size < cmp.Or(o.RingSize, defaultRingSize) {
		size *= 2
	}
	return size, nil
}

// A Reader delivers the records of a process that is being sampled, in time order. It starts
// no goroutine, so the ring buffers are emptied only while it is read. When one is full, the
// kernel drops samples and mappings alike, and a [perf.Lost] record says so.
//
// One goroutine at a time may read it, and any may call Stop, Info and Close meanwhile.
// Only [Open] makes a usable one.
type Reader struct {
	_ [0]func()

	// reading is held for a whole read, so that no file descriptor is closed while it is
	// waited for. It is taken before mu, which is never held while waiting.
	reading sync.Mutex
	waiter  *waiter

	mu         sync.Mutex
	buffers    []*buffer
	decoder    *perf.Decoder
	first      []perf.Record // what comes before the kernel's records
	arch       string
	countsLost bool  // the events have PERF_FORMAT_LOST
	stopped    bool  // Stop was called
	err        error // what follows the records that the decoder has
	closed     bool
}

// Open begins to sample a process: all of its threads and descendants, present and future, on
// every online CPU that has the event. It uses a file descriptor for each pair of a
// present thread and a CPU. It can miss a thread or a child that starts during the call,
// but only in a process that starts them all the time. The caller must close the Reader.
//
// The attribute says what to sample, and how often:
//
//	&unix.PerfEventAttr{
//		Type:   unix.PERF_TYPE_SOFTWARE,
//		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
//		Sample: 1000, // samples a second
//		Bits:   unix.PerfBitFreq | unix.PerfBitExcludeKernel,
//	}
//
// Add PERF_SAMPLE_CALLCHAIN to its Sample_type for call stacks, and set its Branch_sample_type
// for branch stacks. With the flag inherit_thread, child processes are left out. Open does not
// change attr. In a copy it sets the size, and asks for each sample's address, thread, time and
// period, and for records of tasks and of mappings with their build ids. Times are of
// CLOCK_MONOTONIC, unless another clock is given. PerfBitDisabled is ignored unless
// PerfBitEnableOnExec is set too.
//
// Where sampling is forbidden, the error matches [fs.ErrPermission] and names the likely cause.
// It matches [fs.ErrNotExist] if the process does not exist, and [perf.ErrUnsupported] if the
// machine lacks the event.
func Open(attr *unix.PerfEventAttr, pid mmap.PID, opts *Options) (*Reader, error) {
	r, err := open(attr, &opener{root: pid, perfEventOpen: unix.PerfEventOpen}, cmp.Or(opts, new(Options)))
	if err != nil {
		return nil, fmt.Errorf("cannot sample process %d: %w", pid, err)
	}
	return r, nil
}

func open(attr *unix.PerfEventAttr, o *opener, opts *Options) (r *Reader, err error) {
	var attrErr, sizeErr, cpusErr error
	o.attr, attrErr = completeAttr(*cmp.Or(attr, new(unix.PerfEventAttr)))
	o.ringSize, sizeErr = opts.ringSize()
	o.cpus, cpusErr = onlineCPUs()
	if err := cmp.Or(attrErr, sizeErr, cpusErr); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = closeAll(o.buffers) // err says more
		}
	}()
	first, err := o.open()
	if err != nil {
		return nil, err
	}
	r = &Reader{buffers: o.buffers, first: first, arch: machine()}
	r.countsLost = o.attr.Read_format&unix.PERF_FORMAT_LOST != 0
	data, err := binary.Append(nil, binary.NativeEndian, &o.attr)
	if err != nil {
		return nil, err
	}
	r.decoder, err = perf.NewDecoder([]perf.Attr{{Data: data}}, nil)
	if err != nil {
		return nil, err
	}
	r.waiter, err = newWaiter()
	if err != nil {
		return nil, err
	}
	return r, nil
}

// machine returns what uname -m prints.
func machine() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // It is empty then.
	return unix.ByteSliceToString(name.Machine[:])
}

// ReadBatch replaces b's content with the next records, and blocks until there are some.
// Putting them in order holds them back for up to a fifth of a second. The first ones
// describe the threads and the mappings of user code that [Open] found.
//
// It returns [io.EOF] after the last record: once the process and all of its descendants have
// ended, or after [Reader.Stop]. With an error b is empty, and every later call fails alike.
func (r *Reader) ReadBatch(b *perf.Batch) error { return r.readBatch(context.Background(), b) }

// readBatch is like [Reader.ReadBatch], but once ctx is done it leaves b empty
// and returns ctx's error. That ends only this call: sampling goes on, and a later call
// gets the records.
func (r *Reader) readBatch(ctx context.Context, b *perf.Batch) error {
	b.Reset()
	if r.decoder == nil {
		return fs.ErrInvalid
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.take(b); err != nil || b.Len() > 0 {
			return err
		}
		r.readRound(r.waiter.wait(ctx, r.buffers))
	}
}

// take fills b with records that are ready. If there are none, it returns any error.
func (r *Reader) take(b *perf.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return fs.ErrClosed
	}
	for _, record := range r.first {
		b.Append(record)
	}
	r.first = nil
	if b.Len() > 0 || r.decoder.NextBatch(b) {
		return nil
	}
	return r.err
}

// readRound empties each ring once, after a wait that ended with waitErr.
func (r *Reader) readRound(waitErr error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := waitErr
	if r.stopped && err == nil {
		err = io.EOF
	}
	for _, b := range r.buffers {
		if copyErr := b.copyTo(r.decoder); copyErr != nil {
			err = copyErr
			break
		}
	}
	if err == nil {
		err = r.decoder.EndRound()
	}
	if err != nil {
		r.err = cmp.Or(r.writeLostTotal(), r.decoder.Flush(), err)
	}
}

// writeLostTotal accounts for the last losses. The kernel tells of a loss only with
// the next record that fits, and at the end there is none. So this closes with the
// events' total, as perf does, from which the decoder takes what it knows of.
func (r *Reader) writeLostTotal() error {
	if !r.countsLost {
		return nil
	}
	var total uint64
	for _, b := range r.buffers {
		total += b.lost()
	}
	const maxTrailerSize = 6 * abi.WordSize // A total has no time, so that is all zeros.
	body := binary.NativeEndian.AppendUint64(nil, total)
	return r.decoder.WriteRecord(unix.PERF_RECORD_LOST_SAMPLES, 0, append(body, make([]byte, maxTrailerSize)...))
}

// Info describes the recording as a [perf.Reader] does, also after Close. Its Events and
// Arch are what [perf.WriteOptions] need.
func (r *Reader) Info() perf.Info {
	if r.decoder == nil {
		return perf.Info{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	info := r.decoder.Info()
	info.Arch = r.arch
	return info
}

// Stop ends the sampling. The programs run on, and the records so far can still be read, up
// to [io.EOF]. It does nothing if the Reader is stopped or closed.
func (r *Reader) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || r.decoder == nil {
		return
	}
	for _, b := range r.buffers {
		b.disable()
	}
	r.stopped = true
	r.waiter.wake()
}

// Close ends the sampling, frees the rings and drops the records that were not read. Reading
// then fails with [fs.ErrClosed], even if it was blocked. Batches stay valid, and closing
// again does nothing.
func (r *Reader) Close() error {
	r.mu.Lock()
	wasOpen := !r.closed && r.decoder != nil
	r.closed = true
	r.stopped = true
	r.mu.Unlock()
	if !wasOpen {
		return nil
	}
	r.waiter.wake()
	r.reading.Lock()
	defer r.reading.Unlock()
	return errors.Join(closeAll(r.buffers), r.waiter.close())
}
