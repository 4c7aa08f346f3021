package sampleprof

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
)

// ReadOptions sets the limits of [Read], beyond which it returns [ErrLimit]. Nil
// and the zero value mean the defaults, as does any field that is 0 or less.
type ReadOptions struct {
	_ [0]func()

	// MaxLineLength limits the bytes in a line of text. The default is 16 MiB.
	// It also limits a name in the format [GCC], but never to less than the default.
	MaxLineLength int
	// MaxDepth limits the frames of a context, and the functions in a chain
	// of inlinees. The default is 10,000.
	MaxDepth int
	// MaxDecompressedSize limits the bytes that a file's compressed sections
	// expand to, all together. The default is 100 times the size of the file,
	// but at least 8 MiB.
	MaxDecompressedSize int64
}

func (o *ReadOptions) maxDecompressedSize(fileSize int) uint64 {
	if o.MaxDecompressedSize > 0 {
		return uint64(o.MaxDecompressedSize)
	}
	return defaultMaxDecompressedSize(fileSize)
}

// defaultMaxDecompressedSize is a limit that [Profile.Write] keeps to as well.
func defaultMaxDecompressedSize(fileSize int) uint64 {
	const (
		ratio = 100
		least = 8 << 20
	)
	return max(ratio*uint64(fileSize), least)
}

// maxNameLength returns the limit on a name in the format GCC, given that on a line.
func maxNameLength(maxLineLength int) int { return max(maxLineLength, limit.LineLength) }

func depthError(maxDepth int) error {
	return errorf(ErrLimit, "calls are nested more than %d deep; raise ReadOptions.MaxDepth if that is right", maxDepth)
}

// Read reads a whole profile in any [Format], which it tells from the content.
// It returns either the profile or an error: one of r's, or a [*FormatError].
// A function that the input lists twice is added up. Reading stops at the first
// damage, and soon after the last section of [ExtBinary].
//
// It reads versions 103 to 105 of [ExtBinary], and 1 to 3 of [GCC]. Another version, an
// unknown flag of a section, and a well-known file of another kind give [ErrUnsupported].
//
// A file of GCC's does not name its release. [Profile.GCCRelease] is then the oldest that
// can use all of it: 11, 12, 13 for version 2 with discriminators, or 16. Nor does it have
// totals, so they are those of [Function.RecomputeTotal].
//
// Text may have a byte order mark, UTF-16 and any line ending, and must hold a
// function. It has no end marker, so it is the one format in which a cut can go
// unnoticed.
//
// Where a format has no flags, Read infers [ContextSensitive], [ProbeBased] and
// [PreInlined] from the contexts, checksums and attributes, and [MD5Names] from
// names that are all hashes in decimal.
func Read(r io.Reader, opts *ReadOptions) (*Profile, error) {
	opts = cmp.Or(opts, new(ReadOptions))
	size := cursor.SizeOf(r)
	in := bufio.NewReader(r)
	head, err := in.Peek(filetype.HeadSize)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
		return nil, err
	}
	isGCC := filetype.Detect(head) == filetype.AutoFDO
	if isGCC || hasMagic(head) {
		var file cursor.Input
		file.Reset(cursor.Sized{Reader: in, Size: size})
		if isGCC {
			return readGCC(&file, opts)
		}
		return readBinary(&file, opts)
	}
	// A function's name may begin as another kind of file does, so the text is tried first.
	text := filetype.NewRecorder(in)
	p, err := readText(text, opts)
	if _, isBadText := errors.AsType[*FormatError](err); !isBadText {
		return p, err
	}
	kind, isForeign := text.Foreign(filetype.TextSampleProfile, filetype.BinarySampleProfile)
	if isForeign {
		return nil, &FormatError{Err: errorf(ErrUnsupported, "this is %s", kind.Describe())}
	}
	return nil, err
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

// inferMD5 returns MD5Names if the names are hashes that a format without the
// flag has spelled out. One must be large, so that a few small numbers stay names.
func inferMD5(names iter.Seq[string]) (flags Flags) {
	const largeHash = 1 << 32
	for name := range names {
		guid, ok := parseGUID(name)
		if !ok {
			return 0
		}
		if guid >= largeHash {
			flags = MD5Names
		}
	}
	return flags
}
