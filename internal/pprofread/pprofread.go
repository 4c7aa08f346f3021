// Package pprofread reads a pprof profile within a limit on its size.
package pprofread

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
)

// defaultMaxSize limits a profile's bytes. It is read whole, and takes many times its
// size in memory.
const defaultMaxSize = 128 << 20

// Errors are those that a package's errors of reading wrap.
type Errors struct{ Malformed, Truncated, Limit error }

// Detect reports whether head begins a pprof profile, compressed or not.
func Detect(head []byte) bool { return filetype.Identify(head) == filetype.Pprof }

// Read reads a whole profile, compressed or not, of up to maxSize bytes or by default
// 128 MiB. An error of the reader is returned as it is.
func Read(in io.Reader, maxSize int64, e Errors) (*profile.Profile, error) {
	maxSize = limit.Or(maxSize, defaultMaxSize)
	data, err := e.readAtMost(in, maxSize)
	if err != nil {
		return nil, err
	}
	if filetype.Detect(data) == filetype.Gzip {
		data, err = e.decompress(data, maxSize)
		if err != nil {
			return nil, err
		}
	}
	prof, err := profile.ParseUncompressed(data)
	if err == nil {
		err = prof.CheckValid()
	}
	if err != nil {
		return nil, e.malformed(err)
	}
	return prof, nil
}

func (e Errors) decompress(data []byte, maxSize int64) ([]byte, error) {
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = e.readAtMost(z, maxSize)
	}
	switch {
	case err == nil || errors.Is(err, e.Limit):
		return data, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: the pprof profile ends inside its gzip stream", e.Truncated)
	}
	return nil, e.malformed(err)
}

func (e Errors) readAtMost(in io.Reader, maxSize int64) ([]byte, error) {
	oneTooMany := max(maxSize, maxSize+1) // maxSize itself if the sum overflows
	data, err := io.ReadAll(io.LimitReader(in, oneTooMany))
	if int64(len(data)) > maxSize {
		return nil, fmt.Errorf("%w: the pprof profile has over %d bytes; raise ReadOptions.MaxDecompressedSize",
			e.Limit, maxSize)
	}
	return data, err
}

func (e Errors) malformed(cause error) error {
	return fmt.Errorf("%w: reading it as a pprof profile: %w", e.Malformed, cause)
}
