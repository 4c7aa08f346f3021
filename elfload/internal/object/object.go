// Package object reads the container of a 64-bit little-endian ELF file: its
// headers, sections, notes, symbols, relocations and unwind tables.
package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"math/bits"
	"strings"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/filetype"
)

// Config says how to read a file.
type Config struct {
	// MaxDecompressedSize bounds the compressed sections that are used, together.
	MaxDecompressedSize uint64
	// Blame makes the error for a fault in a section, or in the file if that is "".
	Blame func(section string, offset uint64, err error) error
}

// A File is an ELF file whose headers have been read and checked against its
// size. It is safe for concurrent use.
type File struct {
	Arch     *arch.Spec
	Type     elf.Type
	Progs    []elf.ProgHeader
	Sections []*Section
	BuildID  []byte
	// Module is nil unless the file is a kernel module, or the debug file of one.
	Module *Module

	r        io.ReaderAt
	whole    *section.Section
	segments []*section.Section // by index in Progs; only the loadable ones
	config   Config
	inflated atomic.Uint64 // the sizes of the compressed sections in use

	exceptTable *Section // or nil
	pointers    lazy.Value[[]pointer]
	slots       lazy.Value[map[uint64]slotReloc]
	unwind      lazy.Value[*unwindIndex]
}

// The sizes of ELF's fixed records.
const (
	headerSize  = 64
	progSize    = 56
	sectionSize = 64
	symbolSize  = 24
)

// New reads the headers of the size bytes in r.
func New(r io.ReaderAt, size uint64, config Config) (*File, error) {
	f := &File{r: r, config: config}
	f.whole = f.extent("", 0, size)
	header, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	f.Type = elf.Type(header.Type)
	f.Arch, err = f.findArch(header)
	if err != nil {
		return nil, err
	}
	if err := f.checkVersion(header); err != nil {
		return nil, err
	}
	if err := f.readSections(header); err != nil {
		return nil, err
	}
	if err := f.readProgs(header); err != nil {
		return nil, err
	}
	if f.isModule() {
		if err := f.openModule(); err != nil {
			return nil, err
		}
	}
	f.exceptTable = f.Section(".gcc_except_table")
	f.BuildID, err = f.readBuildID()
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Errorf returns the error for a fault of the file as a whole.
func (f *File) Errorf(kind error, format string, args ...any) error {
	return f.whole.Errorf(0, kind, format, args...)
}

// extent returns a part of the file, whose faults are blamed on name.
func (f *File) extent(name string, offset, size uint64) *section.Section {
	return section.New(f.r, offset, size, func(at uint64, err error) error {
		if name == "" {
			at += offset
		}
		return f.config.Blame(name, at, err)
	})
}

// checkExtent reports a part of the file that is not all there.
func (f *File) checkExtent(what string, offset, size uint64) error {
	have := f.whole.Size()
	fits := offset <= have && size <= have-offset
	if size > 0 && !fits {
		return f.whole.Errorf(offset, section.ErrTruncated,
			"the file ends after %d bytes, without the %d of %s; copy or build it again", have, size, what)
	}
	return nil
}

// checkOverlap reports parts whose total size is far more than the file's. A
// small file could otherwise cost any time.
func (f *File) checkOverlap(what string, total uint64) error {
	const maxOverlap = 32
	if total > maxOverlap*f.whole.Size() {
		return f.Errorf(section.ErrMalformed, "its %s overlap beyond reason", what)
	}
	return nil
}

func (f *File) readHeader() (*elf.Header64, error) {
	c := f.whole.Scan().At(0)
	data := c.AppendBytes(nil, min(max(headerSize, filetype.HeadSize), c.Left()))
	if c.Err() != nil {
		return nil, c.Err()
	}
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, f.foreign(data)
	}
	header := new(elf.Header64)
	if _, err := binary.Decode(data, binary.LittleEndian, header); err != nil {
		return nil, f.checkExtent("the ELF header", 0, headerSize)
	}
	return header, nil
}

