package section

import (
	"bufio"
	"cmp"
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
	const minWindow, maxWindow = 8 << 20, 128 << 20
	window := min(max(2*size, minWindow), maxWindow)
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// Inflate returns the size bytes that s holds in compressed form. They are
// decompressed only as far as they are read, and then kept.
func (s *Section) Inflate(codec Codec, size uint64) *Section {
	z := &inflated{compressed: s, codec: codec, size: size}
	z.blocks.Store(new([][]byte))
	return &Section{store: z, blame: s.blame, size: size}
}

const blockSize = 64 << 10

// inflated is the store of a compressed section.
type inflated struct {
	compressed *Section
	codec      Codec
	size       uint64
	blocks     atomic.Pointer[[][]byte] // only grows

	mu     sync.Mutex
	source Reader
	stream io.ReadCloser // at the end of blocks; nil if it has to be started
	fault  error         // of the compressed bytes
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
	if z.fault != nil {
		return z.fault
	}
	block, err := z.readBlock(uint64(len(blocks)) * blockSize)
	// A decompressor reads ahead, and would report a failed read only later.
	if readErr := z.source.Err(); readErr != nil {
		z.stop()
		return readErr
	}
	if err != nil {
		z.stop()
		z.fault = fmt.Errorf("%w: cannot decompress %d bytes: %s", ErrMalformed, z.size, err.Error())
		return z.fault
	}
	blocks = append(blocks, block)
	z.blocks.Store(&blocks)
	if uint64(len(blocks))*blockSize >= z.size {
		z.stop()
	}
	return nil
}

// start makes a stream that is at offset. That is 0, unless a read has failed:
// a decompressor cannot go on after that, so it starts again.
func (z *inflated) start(offset uint64) error {
	z.source = *z.compressed.Reader()
	stream, err := z.codec(&z.source, z.size)
	if err != nil {
		return err
	}
	z.stream = stream
	_, err = io.CopyN(io.Discard, stream, int64(offset))
	return err
}

// stop frees the stream and its buffers.
func (z *inflated) stop() {
	if z.stream != nil {
		_ = z.stream.Close() // It only repeats an error that Read has returned.
	}
	z.stream = nil
	z.source = Reader{}
}

// readBlock decompresses the next block, which begins at offset.
func (z *inflated) readBlock(offset uint64) ([]byte, error) {
	if z.stream == nil {
		if err := z.start(offset); err != nil {
			return nil, err
		}
	}
	left := z.size - offset
	block := make([]byte, min(left, blockSize))
	if _, err := io.ReadFull(z.stream, block); err != nil {
		return nil, err
	}
	if left > blockSize {
		return block, nil
	}
	// Reading past the end verifies the checksum.
	_, err := io.ReadFull(z.stream, make([]byte, 1))
	if err == io.EOF {
		return block, nil
	}
	return nil, cmp.Or(err, errors.New("the stream is longer"))
}

// A Reader feeds a section to a decompressor. Its cursor keeps the error of a failed read.
type Reader struct{ Cursor }

// Reader returns one for a pass over s.
func (s *Section) Reader() *Reader { return &Reader{s.Scan().At(0)} }

func (s *Reader) Read(p []byte) (int, error) {
	if s.Left() == 0 && s.err == nil {
		return 0, io.EOF
	}
	return len(s.AppendBytes(p[:0], min(uint64(len(p)), s.Left()))), s.err
}
