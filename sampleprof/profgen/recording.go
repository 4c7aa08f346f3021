package profgen

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
)

// A Recording is one input of a run. It is read from Source, or if that is nil
// from Reader, or if that is nil too from the file called Name. Files and
// readers may hold perf.data, the text of perf script, or a pprof profile with
// addresses and mappings; their content tells which.
//
// One with only a Name can serve any number of runs, even at once; the others
// are used up by one. The zero value names no file.
//
// Cancellation ends a blocked read only of a Reader whose SetReadDeadline works,
// as that of a network connection or an [os.Pipe] does, but not that of an
// inherited standard input.
type Recording struct {
	_ [0]func()
	// Name also stands for the recording in errors and reports.
	Name   string
	Reader io.Reader
	Source Source
}

// Files returns the recordings at the given paths. Each is open only while it
// is being read.
func Files(paths ...string) []Recording {
	recordings := make([]Recording, len(paths))
	for i, path := range paths {
		recordings[i].Name = path
	}
	return recordings
}

// A Source delivers records in the order in which they took effect. A
// [*perf.Reader] is one; a profiler becomes one with [perf.Batch.Append].
type Source interface {
	// ReadBatch replaces b's content with the next records, or returns io.EOF.
	// It is called from one goroutine at a time.
	ReadBatch(b *perf.Batch) error
}

func (r Recording) label() string { return cmp.Or(r.Name, "the recording") }

// open returns the recording's source, and what to call when it is done with.
// Its errors name the recording.
func (r Recording) open(ctx context.Context, opts *CountOptions) (Source, func(), error) {
	if r.Source != nil {
		return r.Source, func() {}, nil
	}
	in, closeFile := r.Reader, func() {}
	if in == nil {
		if info, err := os.Stat(r.Name); err == nil && info.IsDir() {
			reader, err := perf.Open(r.Name, &opts.Read)
			return reader, func() { _ = reader.Close() }, err
		}
		f, err := os.Open(r.Name)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read the recording: %w", err)
		}
		in, closeFile = f, func() { _ = f.Close() }
	}
	unwatch := func() bool { return false }
	if conn, ok := in.(interface{ SetReadDeadline(time.Time) error }); ok {
		unwatch = context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
	}
	source, err := newSource(in, opts)
	done := func() {
		unwatch()
		if reader, ok := source.(*perf.Reader); ok && reader != nil {
			_ = reader.Close()
		}
		closeFile()
	}
	if err != nil {
		done()
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", r.label(), err))
	}
	return source, done, nil
}

func newSource(in io.Reader, opts *CountOptions) (Source, error) {
	head, in, err := peek(in, 4096)
	if err != nil {
		return nil, err
	}
	if isPprof(head) {
		return readPprof(in, opts)
	}
	return perf.NewReader(in, &opts.Read)
}

// peek returns up to n of in's first bytes, and a reader of all of them that
// can seek if in can.
func peek(in io.Reader, n int) ([]byte, io.Reader, error) {
	if seeker, ok := in.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			head, err := io.ReadAll(io.LimitReader(in, int64(n)))
			if err == nil {
				_, err = seeker.Seek(start, io.SeekStart)
			}
			return head, in, err
		}
	}
	buffered := bufio.NewReaderSize(in, n)
	head, err := buffered.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, buffered, err
}
