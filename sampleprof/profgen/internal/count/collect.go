package count

import (
	"context"
	"io"
	"reflect"
	"sync"

	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// readers lets only one goroutine at a time read each source, though a read may outlive
// the call that began it. The zero value is ready to use.
type readers struct {
	mu   sync.Mutex
	busy map[Source]chan struct{} // each is closed once its source is free
}

// acquire waits until nothing reads a source, and returns what to call after reading it.
func (r *readers) acquire(ctx context.Context, source Source) (release func(), err error) {
	if !reflect.ValueOf(source).Comparable() {
		return func() {}, nil // It cannot be told from others.
	}
	for {
		release, free := r.tryAcquire(source)
		if release != nil {
			return release, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryAcquire returns either the function that frees a source, or what to wait for.
func (r *readers) tryAcquire(source Source) (release func(), free <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy[source] != nil {
		return nil, r.busy[source]
	}
	if r.busy == nil {
		r.busy = make(map[Source]chan struct{})
	}
	r.busy[source] = make(chan struct{})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(r.busy[source])
		delete(r.busy, source)
	}, nil
}

// Collect counts a source until it or the context ends. A read that is then
// blocked is left to finish, and its records are counted too.
func (s *Stream) Collect(ctx context.Context, source Source) error {
	release, err := s.readers.acquire(ctx, source)
	if err != nil {
		return err
	}
	recording := &Recording{Source: source}
	info := recording.Info()
	done := make(chan error, 1)
	go func() {
		defer release()
		done <- s.readAll(ctx, recording)
	}()
	_, err = await(ctx, done, info)
	return err
}

func (s *Stream) readAll(ctx context.Context, recording *Recording) error {
	if recording.Info().Format == perf.Text {
		recording.Frames = stacks.Undecided
	}
	var batch perf.Batch
	for ctx.Err() == nil {
		err := recording.Source.ReadBatch(&batch)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
			s.noteProblems(recording.Info())
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.AddBatch(&batch, &recording.Frames); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *Stream) noteProblems(info perf.Info) {
	s.counting.Lock()
	defer s.counting.Unlock()
	read := reading{name: streamName, info: info, tally: newTally()}
	s.period.notes = distinct.Append(s.period.notes, read.inputProblems(&s.config)...)
}
