package profgen

import (
	"context"
	"io"
	"slices"
)

// interruptible returns a reader of in whose reads return when ctx ends. One that
// can seek is a file or is in memory, and never blocks for long.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	if seeker, ok := in.(io.Seeker); ok {
		if _, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return in
		}
	}
	if ctx.Done() == nil {
		return in
	}
	return &interruptibleReader{ctx: ctx, in: in}
}

type interruptibleReader struct {
	ctx context.Context
	in  io.Reader
	// buffer takes the data first, since a read that was given up may still write there.
	buffer []byte
}

func (r *interruptibleReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.buffer = slices.Grow(r.buffer[:0], len(p))[:len(p)]
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(r.buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, r.buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
