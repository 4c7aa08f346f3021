package profdata

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
)

// An Input is one profile to merge, in any format. It is plain data.
type Input struct {
	_ [0]func()

	// Path is the file to read, and the input's name in errors and reports.
	Path string

	// Weight multiplies the input's counts. 0 means 1.
	Weight uint64

	// Open, if set, gives the content instead of the file at Path. It is called
	// at most once, perhaps at the same time as that of other inputs.
	Open func() (io.ReadCloser, error)
}

// MergeOptions adjust merging. A nil pointer and the zero value mean the defaults.
type MergeOptions struct {
	_ [0]func()

	// Read applies to every input.
	Read *ReadOptions

	// SkipBadInputs passes over an input that cannot be read or is
	// incompatible, and lists it in [Report.Failed], even if that leaves none.
	SkipBadInputs bool

	// Workers is how many inputs are open at a time, each on its own goroutine.
	// 0 means GOMAXPROCS. The result does not depend on it.
	Workers int

	// MaxTraces is how many traces of temporal profiles are kept, as a random
	// but repeatable sample, and MaxTraceLength is how many functions of each.
	// 0 means 100 and 10,000.
	MaxTraces, MaxTraceLength int

	// Progress, if set, is called on Merge's goroutine after each input.
	Progress func(done, total int)
}

// Merge adds up the inputs in their order, as a [Merger] would. An input is
// merged whole or not at all, and the first bad one is an [*InputError], unless
// opts say to skip it.
//
// When ctx ends, Merge returns its error as soon as the reads under way return.
func Merge(ctx context.Context, inputs []Input, opts *MergeOptions) (*Profile, *Report, error) {
	opts = cmp.Or(opts, &MergeOptions{})
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The workers take the inputs in turn, so that they are read in parallel and
	// added in order.
	workers := make([]worker, min(cmp.Or(max(opts.Workers, 0), runtime.GOMAXPROCS(0)), len(inputs)))
	for i := range workers {
		workers[i] = worker{loaded: make(chan loaded, 1), added: make(chan struct{}, 1)}
		running.Go(func() { workers[i].run(ctx, inputs[i:], len(workers), opts.Read) })
	}
	m := NewMerger(opts)
	var empty []string
	var failed []*InputError
	for i, in := range inputs {
		err := workers[i%len(workers)].addNext(ctx, m, in)
		switch {
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		case err == nil:
		case errors.Is(err, errEmpty):
			empty = append(empty, in.Path)
		case opts.SkipBadInputs:
			failed = append(failed, &InputError{Path: in.Path, Err: err})
		default:
			return nil, nil, &InputError{Path: in.Path, Err: err}
		}
		if opts.Progress != nil {
			opts.Progress(i+1, len(inputs))
		}
	}
	report := m.Report()
	report.Empty, report.Failed = empty, failed
	return m.finish(), report, nil
}

// A worker reads inputs into the same memory, so it waits until each was added.
type worker struct {
	loaded chan loaded
	added  chan struct{}
}

type loaded struct {
	profile *Profile
	err     error
}

// run reads every stride'th input.
func (w worker) run(ctx context.Context, inputs []Input, stride int, opts *ReadOptions) {
	l := newLoader(opts)
	for i := 0; i < len(inputs) && ctx.Err() == nil; i += stride {
		p, err := l.loadInput(ctx, inputs[i])
		w.loaded <- loaded{p, err}
		select {
		case <-w.added:
		case <-ctx.Done():
		}
	}
}

// addNext adds the worker's next input to m.
func (w worker) addNext(ctx context.Context, m *Merger, in Input) error {
	select {
	case next := <-w.loaded:
		defer func() { w.added <- struct{}{} }()
		if next.err != nil {
			return next.err
		}
		return m.Add(in.Path, next.profile, in.Weight)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *loader) loadInput(ctx context.Context, in Input) (p *Profile, err error) {
	var r io.ReadCloser
	if in.Open != nil {
		r, err = in.Open()
	} else {
		r, err = os.Open(in.Path)
	}
	if err == nil {
		defer r.Close()
		p, err = l.load(ctx, r)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == in.Path {
		err = pathErr.Err // an InputError names the file
	}
	return p, err
}
