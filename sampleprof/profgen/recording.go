package profgen

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/pprofread"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/pprofsrc"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// A Recording is one input of a run. It is read from Source, or if that is nil
// from Reader, or if that is nil too from the file called Name. Files and
// readers may hold perf.data, the text of perf script, or a pprof profile with
// addresses and mappings; their content tells which.
//
// One with only a Name can serve any number of runs, even at once; the others
// are used up by one. The zero value names no file.
//
// A run returns soon after its context ends, even if its Reader or Source is blocked. That
// read is then left to return by itself, and what it brings is lost. A Reader whose
// SetReadDeadline works, as a network connection's does, is made to return.
type Recording struct {
	_ [0]func()
	// Name also stands for the recording in errors and reports.
	Name   string
	Reader io.Reader
	Source Source
	// Weight multiplies what the recording adds to the counts, as [lbr.Counts.Scale]
	// does; 0 means 1. The report still counts each sample once.
	Weight float64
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
//
// Samples whose Events are equal are of one event, whether or not they share the
// pointer. If a Source has the Info method of a Reader too, the report passes on
// what that says of damaged input.
//
// Call stacks may keep the kernel's context markers. A mapping should have a build
// id or an inode: an id beside an inode is taken, as in perf.data, for that of the
// last file to have the path.
type Source interface {
	// ReadBatch replaces b's content with the next records, or returns io.EOF.
	// Any other error fails the run, even one that wraps io.EOF. It is called from
	// one goroutine at a time.
	ReadBatch(b *perf.Batch) error
}

// open returns the recording ready to be counted, and what to call when it is done
// with. Its errors name the recording.
func (r Recording) open(ctx context.Context, opts *CountOptions) (*count.Recording, func(), error) {
	opened := &count.Recording{Name: cmp.Or(r.Name, "the recording"), Source: r.Source, Weight: r.Weight}
	if err := new(lbr.Counts).Scale(cmp.Or(r.Weight, 1)); err != nil {
		return nil, nil, fmt.Errorf("%s: Recording.Weight: %w", opened.Name, err)
	}
	opened.MayBlock = r.Source != nil
	var cleanups cleanupList
	if r.Source == nil {
		source, err := r.openSource(ctx, opened.Name, opts, &cleanups)
		if err != nil {
			cleanups.run()
			return nil, nil, err
		}
		opened.Source = source
	}
	if source, isPprof := opened.Source.(*pprofsrc.Source); isPprof {
		opened.PeriodUnit = source.PeriodUnit()
		opened.Frames = stacks.InsideCalls
	} else if opened.Info().Format == perf.Text {
		opened.Frames = stacks.Undecided
	}
	return opened, cleanups.run, nil
}

// A cleanupList is what must be undone after a recording was read.
type cleanupList []func()

func (l *cleanupList) addCloser(c io.Closer) {
	*l = append(*l, func() { _ = c.Close() }) // Nothing was written, so nothing can be lost.
}

func (l *cleanupList) run() {
	for _, cleanup := range slices.Backward(*l) {
		cleanup()
	}
}

func (r Recording) openSource(
	ctx context.Context, name string, opts *CountOptions, cleanups *cleanupList,
) (Source, error) {
	in := r.Reader
	if in == nil {
		if info, err := os.Stat(r.Name); err == nil && info.IsDir() {
			reader, err := perf.Open(r.Name, &opts.Read)
			if err != nil {
				return nil, err
			}
			cleanups.addCloser(reader)
			return reader, nil
		}
		f, err := os.Open(r.Name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the recording: %w", err)
		}
		cleanups.addCloser(f)
		in = f
	}
	if conn, ok := in.(interface{ SetReadDeadline(time.Time) error }); ok {
		stop := context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
		*cleanups = append(*cleanups, func() { stop() })
	}
	source, err := newSource(interruptible(ctx, in), opts, cleanups)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	return source, nil
}

// newSource tells by the first bytes which reader the input needs.
func newSource(in io.Reader, opts *CountOptions, cleanups *cleanupList) (Source, error) {
	const headSize = 4096
	head, in, err := peek(in, headSize)
	if err != nil {
		return nil, err
	}
	if pprofread.Detect(head) {
		return pprofsrc.Read(in, opts.eventNames(), opts.Read.MaxDecompressedSize)
	}
	reader, err := perf.NewReader(in, &opts.Read)
	if err != nil {
		return nil, err
	}
	cleanups.addCloser(reader)
	return reader, nil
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
	if err == io.EOF {
		err = nil
	}
	return head, buffered, err
}
