package fit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/pprofread"
	"github.com/pgokit/pgokit/sampleprof"
)

// CheckReader reads a profile, and calls [CheckGo] if it is a pprof profile and [Check]
// otherwise. For a file of either kind that is damaged, its errors are those of
// [sampleprof.Read]. A file of no bytes gives [ErrEmpty].
func CheckReader(ctx context.Context, r io.Reader, bins []*elfload.File, opts *Options) (*Report, error) {
	limits := cmp.Or(cmp.Or(opts, new(Options)).Read, new(sampleprof.ReadOptions))
	in := bufio.NewReaderSize(r, filetype.TextHeadSize)
	head, err := in.Peek(filetype.TextHeadSize)
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // A wrapped EOF is a failed read.
		return nil, err
	case len(head) == 0:
		return nil, fmt.Errorf("%w: the file has no bytes", ErrEmpty)
	case pprofread.Detect(head):
		prof, err := pprofread.Read(in, limits.MaxDecompressedSize, readErrors)
		if err != nil {
			return nil, err
		}
		return CheckGo(ctx, prof, bins, opts)
	}
	prof, err := sampleprof.Read(in, limits)
	if err != nil {
		return nil, err
	}
	return Check(ctx, prof, bins, opts)
}

var readErrors = pprofread.Errors{
	Malformed: sampleprof.ErrMalformed, Truncated: sampleprof.ErrTruncated, Limit: sampleprof.ErrLimit,
}
