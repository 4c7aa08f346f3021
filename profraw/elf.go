package profraw

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// ELFSections returns what a linked program says of its instrumentation: the
// target, the build id, and the sections that never change. Those that do
// change get their Address and Size but no Bytes; dump them from the target,
// or use [Sections.ReadMemory], and call [FromSections].
//
// Version and Flags come from the symbol __llvm_profile_raw_version, so the
// file should not be stripped. Front-end instrumentation with no runtime has no
// such symbol: then the version follows from the clang named in .comment, and
// is 0 if there is none.
//
// No relocation is applied. For the values of a position-independent program,
// or one of version 7, dump Data as well and set the addresses of that run.
func ELFSections(f *elf.File) (*Sections, error) {
	if f.Type == elf.ET_REL {
		return nil, fmt.Errorf("%w: the records of an object file point nowhere until it is linked", ErrUnsupported)
	}
	s := &Sections{PointerSize: 8, BigEndian: f.Data == elf.ELFDATA2MSB}
	if f.Class == elf.ELFCLASS32 {
		s.PointerSize = 4
	}
	e := &elfReader{file: f, order: byteorder.Order(s.BigEndian)}
	s.Data = e.dump("data")
	s.Names = e.dump("names")
	s.VTables = e.dump("vtab")
	s.VTableNames = e.dump("vns")
	s.Counters = e.locate("cnts")
	s.Bitmap = e.locate("bits")
	s.UniformCounters = e.locate("ucnts")
	s.Values = e.locate("vals")
	s.ValueNodes = e.locate("vnds")
	if s.Counters.Size == 0 {
		return nil, fmt.Errorf("%w: no section __llvm_prf_cnts; instrument the program, "+
			"and have its linker script keep the __llvm_prf_* sections apart", ErrUnsupported)
	}
	s.BinaryIDs = e.buildIDs()
	version, flags := splitVersionWord(e.versionWord())
	s.Version = int(int32(version))
	s.Flags = flags
	if e.err != nil {
		return nil, e.err
	}
	return s, nil
}

// An elfReader keeps its first error.
type elfReader struct {
	file  *elf.File
	order byteorder.Order
	err   error
}

func (e *elfReader) content(section *elf.Section) []byte {
	if section == nil || section.Flags&elf.SHF_COMPRESSED != 0 {
		return nil // none that matters here is ever compressed
	}
	b, err := section.Data()
	if err != nil {
		e.err = cmp.Or(e.err, fmt.Errorf("reading section %s: %w", section.Name, err))
	}
	return b
}

// sectionPrefix begins the names of the sections that instrumentation adds.
const sectionPrefix = "__llvm_prf_"

// locate returns where a section lies in the target, without its content.
func (e *elfReader) locate(suffix string) Dump {
	section := e.file.Section(sectionPrefix + suffix)
	if section == nil {
		return Dump{}
	}
	return Dump{Address: section.Addr, Size: int64(section.Size)}
}

// dump returns a section that never changes, with its content.
func (e *elfReader) dump(suffix string) Dump {
	d := e.locate(suffix)
	d.Bytes = e.content(e.file.Section(sectionPrefix + suffix))
	return d
}

func (e *elfReader) buildIDs() (ids []BinaryID) {
	const gnuBuildID = 3
	for _, section := range e.file.Sections {
		if section.Type != elf.SHT_NOTE {
			continue
		}
		c := wire.SectionCursor(e.content(section), 0, e.order, "a note section")
		for c.Len() > 0 {
			nameSize := c.Uint(4, "a note")
			size := c.Uint(4, "a note")
			kind := c.Uint(4, "a note")
			name := c.Bytes(nameSize+notePadding(nameSize), "a note")
			id := c.Bytes(size, "a note")
			if kind == gnuBuildID && string(name) == "GNU\x00" && len(id) > 0 {
				ids = append(ids, BinaryID(id))
			}
			c.Bytes(notePadding(size), "a note")
		}
	}
	return ids
}

// notePadding returns how many bytes bring size to a multiple of 4.
func notePadding(size uint64) uint64 { return -size & 3 }

var clangRelease = regexp.MustCompile(`^(?:\S+ )?clang version (\d+)\.`)

// versionWord returns the header's second word, or 0 if the file does not tell.
func (e *elfReader) versionWord() uint64 {
	symbols, err := e.file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		e.err = cmp.Or(e.err, fmt.Errorf("reading symbols: %w", err))
	}
	if len(symbols) == 0 {
		return 0 // stripped: the symbol may have had flags
	}
	for _, symbol := range symbols {
		defined := symbol.Section != elf.SHN_UNDEF && int(symbol.Section) < len(e.file.Sections)
		if defined && symbol.Name == "__llvm_profile_raw_version" {
			return e.wordAt(symbol)
		}
	}
	return uint64(VersionOfLLVM(e.clangMajor()))
}

// wordAt returns the 8 bytes at a symbol, or 0 if its section does not hold them.
func (e *elfReader) wordAt(symbol elf.Symbol) uint64 {
	section := e.file.Sections[symbol.Section]
	if section.ReaderAt == nil { // it is compressed
		return 0
	}
	var word [8]byte
	n, err := section.ReadAt(word[:], int64(symbol.Value-section.Addr))
	if n == len(word) {
		return e.order.Uint64(word[:])
	}
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
		e.err = cmp.Or(e.err, fmt.Errorf("reading %s: %w", symbol.Name, err))
	}
	return 0
}

// clangMajor returns the major release of the clang that the file names, or 0.
func (e *elfReader) clangMajor() int {
	for line := range bytes.SplitSeq(e.content(e.file.Section(".comment")), []byte{0}) {
		if bytes.HasPrefix(line, []byte("Apple")) {
			continue // it numbers its releases its own way
		}
		if m := clangRelease.FindSubmatch(line); m != nil {
			major, _ := strconv.Atoi(string(m[1])) // an overflow is no known release
			return major
		}
	}
	return 0
}
