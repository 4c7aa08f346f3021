package cursor

import (
	"bytes"
	"io"
	"math"
	"os"
	"strings"
)

const (
	// readAhead is how much more is read than was asked for.
	readAhead = 64 << 10

	// A file of up to tinyFile bytes is read whole at once, and one of up to
	// smallFile as soon as a parser has got past its start.
	tinyFile  = 512 << 10
	smallFile = 64 << 20

	// maxSize is more than memory can hold. An input counts as this long until
	// its end is known.
	maxSize = min(1<<48, math.MaxInt)
)

// An Input is a file or a stream that comes into memory only as far as its
// cursors read. So a parser that stops at the first damage has not read the rest.
//
// Bytes that a cursor has returned stay as they are until [Input.Reset]. The
// zero value is empty.
type Input struct {
	r      io.Reader // nil once it has ended or failed
	err    error
	data   []byte // what has arrived, from the origin on
	origin int64  // what offsets count from
	unread int64  // the bytes left in r, or UnknownSize
	buffer []byte // the largest that data has had, for the next input
}

// UnknownSize is the size of a stream, such as a pipe.
const UnknownSize = -1

// A Sized is a reader whose size is known, though its type does not show it.
type Sized struct {
	io.Reader
	Size int64 // from [SizeOf]
}

// SizeOf returns the number of bytes that r has left, or [UnknownSize]. It goes
// by concrete types, since a reader that embeds a file may decompress it.
func SizeOf(r io.Reader) int64 {
	switch r := r.(type) {
	case Sized:
		return r.Size
	case *bytes.Reader:
		return int64(r.Len())
	case *bytes.Buffer:
		return int64(r.Len())
	case *strings.Reader:
		return int64(r.Len())
	case *os.File:
		info, err := r.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return UnknownSize
		}
		position, err := r.Seek(0, io.SeekCurrent)
		if err == nil && position <= info.Size() {
			return info.Size() - position
		}
	}
	return UnknownSize
}

// InMemory returns an input of data, which it never changes.
func InMemory(data []byte) *Input { return &Input{data: data} }

// Reset makes in an input of r, in the memory of the previous one.
func (in *Input) Reset(r io.Reader) {
	*in = Input{r: r, data: in.buffer[:0], unread: SizeOf(r), buffer: in.buffer}
	if in.size() <= tinyFile {
		in.fill(in.size())
	}
	in.fill(1)
}

// Cursor returns a little-endian cursor over the input, as [New] does.
func (in *Input) Cursor(name string, sentinels *Sentinels) Cursor {
	c := New(in.data, 0, name, sentinels)
	if in.r != nil {
		c.in = in
		c.end = maxSize
	}
	return c
}

// Arrived returns the number of bytes that are in memory.
func (in *Input) Arrived() int { return len(in.data) }

// Ended reports whether all of the input is in memory.
func (in *Input) Ended() bool { return in.r == nil }

// Origin returns the place in the file from which offsets count.
func (in *Input) Origin() int64 { return in.origin }

// Err returns the reader's error, which a cursor takes for the end of the input.
// So it overrules what a parser has found.
func (in *Input) Err() error { return in.err }

// Finish is [Input.Err] for when the parser is done. It first reads a little
// further, since a reader that verifies a checksum fails only at its end.
func (in *Input) Finish() error {
	if in.r != nil {
		_, in.err = io.Copy(io.Discard, io.LimitReader(in.r, readAhead))
		in.r = nil
	}
	return in.err
}

// Advance moves the origin past n bytes that have arrived. Earlier cursors must
// not read on.
func (in *Input) Advance(n int) {
	in.data = in.data[n:]
	in.origin += int64(n)
}

// SkipZeros moves the origin past any number of zeros, and returns how many there
// were. A long run of them takes no memory.
func (in *Input) SkipZeros() int64 {
	const longRun = 4 << 10 // a shorter one is not worth moving what follows it
	start := in.origin
	for {
		in.fill(1)
		n := LeadingZeros(in.data)
		if n == 0 {
			return in.origin - start
		}
		if in.r == nil || n < min(longRun, len(in.data)) {
			in.Advance(n)
			continue
		}
		in.data = in.data[:copy(in.data, in.data[n:])]
		in.origin += int64(n)
	}
}

// LeadingZeros returns the number of zeros that begin b.
func LeadingZeros(b []byte) int {
	var zeros [256]byte
	rest := b
	for bytes.HasPrefix(rest, zeros[:]) { // many times as fast as trimming
		rest = rest[len(zeros):]
	}
	return len(b) - len(bytes.TrimLeft(rest, "\x00"))
}

// size returns the offset of the end, or maxSize if that is not known yet.
func (in *Input) size() int {
	switch {
	case in.r == nil:
		return len(in.data)
	case in.unread == UnknownSize:
		return maxSize
	}
	return len(in.data) + int(min(in.unread, int64(maxSize-len(in.data))))
}

// fill reads until n bytes are in memory, or the input ends.
func (in *Input) fill(n int) {
	if n <= len(in.data) {
		return
	}
	if len(in.data) > 0 && in.size() <= smallFile {
		n = max(n, in.size())
	}
	target := n + min(readAhead, maxSize-n)
	for in.r != nil && len(in.data) < target {
		if len(in.data) == cap(in.data) || in.unread > 0 && cap(in.data) < min(target, in.size()) {
			in.grow(target)
		}
		in.read(min(target, cap(in.data)))
	}
}

// grow moves the data to a larger buffer. The target comes from the input, so it
// is believed only as far as a file's size bears it out.
func (in *Input) grow(target int) {
	size := max(len(in.data)+min(len(in.data), maxSize-len(in.data)), bytes.MinRead)
	if in.unread != UnknownSize {
		const slack = 8 // an eighth more often holds what is asked for next
		size = max(size, target+min(target/slack, maxSize-target))
		size = min(size, min(in.size(), maxSize-1)+1) // one more byte finds the end
	}
	in.data = append(make([]byte, 0, size), in.data...)
	if size > cap(in.buffer) {
		in.buffer = in.data
	}
}

// read reads once, up to an offset that the buffer has room for.
func (in *Input) read(end int) {
	n, err := in.r.Read(in.data[len(in.data):end])
	in.data = in.data[:len(in.data)+n]
	in.unread = max(in.unread-int64(n), UnknownSize) // a file may have grown
	if err != nil {
		in.r = nil
	}
	if err != io.EOF { // A wrapped EOF is a failed read.
		in.err = err
	}
}
