package chunk

import "io"

// An Input is a stream of bytes that is read into chunks. Bytes that it has
// handed out never change while their chunk is retained.
//
// Its source ends cleanly with [io.EOF], and is cut if it ends with
// [io.ErrUnexpectedEOF], as a decompressor does. Any other error is a failure,
// even one that wraps one of those.
type Input struct {
	src   io.Reader
	pool  *Pool
	eager bool

	chunk  *Chunk
	rest   []byte // read, and not yet consumed
	offset int64  // of rest in the stream
	err    error  // what ended src
}

// NewInput returns an Input that fills a whole chunk each time that it reads.
func NewInput(src io.Reader, pool *Pool) *Input {
	return &Input{src: src, pool: pool}
}

// NewEagerInput returns an Input that stops reading as soon as some bytes have
// arrived, so that src is never asked for more than is needed.
func NewEagerInput(src io.Reader, pool *Pool) *Input {
	return &Input{src: src, pool: pool, eager: true}
}

// Bytes returns what has been read and not yet consumed.
func (in *Input) Bytes() []byte { return in.rest }

// Chunk returns the chunk that holds Bytes, and what Take has just returned.
func (in *Input) Chunk() *Chunk { return in.chunk }

// Offset returns the number of bytes that have been consumed.
func (in *Input) Offset() int64 { return in.offset }

// Ended reports whether the source has ended in any way, so that Bytes is all
// that is left.
func (in *Input) Ended() bool { return in.err != nil }

// Cut reports whether the source said that it ended too early.
func (in *Input) Cut() bool {
	return in.err == io.ErrUnexpectedEOF //nolint:errorlint // a wrapped one is a failure
}

// Err returns the error with which the source failed, if it did.
func (in *Input) Err() error {
	if in.err == io.EOF || in.Cut() { //nolint:errorlint // a wrapped one is a failure
		return nil
	}
	return in.err
}

// Need reports whether Bytes has n bytes, after reading if necessary.
func (in *Input) Need(n int) bool {
	for len(in.rest) < n && in.err == nil {
		in.Fill()
	}
	return len(in.rest) >= n
}

// Fill lengthens Bytes, unless the source ends.
func (in *Input) Fill() {
	in.makeRoom()
	const maxEmptyReads = 100 // as in package bufio
	emptyReads := 0
	for in.err == nil && len(in.rest) < cap(in.rest) {
		n, err := in.src.Read(in.rest[len(in.rest):cap(in.rest)])
		in.rest = in.rest[:len(in.rest)+n]
		in.err = err
		if n > 0 {
			if in.eager {
				return
			}
			emptyReads = 0
			continue
		}
		emptyReads++
		if emptyReads == maxEmptyReads && err == nil {
			in.err = io.ErrNoProgress
		}
	}
}

// Append lengthens Bytes by as much of p as fits in a chunk, and returns how much
// that was. It is for an Input that has no source.
func (in *Input) Append(p []byte) int {
	in.makeRoom()
	n := copy(in.rest[len(in.rest):cap(in.rest)], p)
	in.rest = in.rest[:len(in.rest)+n]
	return n
}

// makeRoom moves Bytes to a new chunk if nothing fits behind it.
func (in *Input) makeRoom() {
	if len(in.rest) < cap(in.rest) {
		return
	}
	old := in.chunk
	in.chunk = in.pool.get(2 * len(in.rest))
	in.rest = append(in.chunk.buf[:0], in.rest...)
	old.Release(1)
}

// Take consumes and returns the first n of Bytes.
func (in *Input) Take(n int) []byte {
	data := in.rest[:n]
	in.rest = in.rest[n:]
	in.offset += int64(n)
	return data
}

// Skip consumes n bytes, and reports whether there were that many.
func (in *Input) Skip(n uint64) bool {
	for n > 0 && in.Need(1) {
		step := min(n, uint64(len(in.rest)))
		in.Take(int(step))
		n -= step
	}
	return n == 0
}

// Read lets a decoder take over an Input whose start has been looked at.
func (in *Input) Read(p []byte) (int, error) {
	if !in.Need(1) {
		return 0, in.err
	}
	return copy(p, in.Take(min(len(p), len(in.rest)))), nil
}
