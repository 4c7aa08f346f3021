package profraw

import (
	"cmp"
	"debug/elf"
	"fmt"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// ELFSections returns what a linked program says of its instrumentation: the
// target, the build id, and the sections that never change. Those that do
// change get their Address and Size but no Bytes; dump them from the target,
// or use [Sections.ReadMemory], and call [FromSections].
//
// Version and Flags come from the symbol __llvm_profile_raw_version: link with
// -Wl,--undefined=__llvm_profile_raw_version, and do not strip the file. Without the
// symbol, a front-end build is recognized as [ELFBuild] describes, and its version
// follows from the clang named in .comment. Where the file does not tell both the
// version and all the flags, Version is 0, and the caller must set both fields.
//
// No relocation is applied. For the values of a position-independent program,
// or one of version 7, dump Data as well and set the addresses of that run.
func ELFSections(f *elf.File) (*Sections, error) {
	s, build, err := readELF(f)
	if err != nil {
		return nil, err
	}
	if build.Unknown == 0 {
		s.Version = build.Version
		s.Flags = build.Flags
	}
	return s, nil
}

// readELF returns a program's sections, without their Version and Flags, and its build.
func readELF(f *elf.File) (*Sections, Build, error) {
	if f.Type == elf.ET_REL {
		return nil, Build{}, fmt.Errorf("%w: the records of an object file point nowhere until it is linked",
			ErrUnsupported)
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
	if s.Counters.Size <= 0 {
		return nil, Build{}, fmt.Errorf("%w: no section __llvm_prf_cnts; instrument the program, or if it is, %s",
			ErrUnsupported, keepSection("cnts"))
	}
	s.BinaryIDs = e.buildIDs()
	build := e.build(s)
	if e.err != nil {
		return nil, Build{}, e.err
	}
	return s, build, nil
}

// keepSection is the remedy for a section that the linker has dropped, or has made
// part of another.
func keepSection(suffix string) string {
	return fmt.Sprintf("give its linker script the output section %[1]s : { KEEP(*(%[1]s)) }", sectionPrefix+suffix)
}

// An elfReader keeps its first error.
type elfReader struct {
	file  *elf.File
	order byteorder.Order
	err   error
}

func (e *elfReader) content(section *elf.Section) []byte {
	if section == nil || section.Size == 0 || section.Flags&elf.SHF_COMPRESSED != 0 {
		return nil // none that matters here is ever compressed
	}
	if section.Type == elf.SHT_NOBITS {
		e.err = cmp.Or(e.err, fmt.Errorf("%w: the file lacks the content of section %s; "+
			"use the image and not its debug file, and do not make that section NOLOAD", ErrUnsupported, section.Name))
		return nil
	}
	b, err := section.Data()
	if err != nil {
		e.err = cmp.Or(e.err, fmt.Errorf("reading section %s: %w", section.Name, err))
	}
	return b
}

// sectionPrefix begins the names of the sections that instrumentation adds.
const sectionPrefix = "__llvm_prf_"

// section returns one of the sections that instrumentation adds, or nil.
func (e *elfReader) section(suffix string) (found *elf.Section) {
	for _, section := range e.file.Sections {
		if section.Name != sectionPrefix+suffix {
			continue
		}
		switch {
		case found == nil || found.Size == 0:
			found = section
		case section.Size > 0:
			e.err = cmp.Or(e.err, fmt.Errorf("%w: the program has two sections %s; %s",
				ErrUnsupported, section.Name, keepSection(suffix)))
		}
	}
	return found
}

// locate returns where a section lies in the target, without its content.
func (e *elfReader) locate(suffix string) Dump {
	section := e.section(suffix)
	if section == nil {
		return Dump{}
	}
	return Dump{Address: section.Addr, Size: int64(section.Size)}
}

// dump returns a section that never changes, with its content.
func (e *elfReader) dump(suffix string) Dump {
	d := e.locate(suffix)
	d.Bytes = e.content(e.section(suffix))
	return d
}

func (e *elfReader) buildIDs() (ids []BinaryID) {
	for _, section := range e.file.Sections {
		if section.Type == elf.SHT_NOTE {
			ids = append(ids, wire.BuildIDs[BinaryID](e.content(section), e.order)...)
		}
	}
	return ids
}
