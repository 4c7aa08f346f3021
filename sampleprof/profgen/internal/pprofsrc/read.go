// Package pprofsrc reads a pprof profile as if it were a recording.
package pprofsrc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/lbr/perf"
)

// defaultMaxSize limits a profile's bytes. Unlike the other recordings it is read
// whole, and takes many times its size in memory.
const defaultMaxSize = 128 << 20

var gzipMagic = []byte{0x1f, 0x8b}

// Detect reports whether head begins a pprof profile, compressed or not.
func Detect(head []byte) bool { return filetype.Identify(head) == filetype.Pprof }

// parse reads a whole profile, compressed or not. An error of the reader is
// returned as it is.
func parse(in io.Reader, maxSize int64) (*profile.Profile, error) {
	maxSize = limit.Or(maxSize, defaultMaxSize)
	data, err := readAtMost(in, maxSize)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, gzipMagic) {
		data, err = decompress(data, maxSize)
		if err != nil {
			return nil, err
		}
	}
	prof, err := profile.ParseUncompressed(data)
	if err == nil {
		err = prof.CheckValid()
	}
	if err != nil {
		return nil, malformed(err)
	}
	return prof, nil
}

func decompress(data []byte, maxSize int64) ([]byte, error) {
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = readAtMost(z, maxSize)
	}
	switch {
	case err == nil || errors.Is(err, perf.ErrLimit):
		return data, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: the pprof profile ends inside its gzip stream", perf.ErrTruncated)
	}
	return nil, malformed(err)
}

func readAtMost(in io.Reader, maxSize int64) ([]byte, error) {
	oneTooMany := max(maxSize, maxSize+1) // maxSize itself if the sum overflows
	data, err := io.ReadAll(io.LimitReader(in, oneTooMany))
	if int64(len(data)) > maxSize {
		return nil, fmt.Errorf("%w: the pprof profile has over %d bytes; raise ReadOptions.MaxDecompressedSize",
			perf.ErrLimit, maxSize)
	}
	return data, err
}

func malformed(cause error) error {
	return fmt.Errorf("%w: reading it as a pprof profile: %w", perf.ErrMalformed, cause)
}
