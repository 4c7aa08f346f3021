package profdata

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/readpool"
	"github.com/pgokit/pgokit/profraw"
)

// ReadOptions adjust reading. A nil pointer and the zero value mean the defaults.
type ReadOptions struct {
	_ [0]func()

	// Repair mends raw profiles, as [profraw.ReadOptions.Repair] does.
	Repair bool

	// MaxLineLength limits a line of text, in bytes. 0 means 16 MiB.
	MaxLineLength int

	// MaxDecompressedSize limits compressed names, as
	// [profraw.ReadOptions.MaxDecompressedSize] does. 0 means 256 MiB.
	MaxDecompressedSize int64

	// SkipOverwritten leaves out each function of a raw profile that has a
	// counter over [profraw.MaxCounter], and lists it in [Profile.Omissions].
	// Without it, such a counter makes the whole input bad.
	SkipOverwritten bool

	// Binaries describes the functions of counters-only profiles, which programs
	// built with -profile-correlate write. Without it, those give [ErrUnsupported].
	// Package [github.com/pgokit/pgokit/profraw/correlate] has one.
	Binaries RecordSource
}

// Read reads a raw, indexed or text profile up to the end of r, and tells which
// by its content. Indexed versions 1 to 14 are read. Bad input gives a
// [*FormatError]; a raw profile may also give the errors of [FromRaw].
//
// Reading stops at the first damage, and soon after the last section of an indexed
// profile. As by LLVM, what follows that is ignored.
func Read(r io.Reader, opts *ReadOptions) (*Profile, error) {
	return newLoader(opts).load(context.Background(), r)
}

// ReadFile is [Read] for the file at path. Its errors name the file.
func ReadFile(path string, opts *ReadOptions) (*Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := Read(f, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// A loader reads one input after another into the same memory.
type loader struct {
	opts      ReadOptions
	in        *bufio.Reader
	indexed   cursor.Input
	raw       *profraw.Decoder
	functions []Function
}

func newLoader(opts *ReadOptions) *loader {
	opts = cmp.Or(opts, new(ReadOptions))
	raw := profraw.NewDecoder(&profraw.ReadOptions{Repair: opts.Repair, MaxDecompressedSize: opts.MaxDecompressedSize})
	return &loader{opts: *opts, in: bufio.NewReader(nil), raw: raw}
}

// load returns a profile that is valid until the next call.
func (l *loader) load(ctx context.Context, r io.Reader) (*Profile, error) {
	size := cursor.SizeOf(r)
	l.in.Reset(readpool.WithContext(ctx, r))
	head, err := l.in.Peek(filetype.HeadSize)
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // A wrapped EOF is a failed read.
		return nil, err
	case len(head) == 0:
		return nil, &FormatError{Err: errEmpty}
	case !isBinary(head), filetype.Detect(head) == filetype.MemProf: // Its magic number begins alike.
		return l.loadText()
	}
	content := cursor.Sized{Reader: l.in, Size: size}
	if beginsLike(head, indexedMagic) {
		l.indexed.Reset(content)
		return readIndexed(&l.indexed, l.opts.MaxDecompressedSize)
	}
	file, err := l.raw.Read(content)
	if bad, ok := errors.AsType[*profraw.FormatError](err); ok {
		return nil, &FormatError{Offset: bad.Offset, Err: bad.Err}
	}
	if err != nil {
		return nil, err
	}
	return l.fromRaw(file)
}

// loadText reads text. If that fails and the input looks like another kind of
// file, the error says so.
func (l *loader) loadText() (*Profile, error) {
	text := filetype.NewRecorder(l.in)
	p, err := readText(text, l.opts.MaxLineLength)
	if _, isBadText := errors.AsType[*FormatError](err); !isBadText {
		return p, err
	}
	if kind, isForeign := text.Foreign(filetype.TextInstrProfile); isForeign {
		return nil, &FormatError{Err: fmt.Errorf("%w: this is %s", ErrUnsupported, kind.Describe())}
	}
	return nil, err
}

// isBinary reports whether head is, or was cut from, a raw or indexed profile's
// magic number. They all begin so, in one byte order or the other.
func isBinary(head []byte) bool {
	for _, start := range []string{"\xfflprof", "\x81rforp", "\x81Rforp"} {
		if beginsLike(head, start) {
			return true
		}
	}
	return false
}

// beginsLike reports whether head begins with start, or was cut from it.
func beginsLike(head []byte, start string) bool {
	n := min(len(head), len(start))
	return string(head[:n]) == start[:n]
}
