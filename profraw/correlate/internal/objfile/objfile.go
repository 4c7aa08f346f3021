// Package objfile finds the build id, the counters and the sections with function
// records in a linked ELF, Mach-O or PE file.
package objfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// defaultLimit is the most that a section may expand to, unless the caller sets a limit.
const defaultLimit = 1 << 30

// The sections of instrumentation, by their names in ELF.
const (
	counters = "__llvm_prf_cnts"
	bitmap   = "__llvm_prf_bits"

	// Data and Names are loaded with the program, and written to its profile.
	Data  = "__llvm_prf_data"
	Names = "__llvm_prf_names"

	// CovData and CovNames stand in for them with -profile-correlate=binary.
	CovData  = "__llvm_covdata"
	CovNames = "__llvm_covnames"
)

// A Range is a run of virtual addresses.
type Range struct{ Address, Size uint64 }

// Offset returns the offset of an address in r, and reports whether it lies there.
func (r Range) Offset(address uint64) (offset uint64, ok bool) {
	offset = address - r.Address
	return offset, offset < r.Size
}

// A Header is what is cheap to know of a program. It is comparable.
type Header struct {
	Format      filetype.Kind // ELF, MachO or PE
	BuildID     string        // empty if it has none
	PointerSize int
	Order       byteorder.Order

	// Counters and Bitmap are the bytes that the runtime writes to a profile. Each
	// is empty if the file has no such section.
	Counters, Bitmap Range
}

// A File is one executable or shared library, or the debug file of one.
type File struct {
	Header
	sections map[string]section
	fixups   *fixups // nil unless it is a Mach-O file with chained fixups
}

type section struct {
	Range
	isCompressed bool
	content      io.Reader // nil if the file only says where the section lies
}

// Use calls use with each program in r: one, or more in a universal Mach-O file.
// A File is valid only during that call.
//
// The standard library's parsers may panic on damaged input, here or in use. That
// gives ErrMalformed. An error of r itself is passed on as it is.
func Use(r io.ReaderAt, use func(*File) error) (err error) {
	watched := &watchedReader{r: r}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrMalformed, cause)
		}
		err = watched.explain(err)
	}()
	files, err := parse(watched)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := use(f); err != nil {
			return err
		}
	}
	return nil
}

func parse(r *watchedReader) ([]*File, error) {
	head, err := io.ReadAll(io.NewSectionReader(r, 0, filetype.HeadSize))
	if err != nil {
		return nil, err
	}
	r.hitEnd = false // a program may be shorter than that
	switch kind := filetype.Detect(head); {
	case kind == filetype.ELF:
		return parseELF(r)
	case kind == filetype.MachO:
		return parseMachO(r)
	case kind == filetype.PE && bytes.HasPrefix(head, []byte("MZ")):
		return parsePE(r)
	case kind == filetype.PE, kind == filetype.Bitcode, kind == filetype.StaticLibrary:
		return nil, errNotLinked
	case kind == filetype.Unknown:
		return nil, fmt.Errorf("%w: it is no ELF, Mach-O or PE file; %s", ErrUnsupported, giveProgram)
	default:
		return nil, fmt.Errorf("%w: this is %v; %s", ErrUnsupported, kind, giveProgram)
	}
}

const giveProgram = "give the executable or shared library that wrote the profile, or its debug file"

var errNotLinked = fmt.Errorf("%w: this is an object file or an archive of them, "+
	"whose counters have no place until they are linked; %s", ErrUnsupported, giveProgram)

// Has reports whether the file holds the content of a section. Sections have their
// ELF names in every format.
func (f *File) Has(name string) bool {
	s := f.sections[name]
	return s.content != nil && s.Size > 0
}

// Range returns where a section lies, or an empty range if there is none.
func (f *File) Range(name string) Range { return f.sections[name].Range }

// Read returns the content of a section, or nil if the file does not have it. A
// section can be read once. maxSize limits one that is compressed; 0 means 1 GiB.
func (f *File) Read(name string, maxSize int64) ([]byte, error) {
	if !f.Has(name) {
		return nil, nil
	}
	s := f.sections[name]
	maxSize = limit.Or(maxSize, defaultLimit)
	if s.isCompressed && s.Size > uint64(maxSize) {
		return nil, fmt.Errorf("%w: section %s expands to %d bytes, and Options.MaxDecompressedSize is %d",
			wire.ErrLimit, name, s.Size, maxSize)
	}
	// The size is only a claim, so memory grows as the bytes arrive.
	content, err := io.ReadAll(io.LimitReader(s.content, int64(s.Size)))
	if err == nil && uint64(len(content)) != s.Size {
		err = errors.New("it is shorter than its header says")
	}
	if err != nil {
		return nil, Malformed("section "+name, err)
	}
	return content, nil
}
