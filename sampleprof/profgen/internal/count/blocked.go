package count

import (
	"context"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
)

// patience is how long a read may go on after its context has ended, before it is taken
// to be blocked. A caller may free a source once its run has returned, so a read that is
// merely at work must be waited for.
const patience = 250 * time.Millisecond

// await returns the outcome of some reading, and whether that has ended. It gives up
// soon after ctx ends, unless the input is a file, which cannot block.
func await(ctx context.Context, done <-chan error, input perf.Info) (hasEnded bool, err error) {
	select {
	case err := <-done:
		return true, err
	case <-ctx.Done():
	}
	if input.Size > 0 {
		return true, <-done
	}
	select {
	case err := <-done:
		return true, err
	case <-time.After(patience):
		return false, ctx.Err()
	}
}

// readBatch returns when ctx ends, even if the source does not. It then leaves the
// batch to the source.
func (r *Recording) readBatch(ctx context.Context, batch *perf.Batch) error {
	if !r.MayBlock || ctx.Done() == nil {
		return r.Source.ReadBatch(batch)
	}
	info := r.Info()
	done := make(chan error, 1)
	go func() { done <- r.Source.ReadBatch(batch) }()
	hasEnded, err := await(ctx, done, info)
	if !hasEnded {
		r.lastInfo = &info
	}
	return err
}
