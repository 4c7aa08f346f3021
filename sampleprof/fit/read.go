package fit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/sampleprof"
)

// CheckReader reads a profile, and calls [CheckGo] if it is a pprof profile and [Check]
// otherwise. For a file of either kind that is damaged, its errors are those of
// [sampleprof.Read]. A file of no bytes gives [ErrEmpty].
func CheckReader(ctx context.Context, r io.Reader, bins []*elfload.File, opts *Options) (*Report, error) {
	opts = cmp.Or(opts, new(Options))
	in := bufio.NewReaderSize(r, filetype.TextHeadSize)
	head, err := in.Peek(filetype.TextHeadSize)
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // A wrapped EOF is a failed read.
		return nil, err
	case len(head) == 0:
		return nil, fmt.Errorf("%w: the file has no bytes", ErrEmpty)
	case filetype.Identify(head) == filetype.Pprof:
		prof, err := readPprof(in, limit.Or(opts.Read.MaxDecompressedSize, defaultMaxPprofSize))
		if err != nil {
			return nil, err
		}
		return CheckGo(ctx, prof, bins, opts)
	}
	prof, err := sampleprof.Read(in, &opts.Read)
	if err != nil {
		return nil, err
	}
	return Check(ctx, prof, bins, opts)
}

const defaultMaxPprofSize = 128 << 20

func readPprof(r io.Reader, maxSize int64) (*profile.Profile, error) {
	data, err := readAtMost(r, maxSize)
	if err == nil && filetype.Detect(data) == filetype.Gzip {
		data, err = decompress(data, maxSize)
	}
	if err != nil {
		return nil, err
	}
	prof, err := profile.ParseUncompressed(data)
	if err != nil {
		return nil, malformedPprof(err)
	}
	return prof, nil
}

func decompress(data []byte, maxSize int64) ([]byte, error) {
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = readAtMost(z, maxSize)
	}
	switch {
	case err == nil || errors.Is(err, sampleprof.ErrLimit):
		return data, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: the pprof profile ends inside its gzip stream", sampleprof.ErrTruncated)
	}
	return nil, malformedPprof(err)
}

func readAtMost(r io.Reader, maxSize int64) ([]byte, error) {
	oneTooMany := max(maxSize, maxSize+1) // maxSize itself if the sum overflows
	data, err := io.ReadAll(io.LimitReader(r, oneTooMany))
	if int64(len(data)) > maxSize {
		return nil, fmt.Errorf("%w: the pprof profile has over %d bytes; raise ReadOptions.MaxDecompressedSize",
			sampleprof.ErrLimit, maxSize)
	}
	return data, err
}

func malformedPprof(cause error) error {
	return fmt.Errorf("%w: reading it as a pprof profile: %w", sampleprof.ErrMalformed, cause)
}
