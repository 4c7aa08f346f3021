// Package chunk reads a stream, plain or compressed, into buffers that are
// counted and reused. One goroutine reads on while others decode the bytes that
// it has passed, without a copy.
package chunk

import (
	"sync"
	"sync/atomic"
)

// Size is how much is read at once: enough to make system calls and locks
// rare, and little enough to stay in a core's cache.
const Size = 256 << 10

// A Chunk is a buffer that input is read into and samples are decoded from.
// It goes back to its pool when its last reference is released. It is safe for
// concurrent use.
type Chunk struct {
	buf  []byte
	refs atomic.Int32
	pool *Pool
}

// Retain adds a reference, and returns c.
func (c *Chunk) Retain() *Chunk {
	c.refs.Add(1)
	return c
}

// Release drops n references. A nil Chunk has none to drop.
func (c *Chunk) Release(n int) {
	if c == nil {
		return
	}
	left := c.refs.Add(int32(-n))
	if left == 0 {
		c.pool.put(c)
	}
}

// A Pool recycles chunks of one size. It is safe for concurrent use.
type Pool struct {
	size int
	mu   sync.Mutex
	free []*Chunk
}

// NewPool returns a pool of chunks of the given size.
func NewPool(size int) *Pool { return &Pool{size: size} }

// get returns a chunk of at least size bytes, with one reference.
func (p *Pool) get(size int) *Chunk {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 && size <= p.size {
		c := p.free[last]
		p.free = p.free[:last]
		return c.Retain()
	}
	c := &Chunk{buf: make([]byte, max(size, p.size)), pool: p}
	return c.Retain()
}

// put keeps c for reuse, unless it was made larger for one long line or section.
func (p *Pool) put(c *Chunk) {
	if len(c.buf) != p.size {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, c)
}
