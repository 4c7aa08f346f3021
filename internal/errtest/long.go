package errtest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
)

// Huge is the length of a tail that no reader may keep in memory.
const Huge = 3 << 30

// Zeros is a pattern for [Repeat].
var Zeros = []byte{0}

// Junk returns patterns for [Repeat], by name. None has a run of zeros.
func Junk() map[string][]byte {
	random := make([]byte, 1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // which never fails
	return map[string][]byte{"letters": []byte("x"), "ones": {1}, "all bits": {0xff}, "random": random}
}

// A Stream is a generated input whose size its reader cannot know, like a pipe.
type Stream struct {
	io.Reader
	Consumed int64
}

// Join returns a stream of the parts, one after another.
func Join(parts ...io.Reader) *Stream { return &Stream{Reader: io.MultiReader(parts...)} }

// Tailed returns a stream of head, and then [Huge] bytes of a pattern.
func Tailed(head, pattern []byte) *Stream { return Join(bytes.NewReader(head), Repeat(pattern, Huge)) }

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.Consumed += int64(n)
	return n, err
}

// Repeat returns a reader of size bytes, which repeat a pattern.
func Repeat(pattern []byte, size int64) io.Reader {
	const leastBlock = 16 << 10
	block := bytes.Repeat(pattern, leastBlock/len(pattern)+1)
	return io.LimitReader(&repeater{block: block}, size)
}

type repeater struct {
	block []byte
	at    int
}

func (r *repeater) Read(p []byte) (int, error) {
	n := copy(p, r.block[r.at:])
	r.at = (r.at + n) % len(r.block)
	return n, nil
}

// Allocated returns how many bytes were allocated while f ran.
func Allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// CheckStops gives read a stream, of which it must consume at most the given
// number of bytes. It returns read's error.
func CheckStops(t *testing.T, name string, s *Stream, most int64, read func(io.Reader) error) error {
	t.Helper()
	err := read(io.LimitReader(s, 2*most)) // so that a failure does not exhaust memory
	if s.Consumed > most {
		t.Errorf("%s: read %d bytes, want at most %d; the error is %v", name, s.Consumed, most, err)
	}
	return err
}
