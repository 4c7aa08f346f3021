package object

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A reloc is a relocation that the loader applies.
type reloc struct {
	vaddr, addend uint64
	kind, symbol  uint32
}

func readReloc(c *section.Cursor) reloc {
	return reloc{vaddr: c.U64(), kind: c.U32(), symbol: c.U32(), addend: c.U64()}
}

// visitRelocs calls visit with each relocation and the section that holds it.
func (f *File) visitRelocs(visit func(*Section, reloc)) error {
	for _, s := range f.Sections {
		if !s.holdsRelocations() || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return err
		}
		c := data.Scan().At(0)
		for c.Left() > 0 {
			visit(s, readReloc(&c))
		}
		if c.Err() != nil {
			return c.Err()
		}
	}
	return nil
}

// Relocate calls set with the address and the link-time value of each pointer
// that the loader only moves. Some linkers leave zero in their place.
func (f *File) Relocate(set func(vaddr, value uint64)) error {
	return f.visitRelocs(func(_ *Section, r reloc) {
		if r.kind == f.Arch.RelativeReloc && r.symbol == 0 {
			set(r.vaddr, r.addend)
		}
	})
}

// A pointer is a value that the loader puts at an address.
type pointer struct{ vaddr, value uint64 }

func comparePointers(a, b pointer) int { return cmp.Compare(a.vaddr, b.vaddr) }

// Number returns the unsigned number of size bytes at vaddr, as it is once the
// file is loaded at its link address. It is not ok if the file has no such bytes.
func (f *File) Number(vaddr uint64, size uint8) (value uint64, ok bool, err error) {
	c := f.Memory(vaddr).At(0)
	if c.Left() < uint64(size) {
		return 0, false, nil
	}
	value = c.Uint(size)
	if value != 0 || int(size) != f.Arch.PointerSize || c.Err() != nil {
		return value, c.Err() == nil, c.Err()
	}
	pointers, err := f.pointers.Get(f.readPointers)
	if err != nil {
		return 0, false, err
	}
	if i, found := slices.BinarySearchFunc(pointers, pointer{vaddr: vaddr}, comparePointers); found {
		value = pointers[i].value
	}
	return value, true, nil
}

func (f *File) readPointers() ([]pointer, error) {
	var pointers []pointer
	err := f.Relocate(func(vaddr, value uint64) { pointers = append(pointers, pointer{vaddr, value}) })
	slices.SortFunc(pointers, comparePointers)
	return pointers, err
}

// A slotReloc names the symbol whose address the loader puts in a slot.
type slotReloc struct {
	table  uint32 // the index of the symbol table's section
	symbol uint32
}

// Slot returns what the slot of the global offset table at vaddr points to. The
// name is "" if the loader looks none up, and the target is 0 if it lies in
// another binary. Both are so if there is no such slot.
func (f *File) Slot(vaddr uint64) (name string, target uint64, err error) {
	slots, err := f.slots.Get(f.readSlots)
	if err != nil {
		return "", 0, err
	}
	if r, ok := slots[vaddr]; ok {
		return f.slotSymbol(r)
	}
	// A pointer elsewhere may be a variable, which the program changes.
	if got := f.Section(".got"); got != nil && vaddr-got.Addr < got.Size {
		target, _, err = f.Number(vaddr, uint8(f.Arch.PointerSize))
	}
	return "", target, err
}

func (f *File) readSlots() (map[uint64]slotReloc, error) {
	slots := make(map[uint64]slotReloc)
	err := f.visitRelocs(func(s *Section, r reloc) {
		if slices.Contains(f.Arch.SlotRelocs, r.kind) {
			slots[r.vaddr] = slotReloc{table: s.link, symbol: r.symbol}
		}
	})
	return slots, err
}

// slotSymbol returns the name of a symbol, and its address if it is a function of this file.
func (f *File) slotSymbol(r slotReloc) (name string, vaddr uint64, err error) {
	table := f.sectionAt(r.table)
	symbols, err := table.Data()
	if symbols == nil {
		return "", 0, err
	}
	names, err := f.sectionAt(table.link).Data()
	if names == nil {
		return "", 0, err
	}
	c := symbols.At(uint64(r.symbol) * symbolSize)
	nameOffset := c.U32()
	kind := elf.ST_TYPE(c.U8())
	c.U8() // visibility
	isDefined := elf.SectionIndex(c.U16()) != elf.SHN_UNDEF
	if isDefined && kind == elf.STT_FUNC {
		vaddr = c.U64()
	}
	if c.Err() != nil {
		return "", 0, c.Err()
	}
	name, err = names.String(uint64(nameOffset))
	return name, vaddr, err
}

// sectionAt returns the section of that index, or nil.
func (f *File) sectionAt(index uint32) *Section {
	if uint64(index) >= uint64(len(f.Sections)) {
		return nil
	}
	return f.Sections[index]
}
