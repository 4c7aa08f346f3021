package perf

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the largest window that perf's highest level, or the zstd
// command without a special flag, can use. A frame's header decides how much is
// allocated.
const maxZstdWindow = 128 << 20

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

func isZstd(head []byte) bool {
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18" // as from pzstd
	return skippable || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd"))
}

// A decompressor yields a limited amount of decompressed data. It tells damage
// from the errors of its source, and passes on io.ErrUnexpectedEOF for a cut.
type decompressor struct {
	name   string
	source errorKeeper
	data   io.Reader
	size   int64
	limit  int64
}

func decompressGzip(r io.Reader, opts *ReadOptions) (io.Reader, error) {
	d := &decompressor{name: "gzip", source: errorKeeper{r: r}, limit: opts.MaxDecompressedSize}
	data, err := gzip.NewReader(&d.source)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, errorAt(0, ErrTruncated, "the input ends inside its gzip header")
	}
	d.data = data
	return d, d.explain(err)
}

func decompressZstd(r io.Reader, opts *ReadOptions) (io.Reader, error) {
	d := &decompressor{name: "zstd", source: errorKeeper{r: r}, limit: opts.MaxDecompressedSize}
	// At concurrency 1 the decoder starts no goroutine, needs no closing, and
	// reads no further than the block that it yields.
	data, err := zstd.NewReader(&d.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxZstdWindow))
	d.data = data
	return d, d.explain(err)
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.data.Read(p)
	if d.size += int64(n); d.size > d.limit {
		return 0, errorAt(0, ErrLimit, "%s data decompresses to more than MaxDecompressedSize, %d bytes", d.name, d.limit)
	}
	return n, d.explain(err)
}

func (d *decompressor) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case d.source.err != nil:
		return d.source.err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errorAt(0, ErrLimit, "zstd data needs a window over %d bytes: decompress it with zstd -d --long=31", maxZstdWindow)
	}
	return errorAt(d.size, ErrMalformed, "damaged %s data: %v", d.name, err)
}

// An errorKeeper remembers the error, other than io.EOF, that its reader gave.
type errorKeeper struct {
	r   io.Reader
	err error
}

func (k *errorKeeper) Read(p []byte) (int, error) {
	n, err := k.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		k.err = err
	}
	return n, err
}
