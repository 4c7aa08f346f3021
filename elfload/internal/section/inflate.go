package section

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// A Codec starts to decompress a stream that is said to hold size bytes.
type Codec func(r io.Reader, size uint64) (io.ReadCloser, error)

// Zlib is the Codec of zlib streams.
func Zlib(r io.Reader, _ uint64) (io.ReadCloser, error) {
	return zlib.NewReader(bufio.NewReaderSize(r, pageSize))
}

// Zstd is the Codec of Zstandard streams. It starts no goroutine.
func Zstd(r io.Reader, size uint64) (io.ReadCloser, error) {
	// A frame's window is allocated before any data backs it.
	window := min(max(2*size, 8<<20), 128<<20)
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// Inflate returns the size bytes that s holds in compressed form. They are
// decompressed only as far as they are read, and then kept.
func (s *Section) Inflate(codec Codec, size uint64) *Section {
	z := &inflated{codec: codec, source: source{s.Scan().At(0)}, size: size}
	z.blocks.Store(new([][]byte))
	return &Section{store: z, blame: s.blame, size: size}
}

const blockSize = 64 << 10

type inflated struct {
	size   uint64
	blocks atomic.Pointer[[][]byte] // only grows

	mu     sync.Mutex
	codec  Codec
	source source
	stream io.ReadCloser
	err    error
}

func (z *inflated) window(offset uint64) ([]byte, uint64, error) {
	i := offset / blockSize
	for {
		if blocks := *z.blocks.Load(); i < uint64(len(blocks)) {
			return blocks[i], i * blockSize, nil
		}
		if err := z.growToward(i); err != nil {
			return nil, 0, err
		}
	}
}

// growToward adds one block, unless block i is there by now.
func (z *inflated) growToward(i uint64) error {
	z.mu.Lock()
	defer z.mu.Unlock()
	blocks := *z.blocks.Load()
	if i < uint64(len(blocks)) {
		return nil
	}
	if z.err != nil {
		return z.err
	}
	block, err := z.next(z.size - uint64(len(blocks))*blockSize)
	if err != nil {
		if z.err = z.source.err; z.err == nil {
			z.err = fmt.Errorf("%w: cannot decompress %d bytes: %s", ErrMalformed, z.size, err.Error())
		}
		return z.err
	}
	blocks = append(blocks, block)
	z.blocks.Store(&blocks)
	return nil
}

// next decompresses the first block of the bytes that are left.
func (z *inflated) next(left uint64) (block []byte, err error) {
	if z.stream == nil {
		if z.stream, err = z.codec(&z.source, z.size); err != nil {
			return nil, err
		}
	}
	block = make([]byte, min(left, blockSize))
	if _, err := io.ReadFull(z.stream, block); err != nil || left > blockSize {
		return block, err
	}
	// Reading past the end verifies the checksum.
	switch _, err := io.ReadFull(z.stream, make([]byte, 1)); {
	case err == nil:
		return nil, errors.New("the stream is longer")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	err = z.stream.Close()
	z.stream, z.source = nil, source{}
	return block, err
}

// A source feeds a section to a decompressor.
type source struct{ Cursor }

func (s *source) Read(p []byte) (int, error) {
	if s.Left() == 0 && s.err == nil {
		return 0, io.EOF
	}
	return len(s.AppendBytes(p[:0], min(uint64(len(p)), s.Left()))), s.err
}
