// Package readpool reads the inputs of a merge in parallel, and hands them over
// in their order, so that the sum does not depend on the number of workers.
package readpool

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/pgokit/pgokit/internal/limit"
)

// A ReadFunc reads the input of the given index. One goroutine calls it, and
// only once its previous result has been used, so it may reuse that memory.
type ReadFunc[T any] func(ctx context.Context, index int) (T, error)

// A UseFunc takes what a [ReadFunc] returned. An error of its own ends the run.
type UseFunc[T any] func(index int, value T, readErr error) error

// Run reads the inputs 0 to count-1 on the given number of goroutines, or on
// GOMAXPROCS if that is not positive. Each gets its own function from newReader.
// Run calls use for each input in order, on the caller's goroutine.
//
// It returns the error of ctx, or else the first of use. No goroutine outlives it.
func Run[T any](ctx context.Context, count, workers int, newReader func() ReadFunc[T], use UseFunc[T]) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The workers take the inputs in turn: input i belongs to pool[i%len(pool)].
	workers = limit.Or(workers, runtime.GOMAXPROCS(0))
	pool := make([]worker[T], min(workers, count))
	for i := range pool {
		pool[i] = worker[T]{read: newReader(), ready: make(chan result[T], 1), used: make(chan struct{}, 1)}
		running.Go(func() { pool[i].run(ctx, i, count, len(pool)) })
	}
	for i := range count {
		err := pool[i%len(pool)].handOver(ctx, i, use)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

type worker[T any] struct {
	read  ReadFunc[T]
	ready chan result[T]
	used  chan struct{} // says that the last result may be overwritten
}

type result[T any] struct {
	value T
	err   error
}

// run reads the inputs first, first+stride and so on, below count.
func (w worker[T]) run(ctx context.Context, first, count, stride int) {
	for i := first; i < count && ctx.Err() == nil; i += stride {
		value, err := w.read(ctx, i)
		w.ready <- result[T]{value, err}
		select {
		case <-w.used:
		case <-ctx.Done():
		}
	}
}

// handOver waits for the worker's next input, and gives it to use.
func (w worker[T]) handOver(ctx context.Context, index int, use UseFunc[T]) error {
	select {
	case next := <-w.ready:
		if ctx.Err() != nil {
			return ctx.Err() // the read may have been cut short, which is no fault of the input
		}
		if err := use(index, next.value, next.err); err != nil {
			return err
		}
		w.used <- struct{}{}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ReadInput gives read the content of an input, and closes it. The content comes
// from open, or from the file at path if open is nil. Errors leave out the path,
// because the caller adds it to all of them.
func ReadInput[T any](path string, open func() (io.ReadCloser, error), read func(io.Reader) (T, error)) (T, error) {
	if open == nil {
		open = func() (io.ReadCloser, error) { return os.Open(path) }
	}
	r, err := open()
	if err != nil {
		var zero T
		return zero, withoutPath(err, path)
	}
	defer r.Close()
	value, err := read(r)
	return value, withoutPath(err, path)
}

func withoutPath(err error, path string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		return pathErr.Err
	}
	return err
}

// WithContext returns a reader of r that fails with the error of ctx once that
// has ended. It does not interrupt a read that is under way.
func WithContext(ctx context.Context, r io.Reader) io.Reader {
	return contextReader{ctx, r}
}

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
