package object

import (
	"debug/elf"
	"math/bits"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A Section is a section header.
type Section struct {
	Name       string // with .zdebug spelled .debug
	Type       elf.SectionType
	Flags      elf.SectionFlag
	Addr, Size uint64

	file    *File
	offset  uint64
	name    uint32
	link    uint32
	info    uint32
	align   uint64
	gnuZlib bool // a .zdebug section
	data    lazy.Value[*section.Section]

	// In a module, these are the sections that relocate it, or those that it stands for.
	relocations, parts []*Section
}

// IsCode reports whether s is loaded and executable.
func (s *Section) IsCode() bool {
	const code = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&code == code && s.Size > 0
}

// HasData reports whether the file holds bytes of s.
func (s *Section) HasData() bool {
	return s != nil && s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL && s.Size > 0
}

func (s *Section) checkExtent() error { return s.file.checkExtent("a section", s.offset, s.Size) }

func (f *File) readSections(h *elf.Header64) error {
	if h.Shoff == 0 {
		return nil
	}
	n, names := uint64(h.Shnum), uint32(h.Shstrndx)
	// Numbers that do not fit the ELF header are in the first section's.
	if err := f.readSectionTable(h, max(n, 1)); err != nil {
		return err
	}
	if n == 0 {
		if err := f.readSectionTable(h, max(f.Sections[0].Size, 1)); err != nil {
			return err
		}
	}
	if names == uint32(elf.SHN_XINDEX) {
		names = f.Sections[0].link
	}
	if uint64(names) >= uint64(len(f.Sections)) {
		return f.Errorf(section.ErrMalformed, "the section names are in section %d of %d", names, len(f.Sections))
	}
	return f.nameSections(f.Sections[names])
}

func (f *File) readSectionTable(h *elf.Header64, n uint64) error {
	c, err := f.table("the section headers", h.Shoff, n, h.Shentsize, sectionSize)
	if err != nil {
		return err
	}
	var total uint64
	f.Sections = nil
	for ; n > 0 && c.Err() == nil; n-- {
		s := &Section{
			file: f, name: c.U32(), Type: elf.SectionType(c.U32()), Flags: elf.SectionFlag(c.U64()),
			Addr: c.U64(), offset: c.U64(), Size: c.U64(), link: c.U32(), info: c.U32(),
		}
		s.align = c.U64()
		c.Skip(8) // sh_entsize
		if f.Sections == nil {
			// The first is reserved, whatever a tool wrote there.
			s.Type = elf.SHT_NULL
			s.Flags = 0
			s.name = 0
		}
		if s.HasData() {
			// A binary runs with wrong headers of its loaded data. Those are
			// an error only if their sections are needed.
			if s.Flags&elf.SHF_ALLOC == 0 || s.IsCode() {
				c.Fail(s.checkExtent())
			}
			total += min(s.Size, f.whole.Size())
			c.Fail(f.checkOverlap("sections", total))
		}
		f.Sections = append(f.Sections, s)
	}
	return c.Err()
}

func (f *File) nameSections(table *Section) error {
	if !table.HasData() {
		return nil
	}
	if err := table.checkExtent(); err != nil {
		return err
	}
	names := f.extent("", table.offset, table.Size)
	for _, s := range f.Sections {
		c := names.At(uint64(s.name))
		// Only short names mean anything here, and long ones may all overlap.
		const maxNameLength = 64
		head := c.AppendBytes(nil, min(c.Left(), maxNameLength))
		s.Name, _, _ = strings.Cut(string(head), "\x00")
		if c.Err() != nil {
			return c.Err()
		}
		if rest, ok := strings.CutPrefix(s.Name, ".zdebug"); ok {
			s.Name = ".debug" + rest
			s.gnuZlib = true
		}
	}
	return nil
}

// Section returns the first section of that name that has data, or nil. In a module
// it stands for all of that name, unless they are code.
func (f *File) Section(name string) *Section {
	if f.Module != nil && f.Module.joined[name] != nil {
		return f.Module.joined[name]
	}
	for _, s := range f.Sections {
		if s.Name == name && s.HasData() {
			return s
		}
	}
	return nil
}

// knownFlags are those of a section that can be read. Any other may change what its
// bytes mean, as SHF_COMPRESSED did. Systems and processors use theirs for placement.
const knownFlags = elf.SHF_WRITE | elf.SHF_ALLOC | elf.SHF_EXECINSTR | elf.SHF_MERGE | elf.SHF_STRINGS |
	elf.SHF_INFO_LINK | elf.SHF_LINK_ORDER | elf.SHF_OS_NONCONFORMING | elf.SHF_GROUP | elf.SHF_TLS |
	elf.SHF_COMPRESSED | elf.SHF_MASKOS | elf.SHF_MASKPROC

// Data returns the content of s, decompressed and, in a module, relocated. That of a
// nil *Section is nil.
func (s *Section) Data() (*section.Section, error) {
	if !s.HasData() {
		return nil, nil
	}
	return s.data.Get(func() (*section.Section, error) {
		if s.parts != nil {
			return s.joinParts(), nil
		}
		stored, err := s.stored()
		if err != nil || s.relocations == nil {
			return stored, err
		}
		return section.Deferred(stored.Size(), func() ([]byte, error) { return s.relocate(stored) }, s.blame), nil
	})
}

// stored returns the content of s before any relocation.
func (s *Section) stored() (*section.Section, error) {
	if err := s.checkExtent(); err != nil {
		return nil, err
	}
	raw := s.file.extent(s.Name, s.offset, s.Size)
	if unknown := s.Flags &^ knownFlags; unknown != 0 {
		return nil, raw.Errorf(0, section.ErrUnsupported, "unknown section flag %#x", uint32(unknown))
	}
	if s.Flags&elf.SHF_COMPRESSED == 0 && !s.gnuZlib {
		return raw, nil
	}
	return s.inflate(raw)
}

var codecs = map[elf.CompressionType]section.Codec{elf.COMPRESS_ZLIB: section.Zlib, elf.COMPRESS_ZSTD: section.Zstd}

// reserve counts size more decompressed bytes, and reports whether they are within the limit.
func (f *File) reserve(size uint64) bool {
	limit := f.config.MaxDecompressedSize
	return size <= limit && f.inflated.Add(size) <= limit
}

// inflate reads the header of a compressed section, and returns its content.
func (s *Section) inflate(raw *section.Section) (*section.Section, error) {
	c := raw.Scan().At(0)
	var size uint64
	method := elf.COMPRESS_ZLIB
	if s.gnuZlib {
		if magic := c.AppendBytes(nil, 4); string(magic) != "ZLIB" {
			c.Failf(section.ErrUnsupported, "compression method %q; only ZLIB is supported in a .zdebug section", magic)
		}
		size = bits.ReverseBytes64(c.U64())
	} else {
		method = elf.CompressionType(c.U32())
		c.Skip(4) // reserved
		size = c.U64()
		c.Skip(8) // alignment
	}
	codec := codecs[method]
	if codec == nil {
		c.Failf(section.ErrUnsupported, "compression method %d; only zlib and zstd are supported", int(method))
	}
	// A section whose header could not be read is tried again, and must count once.
	if c.Err() == nil && !s.file.reserve(size) {
		c.Failf(section.ErrLimit,
			"with these %d bytes, the file's sections decompress to more than %d; raise Options.MaxDecompressedSize",
			size, s.file.config.MaxDecompressedSize)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	stream, err := raw.Slice(c.Offset(), c.Left())
	if err != nil {
		return nil, err
	}
	return stream.Inflate(codec, size), nil
}
