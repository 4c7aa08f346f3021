package gopgo

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// WriteOptions configure [Write]. Nil means the zero value.
type WriteOptions struct {
	_ [0]func()

	// Uncompressed leaves out the usual gzip layer. Go's tools read both forms.
	Uncompressed bool
}

// Write writes a profile in pprof's format. Unlike [profile.Profile.Write] it
// reports every error of w, and it refuses a profile that is inconsistent or,
// with [ErrNoSamples], empty: the compiler would pass over that in silence.
func Write(w io.Writer, prof *profile.Profile, opts *WriteOptions) error {
	if len(prof.Sample) == 0 {
		return fmt.Errorf("%w: the profile is empty", ErrNoSamples)
	}
	if err := prof.CheckValid(); err != nil {
		return fmt.Errorf("the profile is inconsistent: %w", err)
	}
	opts = cmp.Or(opts, new(WriteOptions))
	if opts.Uncompressed {
		return prof.WriteUncompressed(w)
	}
	z := gzip.NewWriter(w)
	if err := prof.WriteUncompressed(z); err != nil {
		return err
	}
	return z.Close()
}

// WriteFile is [Write] to a file, which is replaced whole or not at all.
func WriteFile(path string, prof *profile.Profile, opts *WriteOptions) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error { return Write(w, prof, opts) })
}
