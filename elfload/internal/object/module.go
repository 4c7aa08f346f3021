package object

import (
	"debug/elf"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/kmod"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A kernel module is a relocatable file: nothing in it has an address, and what refers
// to one has yet to be filled in. This file gives it addresses, as a linker would, and
// modulereloc.go fills them in. To the rest of the package it then looks linked.
//
//	importBase    a made-up address for each symbol that the module lacks
//	ModuleBase    the code that stays loaded, in the loader's order
//	              the code that is freed once the module has started
//	              data, with the sections of one name together
//
// The addresses follow from the section headers alone, so a debug file gets the same.
// Stored counts have those of code, which therefore must never change.
const (
	// ModuleBase is among a kernel's addresses, and survives sign extension from 32 bits.
	ModuleBase = 0xffff_ffff_a000_0000

	maxModuleSize = 1 << 30

	// The addresses of imports are within reach of AArch64's calls.
	importSize = 4
	maxImports = 1 << 22
	importBase = ModuleBase - maxImports*importSize
)

// ModuleSection is the section by which Linux knows a file for a module.
const ModuleSection = ".gnu.linkonce.this_module"

// A Module is what a File knows of a kernel module.
type Module struct {
	// Name and Release are from .modinfo, or "".
	Name, Release string
	// Layouts are those of [kmod.Layouts].
	Layouts [][]elf.ProgHeader

	loaded  []*Section          // those with data, by address
	joined  map[string]*Section // stand for several of one name
	symbols lazy.Value[[]moduleSymbol]
}

func (f *File) isModule() bool {
	return f.Type == elf.ET_REL && slices.ContainsFunc(f.Sections, func(s *Section) bool {
		return s.Name == ModuleSection
	})
}

func (f *File) openModule() error {
	f.Module = &Module{joined: make(map[string]*Section)}
	if err := f.findRelocations(); err != nil {
		return err
	}
	if err := f.placeSections(); err != nil {
		return err
	}
	canUnload, err := f.readModuleInfo()
	if err != nil {
		return err
	}
	code, err := f.residentCode()
	if err != nil {
		return err
	}
	f.Module.Layouts = kmod.Layouts(f.Arch.Machine, code, canUnload)
	f.Progs = kmod.Common(f.Module.Layouts)
	if len(f.Progs) == 0 {
		f.Progs = []elf.ProgHeader{kmod.Segment(0, ModuleBase, 0)}
	}
	f.segments = nil
	return nil
}

// isExecutable is like IsCode, but also holds for an empty section, whose alignment counts.
func (s *Section) isExecutable() bool {
	const code = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&code == code
}

// placeSections gives each section its address. That of one which is not loaded is its
// offset among those of its name.
func (f *File) placeSections() error {
	var resident, initial []*Section
	var names []string
	byName := make(map[string][]*Section)
	for _, s := range f.Sections {
		s.Addr = 0
		if kmod.IsStubs(f.Arch.Machine, s.Name) {
			s.Flags &^= elf.SHF_EXECINSTR // The file has none of their code.
		}
		switch {
		case s.isExecutable() && kmod.IsInit(s.Name):
			initial = append(initial, s)
		case s.isExecutable():
			resident = append(resident, s)
		case s.Flags&elf.SHF_ALLOC != 0 || s.Type == elf.SHT_PROGBITS:
			if byName[s.Name] == nil {
				names = append(names, s.Name)
			}
			byName[s.Name] = append(byName[s.Name], s)
		}
	}
	end := uint64(ModuleBase)
	for _, s := range slices.Concat(resident, initial) {
		if err := f.place(s, &end); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := f.placeTogether(byName[name], &end); err != nil {
			return err
		}
	}
	return nil
}

// place puts a loaded section at end, and moves that on.
func (f *File) place(s *Section, end *uint64) error {
	const maxAlign = 1 << 24
	if bits.OnesCount64(s.align) > 1 || s.align > maxAlign {
		return f.Errorf(section.ErrMalformed, "section %s is aligned to %d bytes", s.Name, s.align)
	}
	s.Addr = kmod.AlignUp(*end, s.align)
	if s.Size > maxModuleSize || s.Addr-ModuleBase+s.Size > maxModuleSize {
		return f.Errorf(section.ErrMalformed,
			"with section %s, the module has more than %d bytes", s.Name, maxModuleSize)
	}
	*end = s.Addr + s.Size
	if s.HasData() {
		f.Module.loaded = append(f.Module.loaded, s)
	}
	return nil
}

// placeTogether places the sections of one name, and joins them. Linkers keep them apart
// in a module if they are of a group, or go with a section of code, as pseudo probes do.
func (f *File) placeTogether(sections []*Section, end *uint64) error {
	var parts []*Section
	var size uint64
	for _, s := range sections {
		s.Addr = size
		if s.Flags&elf.SHF_ALLOC != 0 {
			if len(parts) > 0 {
				s.align = 1 // A table must have no gaps.
			}
			if err := f.place(s, end); err != nil {
				return err
			}
		}
		if len(sections) == 1 || !s.HasData() {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return err
		}
		size += data.Size()
		parts = append(parts, s)
	}
	if len(parts) > 1 {
		first := parts[0]
		f.Module.joined[first.Name] = &Section{
			Name: first.Name, Type: first.Type, Flags: first.Flags, Addr: first.Addr, Size: size, file: f, parts: parts,
		}
	}
	return nil
}

// joinParts returns the content of a section that stands for several.
func (s *Section) joinParts() *section.Section {
	load := func() (joined []byte, _ error) {
		for _, part := range s.parts {
			data, _ := part.Data() // It was made when the part was placed, and is kept.
			c := data.Scan().At(0)
			joined = c.AppendBytes(joined, c.Left())
			if c.Err() != nil {
				return nil, c.Err()
			}
		}
		return joined, nil
	}
	return section.Deferred(s.Size, load, s.blame)
}

func (s *Section) blame(offset uint64, err error) error {
	return s.file.config.Blame(s.Name, offset, err)
}

// readModuleInfo reads the module's name and its kernel's release, and reports whether
// that kernel can unload modules. Nearly all can.
func (f *File) readModuleInfo() (canUnload bool, _ error) {
	data, err := f.Section(".modinfo").Data()
	if err != nil {
		return false, err
	}
	canUnload = true
	c := data.Scan().At(0)
	for c.Left() > 0 {
		key, value, _ := strings.Cut(c.CString(), "=")
		switch key {
		case "name":
			f.Module.Name = value
		case "vermagic":
			f.Module.Release, _, _ = strings.Cut(value, " ")
			canUnload = slices.Contains(strings.Fields(value), "mod_unload")
		}
	}
	return canUnload, c.Err()
}

// residentCode returns the sections of code that stay loaded, as the loader sees them.
func (f *File) residentCode() ([]kmod.Section, error) {
	var code []kmod.Section
	for index, s := range f.Sections {
		isResident := s.isExecutable() && !kmod.IsInit(s.Name)
		if !isResident && !kmod.IsStubs(f.Arch.Machine, s.Name) {
			continue
		}
		seen := kmod.Section{Name: s.Name, Size: s.Size, Align: s.align, Vaddr: s.Addr}
		if f.Arch.Machine == elf.EM_AARCH64 {
			if err := s.countStubs(&seen, elf.SectionIndex(index)); err != nil {
				return nil, err
			}
		}
		code = append(code, seen)
	}
	return code, nil
}

// memory returns the bytes from vaddr to the end of its section, or nil.
func (m *Module) memory(vaddr uint64) *section.Section {
	after := sort.Search(len(m.loaded), func(i int) bool { return m.loaded[i].Addr > vaddr })
	if after == 0 {
		return nil
	}
	s := m.loaded[after-1]
	data, _ := s.Data() // A section with a wrong header is no memory.
	offset := vaddr - s.Addr
	if offset >= data.Size() {
		return nil
	}
	rest, _ := data.Slice(offset, data.Size()-offset) // in range
	return rest
}
