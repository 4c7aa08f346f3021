package sampleprof

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
)

// ReadOptions sets the limits of [Read], beyond which it returns [ErrLimit]. Nil
// and the zero value mean the defaults, as does any field that is 0 or less.
type ReadOptions struct {
	_ [0]func()

	// MaxLineLength limits the bytes in a line of text. The default is 16 MiB.
	MaxLineLength int
	// MaxDepth limits the frames of a context, and the functions in a chain
	// of inlinees. The default is 10,000.
	MaxDepth int
	// MaxDecompressedSize limits the bytes that a file's compressed sections
	// expand to, all together. The default is 100 times the size of the file,
	// but at least 8 MiB.
	MaxDecompressedSize int64
}

func (o *ReadOptions) maxDepth() int {
	if o.MaxDepth > 0 {
		return o.MaxDepth
	}
	return 10_000
}

func (o *ReadOptions) maxDecompressedSize(fileSize int) uint64 {
	if o.MaxDecompressedSize > 0 {
		return uint64(o.MaxDecompressedSize)
	}
	return max(100*uint64(fileSize), 8<<20)
}

func depthError(limit int) error {
	return errorf(ErrLimit, "calls are nested more than %d deep; raise MaxDepth if that is right", limit)
}

// Read reads a whole profile in any [Format], which it tells from the content.
// It returns either the profile or an error: one of r's, or a [*FormatError].
// A function that the input lists twice is added up.
//
// Text may have a byte order mark, UTF-16 and any line ending, and must hold a
// function. It has no end marker, so it is the one format in which a cut can go
// unnoticed.
//
// Where a format has no flags, Read infers [ContextSensitive], [ProbeBased] and
// [PreInlined] from the contexts, checksums and attributes, and [MD5Names] from
// names that are all hashes in decimal.
func Read(r io.Reader, opts *ReadOptions) (*Profile, error) {
	if opts == nil {
		opts = new(ReadOptions)
	}
	var head bytes.Buffer
	if _, err := io.CopyN(&head, r, 16); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r = io.MultiReader(bytes.NewReader(head.Bytes()), r)
	if hasMagic(head.Bytes()) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		return readBinary(data, opts)
	}
	p, err := readText(r, opts)
	if _, ok := errors.AsType[*FormatError](err); ok {
		if foreign := identify(head.String()); foreign != nil {
			return nil, &FormatError{Err: foreign}
		}
	}
	return p, err
}

// ReadFile reads the named file, as [Read] does. Errors name the file.
func ReadFile(path string, opts *ReadOptions) (*Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := Read(f, opts)
	if _, ok := errors.AsType[*FormatError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, err
}

// identify returns an error that names what a file is, if it is of a kind that
// gets mistaken for a sample profile.
func identify(head string) error {
	switch {
	case hasAnyPrefix(head, "adcg", "gcda") && (strings.Contains(head, "\x00") || strings.Contains(head, "*")):
		return errorf(ErrUnsupported, "this is GCC's gcov format; convert it with llvm-profdata merge --sample --extbinary")
	case hasAnyPrefix(head, "\xfflprof", "\x81rforpl\xff", "\x81Rforpl\xff", ":ir", ":fe", "# IR level"):
		return errorf(ErrMalformed, "this is an instrumentation profile")
	case hasAnyPrefix(head, "PERFILE2", "2ELIFREP"):
		return errorf(ErrMalformed, "this is a perf recording; generate a profile from it first")
	case hasAnyPrefix(head, "\x7fELF"):
		return errorf(ErrMalformed, "this is an ELF file")
	case hasAnyPrefix(head, "\x1f\x8b"):
		return errorf(ErrMalformed, "this is gzip data: a pprof profile, or a file to decompress first")
	}
	return nil
}

// inferMD5 returns MD5Names if the names are hashes that a format without the
// flag has spelled out. One must be large, so that a few small numbers stay names.
func inferMD5(names iter.Seq[string]) (flags Flags) {
	for name := range names {
		guid, ok := parseGUID(name)
		if !ok {
			return 0
		}
		if guid >= 1<<32 {
			flags = MD5Names
		}
	}
	return flags
}