// findArch returns the machine that a file is built for.
func (f *File) findArch(header *elf.Header64) (*arch.Spec, error) {
	class := elf.Class(header.Ident[elf.EI_CLASS])
	order := elf.Data(header.Ident[elf.EI_DATA])
	machine := elf.Machine(header.Machine)
	if order == elf.ELFDATA2MSB {
		machine = elf.Machine(bits.ReverseBytes16(header.Machine))
	}
	// The records that this package decodes are those of little-endian ELF64.
	if spec, ok := arch.For(machine); ok && class == elf.ELFCLASS64 && order == elf.ELFDATA2LSB {
		return spec, nil
	}
	var supported []string
	for spec := range arch.All() {
		supported = append(supported, spec.Title)
	}
	return nil, f.Errorf(section.ErrUnsupported, "built for %v (%v, %v); only 64-bit little-endian %s are supported",
		machine, class, order, strings.Join(supported, " and "))
}

// checkVersion checks both places in which a header states the version of ELF.
func (f *File) checkVersion(header *elf.Header64) error {
	for _, version := range []uint32{uint32(header.Ident[elf.EI_VERSION]), header.Version} {
		if version != uint32(elf.EV_CURRENT) {
			return f.Errorf(section.ErrUnsupported, "ELF version %d; version 1 is supported", version)
		}
	}
	return nil
}

// foreign says what a file is that starts with data and is not ELF.
func (f *File) foreign(data []byte) error {
	if kind := filetype.Detect(data); kind != filetype.Unknown && kind != filetype.MarkedText {
		return f.Errorf(section.ErrUnsupported, "%v; only ELF executables and shared objects are supported", kind)
	}
	if bytes.HasPrefix([]byte(elf.ELFMAG), data) {
		return f.checkExtent("an ELF header", 0, headerSize)
	}
	return f.Errorf(section.ErrMalformed, "not an ELF file: it starts with %q", data[:min(len(data), 8)])
}

// table returns a cursor at an array of n records, which the ELF header says
// are stated bytes each.
func (f *File) table(what string, offset, n uint64, stated, size uint16) (section.Cursor, error) {
	if n == 0 {
		return section.Cursor{}, nil
	}
	if stated != size || n > 1<<32 {
		return section.Cursor{}, f.Errorf(section.ErrMalformed,
			"%s are %d of %d bytes each, want %d each", what, n, stated, size)
	}
	return f.whole.Scan().At(offset), f.checkExtent(what, offset, n*uint64(size))
}

func (f *File) readProgs(h *elf.Header64) error {
	var total uint64
	n := uint64(h.Phnum)
	c, err := f.table("the program headers", h.Phoff, n, h.Phentsize, progSize)
	if err != nil {
		return err
	}
	for ; n > 0 && c.Err() == nil; n-- {
		p := elf.ProgHeader{
			Type: elf.ProgType(c.U32()), Flags: elf.ProgFlag(c.U32()), Off: c.U64(),
			Vaddr: c.U64(), Paddr: c.U64(), Filesz: c.U64(), Memsz: c.U64(), Align: c.U64(),
		}
		total += min(p.Filesz, f.whole.Size())
		c.Fail(f.checkOverlap("segments", total))
		var segment *section.Section
		if p.Type == elf.PT_LOAD {
			err := f.checkExtent("a segment", p.Off, p.Filesz)
			// Some tools leave the binary's program headers in its debug file.
			if err != nil && len(f.Sections) == 0 {
				return err
			}
			if err == nil {
				segment = f.extent("", p.Off, p.Filesz)
			}
		}
		f.Progs = append(f.Progs, p)
		f.segments = append(f.segments, segment)
	}
	return c.Err()
}

// Memory returns the bytes that are loaded from vaddr to the end of its
// segment, or nil.
func (f *File) Memory(vaddr uint64) *section.Section {
	if f.Module != nil {
		return f.Module.memory(vaddr)
	}
	for i, segment := range f.segments {
		if offset := vaddr - f.Progs[i].Vaddr; offset < segment.Size() {
			rest, _ := segment.Slice(offset, segment.Size()-offset) // in range
			return rest
		}
	}
	return nil
}
