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
	e := &elfReader{file: f, order: wire.Order(s.BigEndian)}
	s.Data, s.Names = e.dump("data", true), e.dump("names", true)
	s.VTables, s.VTableNames = e.dump("vtab", true), e.dump("vns", true)
	s.Counters, s.Bitmap, s.UniformCounters = e.dump("cnts", false), e.dump("bits", false), e.dump("ucnts", false)
	s.Values, s.ValueNodes = e.dump("vals", false), e.dump("vnds", false)
	if s.Counters.Size == 0 {
		return nil, fmt.Errorf("%w: no section __llvm_prf_cnts; instrument the program, and have its linker script keep the __llvm_prf_* sections apart", ErrUnsupported)
	}
	s.BinaryIDs = e.buildIDs()
	word := e.versionWord()
	s.Version, s.Flags = int(int32(word)), Flags(word>>32<<32)
	if e.err != nil {
		return nil, e.err
	}
	return s, nil
}

// An elfReader keeps its first error.
type elfReader struct {
	file  *elf.File
	order wire.Order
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

func (e *elfReader) dump(suffix string, constant bool) Dump {
	section := e.file.Section("__llvm_prf_" + suffix)
	if section == nil {
		return Dump{}
	}
	d := Dump{Address: section.Addr, Size: int64(section.Size)}
	if constant {
		d.Bytes = e.content(section)
	}
	return d
}

func (e *elfReader) buildIDs() (ids []BinaryID) {
	const gnuBuildID = 3
	for _, section := range e.file.Sections {
		if section.Type != elf.SHT_NOTE {
			continue
		}
		c := wire.Cursor{Rest: e.content(section), Order: e.order}
		for len(c.Rest) > 0 {
			nameSize, size, kind := c.Uint(4, "note"), c.Uint(4, "note"), c.Uint(4, "note")
			name, id := c.Bytes((nameSize+3)&^3, "note"), c.Bytes(size, "note")
			if kind == gnuBuildID && string(name) == "GNU\x00" && len(id) > 0 {
				ids = append(ids, BinaryID(id))
			}
			c.Bytes(-size&3, "note")
		}
	}
	return ids
}

var clangRelease = regexp.MustCompile(`^(?:\S+ )?clang version (\d+)\.`)

// versionWord returns the header's second word, or 0 if the file does not tell.
func (e *elfReader) versionWord() uint64 {
	symbols, err := e.file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		e.err = cmp.Or(e.err, fmt.Errorf("reading symbols: %w", err))
	}
	for _, symbol := range symbols {
		if symbol.Name != "__llvm_profile_raw_version" || symbol.Section == elf.SHN_UNDEF || int(symbol.Section) >= len(e.file.Sections) {
			continue
		}
		section := e.file.Sections[symbol.Section]
		var word [8]byte
		if section.ReaderAt != nil {
			if _, err := io.ReadFull(io.NewSectionReader(section, int64(symbol.Value-section.Addr), 8), word[:]); err == nil {
				return e.order.Uint64(word[:])
			}
		}
		return 0
	}
	if len(symbols) == 0 {
		return 0 // stripped: the symbol may have had flags
	}
	for line := range bytes.SplitSeq(e.content(e.file.Section(".comment")), []byte{0}) {
		if m := clangRelease.FindSubmatch(line); m != nil && !bytes.HasPrefix(line, []byte("Apple")) { // which numbers its own way
			major, _ := strconv.Atoi(string(m[1])) // an overflow is no known release
			return uint64(VersionOfLLVM(major))
		}
	}
	return 0
}
