package object

import (
	"debug/elf"

	"github.com/pgokit/pgokit/elfload/internal/kmod"
	"github.com/pgokit/pgokit/elfload/internal/relocation"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// findRelocations gives each section of a module those that relocate it.
func (f *File) findRelocations() error {
	const compact elf.SectionType = 0x40000014 // LLVM's SHT_CREL
	for _, s := range f.Sections {
		if !s.HasData() {
			continue
		}
		if s.Type == elf.SHT_REL || s.Type == compact {
			return f.Errorf(section.ErrUnsupported,
				"section %s has relocations of a form that Linux does not load on %s", s.Name, f.Arch.Title)
		}
		if !s.holdsRelocations() {
			continue
		}
		// What relocating has to read must not need relocating itself.
		target := f.sectionAt(s.info)
		if target == nil || target.holdsRelocations() || target.Type == elf.SHT_SYMTAB {
			return f.Errorf(section.ErrMalformed, "section %s relocates section %d, which cannot be", s.Name, s.info)
		}
		target.relocations = append(target.relocations, s)
	}
	return nil
}

func (s *Section) holdsRelocations() bool { return s.Type == elf.SHT_RELA } //nolint:misspell // ELF's name

// A moduleSymbol is an entry of a module's symbol table, as relocations need it.
type moduleSymbol struct {
	addr     uint64
	name     uint32
	section  elf.SectionIndex
	isImport bool
}

// baseOf returns the address from which the symbols of a section count.
func (f *File) baseOf(index elf.SectionIndex) uint64 {
	if f.Module == nil || index >= elf.SHN_LORESERVE || int(index) >= len(f.Sections) {
		return 0
	}
	return f.Sections[index].Addr
}

func (f *File) readModuleSymbols() ([]moduleSymbol, error) {
	data, err := f.SymbolTable(elf.SHT_SYMTAB).Data()
	if err != nil {
		return nil, err
	}
	var symbols []moduleSymbol
	c := data.Scan().At(0)
	for c.Left() > 0 {
		sym := moduleSymbol{name: c.U32()}
		c.Skip(2) // type, binding and visibility
		sym.section = elf.SectionIndex(c.U16())
		sym.addr = c.U64() + f.baseOf(sym.section)
		c.Skip(8) // size
		// A live patch has a reserved section for what it takes from the code that it patches.
		isReserved := sym.section >= elf.SHN_LORESERVE && sym.section != elf.SHN_ABS
		sym.isImport = len(symbols) > 0 && (sym.section == elf.SHN_UNDEF || isReserved)
		switch {
		case sym.section == elf.SHN_XINDEX || len(symbols) == maxImports:
			c.Failf(section.ErrUnsupported, "more sections or symbols than a kernel module can have")
		case sym.isImport:
			sym.addr = importBase + importSize*uint64(len(symbols))
		case !isReserved && sym.section != elf.SHN_ABS && int(sym.section) >= len(f.Sections):
			c.Failf(section.ErrMalformed, "a symbol is in section %d of %d", int(sym.section), len(f.Sections))
		}
		symbols = append(symbols, sym)
	}
	return symbols, c.Err()
}

// ImportAt returns the name of the symbol that a module lacks, and that is taken
// to be at vaddr. It returns "" for any other address.
func (f *File) ImportAt(vaddr uint64) (string, error) {
	index := (vaddr - importBase) / importSize
	if f.Module == nil || index >= maxImports {
		return "", nil
	}
	symbols, err := f.Module.symbols.Get(f.readModuleSymbols)
	if err != nil || index >= uint64(len(symbols)) || !symbols[index].isImport || symbols[index].addr != vaddr {
		return "", err
	}
	names, err := f.sectionAt(f.SymbolTable(elf.SHT_SYMTAB).link).Data()
	if names == nil {
		return "", err
	}
	return names.String(uint64(symbols[index].name))
}

// visitOwnRelocs calls visit with each relocation of s, whose vaddr is an offset in s.
// The cursor is for the faults that visit finds.
func (s *Section) visitOwnRelocs(visit func(*section.Cursor, reloc, moduleSymbol)) error {
	for _, table := range s.relocations {
		symbols, err := s.file.Module.symbols.Get(s.file.readModuleSymbols)
		if err != nil {
			return err
		}
		data, err := table.Data()
		if err != nil {
			return err
		}
		c := data.Scan().At(0)
		for c.Left() > 0 {
			r := readReloc(&c)
			if uint64(r.symbol) >= uint64(len(symbols)) {
				c.Failf(section.ErrMalformed, "a relocation refers to symbol %d of %d; "+
					"strip a module only with --strip-debug (INSTALL_MOD_STRIP=1)", r.symbol, len(symbols))
			}
			if c.Err() == nil {
				visit(&c, r, symbols[r.symbol])
			}
		}
		if c.Err() != nil {
			return c.Err()
		}
	}
	return nil
}

// relocate returns the stored content of s with its addresses filled in.
func (s *Section) relocate(stored *section.Section) ([]byte, error) {
	whole := stored.Scan().At(0)
	data := whole.AppendBytes(nil, whole.Left())
	if whole.Err() != nil {
		return nil, whole.Err()
	}
	machine, size := s.file.Arch.Machine, uint64(len(data))
	err := s.visitOwnRelocs(func(c *section.Cursor, r reloc, sym moduleSymbol) {
		rule, isKnown := relocation.For(machine, r.kind)
		switch {
		case !isKnown:
			c.Failf(section.ErrUnsupported, "relocation %v, with which Linux loads no module; "+
				"build it with the kernel's flags, such as -fno-pic", relocation.Name(machine, r.kind))
		case r.vaddr > size || rule.Size > size-r.vaddr:
			c.Failf(section.ErrMalformed, "a relocation at %#x of %s, which has %#x bytes", r.vaddr, s.Name, size)
		default:
			rule.Apply(data[r.vaddr:], s.Addr+r.vaddr, sym.addr+r.addend)
		}
	})
	return data, err
}

// countStubs tells seen what in s, a section of AArch64 code, the loader makes room for.
func (s *Section) countStubs(seen *kmod.Section, index elf.SectionIndex) error {
	// The loader shares a stub only among branches of one kind that have no addend.
	shared := make(map[reloc]bool)
	return s.visitOwnRelocs(func(_ *section.Cursor, r reloc, sym moduleSymbol) {
		switch elf.R_AARCH64(r.kind) {
		case elf.R_AARCH64_ADR_PREL_PG_HI21, elf.R_AARCH64_ADR_PREL_PG_HI21_NC:
			seen.AddPageReference(r.vaddr)
		case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
			r.vaddr = 0
			if sym.section != index && (r.addend != 0 || !shared[r]) {
				seen.FarCallees++
			}
			shared[r] = true
		default:
		}
	})
}
