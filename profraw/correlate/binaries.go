package correlate

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/pgokit/pgokit/profraw"
)

// ErrNoBinary reports that none of the binaries is known to have written a profile.
// The message has the build id that was wanted.
var ErrNoBinary = errors.New("no binary for the counters-only profile")

// Options adjust [Open]. A nil pointer and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// Inputs are more binaries, which need not be files. Each is treated like a file whose
	// own path was given to Open.
	Inputs []Input

	// MaxDecompressedSize limits, in bytes, the names of a binary's functions and
	// each of its compressed sections. 0 means 256 MiB for the names and 1 GiB for
	// a section.
	MaxDecompressedSize int64
}

// An Input is a binary or a debug file that the caller holds.
type Input struct {
	_ [0]func()

	Name   string      // for errors
	Reader io.ReaderAt // must stay readable for as long as the Binaries are used
}

// Binaries is a set of executables, shared libraries and debug files, in which the
// functions of counters-only profiles are looked up. It is safe for concurrent use. It
// keeps no file open, and so needs no closing. The zero value is an empty set.
type Binaries struct {
	_ [0]func()

	byID       map[profraw.BinaryID][]*binary
	named      []*binary // those that were not just found in a directory
	count      int
	unreadable error // the first fault of a file that the search passed over

	answers memo[query, []profraw.Record]
}

// Open finds the binaries at the given paths. Each path is that of an executable, a shared
// library, a separate debug file, or a directory. A directory is searched to any depth,
// through symbolic links too, and its files that are not instrumented binaries are passed
// over. A file whose own path is given must be an instrumented binary, and a dSYM bundle
// whose path is given must hold one.
//
// Open reads only headers. A binary's records are read when a profile first needs them, and
// then kept. The context bounds only this call.
func Open(ctx context.Context, paths []string, opts *Options) (*Binaries, error) {
	opts = cmp.Or(opts, new(Options))
	s := &search{
		found:   &Binaries{byID: make(map[profraw.BinaryID][]*binary)},
		maxSize: opts.MaxDecompressedSize,
		visited: make(map[string]bool),
	}
	if err := s.run(ctx, paths, opts.Inputs); err != nil {
		return nil, err
	}
	return s.found, nil
}

// Records returns the records that [profraw.Profile.Correlate] needs for p, in the order of
// their counters. Calls share the result, which must not be changed.
//
// For a profile with a build id, Records uses only the files with that id, some of which
// may be stripped. For a profile without one, it uses the file whose counters section has
// the same size as the profile's, among the files whose own paths were given to [Open]. If
// no file matches, or several that differ do, the error is [ErrNoBinary]. A binary that
// lacks the records gives [profraw.ErrUnsupported], and a damaged one gives another of that
// package's errors.
//
// A profile that has its own functions needs no binary, and Records returns nil and no
// error for it. But if a part of its program was built with -profile-correlate, and the
// binary is in the set, Records returns the records of that part.
func (b *Binaries) Records(p *profraw.Profile) ([]profraw.Record, error) {
	if err := p.Flags.Check(); err != nil {
		return nil, err
	}
	q := b.newQuery(p)
	if !q.isCountersOnly && ownBytes(p, q.counterSize) == q.countersSize {
		return nil, nil
	}
	return b.answers.get(q, b.answer)
}
