package perf

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// chunkSize is how much is read at once: enough to make system calls and locks
// rare, and little enough to stay in a core's cache.
const chunkSize = 256 << 10

// A chunk is a buffer that input is read into and samples are decoded from.
// It goes back to its pool when the last of those that refer to it lets go.
type chunk struct {
	buf  []byte
	refs atomic.Int32
	pool *chunkPool
}

func (c *chunk) retain() *chunk {
	c.refs.Add(1)
	return c
}

// release drops n references. A nil chunk has none to drop.
func (c *chunk) release(n int) {
	if c != nil && c.refs.Add(int32(-n)) == 0 && len(c.buf) == c.pool.size {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		c.pool.free = append(c.pool.free, c)
	}
}

// A chunkPool recycles chunks of one size. It is safe for concurrent use.
type chunkPool struct {
	size int
	mu   sync.Mutex
	free []*chunk
}

// get returns a chunk of at least size bytes, with one reference.
func (p *chunkPool) get(size int) *chunk {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 && size <= p.size {
		c := p.free[last]
		p.free = p.free[:last]
		return c.retain()
	}
	return (&chunk{buf: make([]byte, max(size, p.size)), pool: p}).retain()
}

// An input is a stream of bytes that is read into chunks. Bytes that it has
// handed out never change while their chunk is retained.
type input struct {
	src   io.Reader
	pool  *chunkPool
	chunk *chunk
	rest  []byte // read, and not yet consumed
	pos   int64  // the offset of rest in the stream
	err   error  // what ended src: io.EOF, also if a decompressor found it cut
	cut   bool   // a decompressor found it cut

	// eager makes a read return with what has arrived rather than fill its
	// chunk, so that src is never asked for more than is needed.
	eager bool
}

// need reports whether n bytes are in in.rest, after reading if necessary.
func (in *input) need(n int) bool {
	for len(in.rest) < n && in.err == nil {
		in.read()
	}
	return len(in.rest) >= n
}

// read lengthens in.rest, or sets in.err.
func (in *input) read() {
	if len(in.rest) == cap(in.rest) {
		old := in.chunk
		in.chunk = in.pool.get(2 * len(in.rest))
		in.rest = append(in.chunk.buf[:0], in.rest...)
		old.release(1)
	}
	const patience = 100 // as in package bufio
	for idle := 0; in.err == nil && len(in.rest) < cap(in.rest); {
		var n int
		n, in.err = in.src.Read(in.rest[len(in.rest):cap(in.rest)])
		in.rest = in.rest[:len(in.rest)+n]
		if n > 0 && in.eager {
			break
		}
		if n > 0 {
			idle = 0
		} else if idle++; idle == patience && in.err == nil {
			in.err = io.ErrNoProgress
		}
	}
	if errors.Is(in.err, io.ErrUnexpectedEOF) {
		in.err, in.cut = io.EOF, true
	}
}

// take consumes and returns the first n bytes of in.rest.
func (in *input) take(n int) []byte {
	data := in.rest[:n]
	in.rest, in.pos = in.rest[n:], in.pos+int64(n)
	return data
}

// skip consumes n bytes, and reports whether there were that many.
func (in *input) skip(n uint64) bool {
	for n > 0 && in.need(1) {
		n -= uint64(len(in.take(int(min(n, uint64(len(in.rest)))))))
	}
	return n == 0
}

// failure returns the error that ended the input, unless that was its end.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// Read lets a decoder take over an input whose start has been looked at.
func (in *input) Read(p []byte) (int, error) {
	switch {
	case in.need(1):
		return copy(p, in.take(min(len(p), len(in.rest)))), nil
	case in.cut:
		return 0, io.ErrUnexpectedEOF
	}
	return 0, in.err
}
