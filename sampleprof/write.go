package sampleprof

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/internal/limit"
)

// A Format is a file format of sample profiles. Values may be added.
type Format int

const (
	// ExtBinary is LLVM's extensible binary format, the one to give a compiler.
	// It holds the flags and the symbol list, checksums if the profile is
	// [ProbeBased], and attributes if it is [ContextSensitive] or [PreInlined].
	ExtBinary Format = iota
	// Text is LLVM's text format. It holds no symbol list, and neither
	// [FlowSensitive] nor [Partial]. A compiler cannot use it with [MD5Names].
	Text
	// Binary is LLVM's older binary format. It holds lines, calls and inlinees
	// only, and refuses a profile that is [ContextSensitive] or [ProbeBased].
	Binary
	// GCC is the AutoFDO format that gcc takes with -fauto-profile. It holds lines, calls
	// and inlinees. The profile must have a [Profile.GCCRelease], which chooses the version
	// of the format: 1 for GCC 11, 2 for GCC 12 to 15, and 3 from GCC 16 on. Version 3 also
	// holds each [Profile.SourceFile]. The only other format in which such a profile can be
	// written is Text.
	GCC
)

// String returns LLVM's name of the format: "extbinary", "text", "binary" or "gcc".
func (f Format) String() string {
	switch f {
	case ExtBinary:
		return "extbinary"
	case Text:
		return "text"
	case Binary:
		return "binary"
	case GCC:
		return "gcc"
	}
	return fmt.Sprintf("Format(%d)", int(f))
}

// WriteOptions says how a profile is written. Nil and the zero value mean
// uncompressed [ExtBinary].
type WriteOptions struct {
	_ [0]func()

	// Format is the file's format.
	Format Format
	// Compress compresses every section with zlib. Only ExtBinary heeds it.
	Compress bool
	// MD5 writes each name as its [GUID], which makes the file much smaller.
	// Only ExtBinary heeds it, and implies it for a profile with [MD5Names].
	MD5 bool
	// OmitVTables leaves vtable counts out. LLVM before 22 cannot read a file
	// that has any.
	OmitVTables bool
	// MD5Symbols writes the symbol list as hashes, which only LLVM after 22 can
	// read. Without it, ExtBinary refuses a profile that has
	// [Profile.SymbolHashes]. The other formats hold no symbol list.
	MD5Symbols bool

	// MaxLineLength and MaxDepth are the limits in the [ReadOptions] with which
	// the file is to be read, and have the same defaults.
	MaxLineLength, MaxDepth int
}

// Write writes the profile to w. Equal profiles give equal bytes, with the
// functions in order of falling Total.
//
// If the format cannot hold the profile's kind, or LLVM would misread one of its
// names or line offsets there, Write writes nothing and returns [ErrUnsupported].
// If [Read] would refuse the file for its limits, it writes nothing and returns
// [ErrLimit].
func (p *Profile) Write(w io.Writer, opts *WriteOptions) error {
	opts = cmp.Or(opts, new(WriteOptions))
	inv, err := takeInventory(p, opts)
	if err != nil {
		return err
	}
	if p.GCCRelease != 0 && (opts.Format == ExtBinary || opts.Format == Binary) {
		return errorf(ErrUnsupported, "the profile is for GCC, which does not read %v, and clang would misread "+
			"its discriminators; write the format GCC, or set Profile.GCCRelease to 0", opts.Format)
	}
	if opts.Format == GCC {
		if err := inv.checkNameLengths(maxNameLength(opts.MaxLineLength)); err != nil {
			return err
		}
	}
	switch opts.Format {
	case ExtBinary:
		return writeExtBinary(w, inv, opts)
	case Text:
		return writeText(w, inv, limit.Or(opts.MaxLineLength, limit.LineLength))
	case Binary:
		return writeBinary(w, inv)
	case GCC:
		return writeGCC(w, inv)
	}
	return errorf(ErrUnsupported, "no such format: %v", opts.Format)
}

// WriteFile writes the profile to the named file, as [Profile.Write] does. On any
// error, an existing file stays as it was.
func (p *Profile) WriteFile(path string, opts *WriteOptions) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error { return p.Write(w, opts) })
}

// byFallingCount sorts targets, given in order of name, as files list them.
func byFallingCount(list []target) []target {
	slices.SortStableFunc(list, func(a, b target) int { return cmp.Compare(b.count, a.count) })
	return list
}
