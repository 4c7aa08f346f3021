package chunk

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// maxZstdWindow is the largest window that perf's highest level, or the zstd
// command without a special flag, can use. A frame's header decides how much is
// allocated.
const maxZstdWindow = 128 << 20

// Gunzip returns a source of up to maxSize bytes that are decompressed from r.
// It ends as an [Input] expects, and fails with r's error or a [*fault.Error].
func Gunzip(r io.Reader, maxSize int64) (io.Reader, error) {
	d := &decompressor{name: "gzip", source: errorKeeper{r: r}, maxSize: maxSize}
	data, err := gzip.NewReader(&d.source)
	d.data = data
	err = d.explain(err)
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one is r's failure
		return nil, fault.At(0, fault.ErrTruncated, "the input ends inside its gzip header")
	}
	return d, err
}

// Unzstd is like [Gunzip] for zstd. It reads no further in r than the block
// that it is yielding.
func Unzstd(r io.Reader, maxSize int64) (io.Reader, error) {
	d := &decompressor{name: "zstd", source: errorKeeper{r: r}, maxSize: maxSize}
	// At concurrency 1 the decoder starts no goroutine, and needs no closing.
	data, err := zstd.NewReader(&d.source,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxZstdWindow))
	d.data = data
	return d, d.explain(err)
}

// A decompressor limits the output of a decoder, and explains its errors.
type decompressor struct {
	name    string
	source  errorKeeper
	data    io.Reader
	size    int64
	maxSize int64
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.data.Read(p)
	d.size += int64(n)
	if d.size > d.maxSize {
		return 0, fault.At(0, fault.ErrLimit,
			"%s data decompresses to more than %d bytes; raise ReadOptions.MaxDecompressedSize", d.name, d.maxSize)
	}
	return n, d.explain(err)
}

// explain tells damaged data from a cut, and from an error of the source.
func (d *decompressor) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case d.source.err != nil:
		return d.source.err
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return io.ErrUnexpectedEOF
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.At(0, fault.ErrLimit,
			"zstd data needs a window over %d bytes: decompress it with zstd -d --long=31", maxZstdWindow)
	}
	return fault.At(d.size, fault.ErrMalformed, "damaged %s data: %v", d.name, err)
}

// An errorKeeper remembers the error, other than io.EOF, that its reader gave.
type errorKeeper struct {
	r   io.Reader
	err error
}

func (k *errorKeeper) Read(p []byte) (int, error) {
	n, err := k.r.Read(p)
	if err != nil && err != io.EOF {
		k.err = err
	}
	return n, err
}
