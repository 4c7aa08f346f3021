package elfload

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
)

// Callee returns the index in Names of the twin that the call or jump at vaddr was compiled
// to reach. It goes by the debug information's entry for the call, or else by a relocation
// that --emit-relocs has kept. If neither names a twin, as with a call through a pointer,
// ok is false.
//
// If the instruction is itself in a fold, pass the twin that ran it as caller. Otherwise
// pass nil.
func (fold *Fold) Callee(vaddr uint64, caller *Twin) (twin int, ok bool, err error) {
	u := fold.unfolder
	inst, isInst := u.file.InstAt(vaddr)
	if !isInst {
		return 0, false, nil
	}
	next := vaddr + uint64(inst.Size)
	var definition *dwarf.Definition
	isKept := true
	if caller != nil {
		definition = caller.definition
		isKept = caller.index == 0
	}
	if u.finder != nil && (isKept || definition != nil) {
		name, err := u.finder.Callee(vaddr, next, definition)
		if err != nil {
			return 0, false, err
		}
		if twin, ok = fold.indexOf(name); ok {
			return twin, true, nil
		}
	}
	if !isKept || inst.Target != fold.span().Start {
		return 0, false, nil // The relocations of a folded section are gone.
	}
	name, err := u.relocatedSymbol(vaddr, next)
	twin, ok = fold.byKey[functionKey(name)]
	return twin, ok, err
}

// A symbolReloc is a relocation that the linker has applied, and kept.
type symbolReloc struct {
	vaddr  uint64
	symbol uint32
}

func compareRelocs(a, b symbolReloc) int { return cmp.Compare(a.vaddr, b.vaddr) }

// relocatedSymbol returns the function that a relocation in [start, end) names, or "".
// One for a static function mostly names its section instead.
func (u *Unfolder) relocatedSymbol(start, end uint64) (string, error) {
	relocs, err := u.relocsAround(start)
	i, _ := slices.BinarySearchFunc(relocs, symbolReloc{vaddr: start}, compareRelocs)
	if i == len(relocs) || relocs[i].vaddr >= end {
		return "", err
	}
	symbols, err := u.file.binary.SymbolTable(elf.SHT_SYMTAB).Data()
	if symbols == nil {
		return "", err
	}
	names, err := u.file.binary.Section(".strtab").Data()
	if names == nil {
		return "", err
	}
	c := symbols.At(uint64(relocs[i].symbol) * elf.Sym64Size)
	nameOffset := c.U32()
	if elf.ST_TYPE(c.U8()) != elf.STT_FUNC {
		return "", c.Err()
	}
	return names.String(uint64(nameOffset))
}

// relocsAround returns the kept relocations of the section of code that holds vaddr, by address.
func (u *Unfolder) relocsAround(vaddr uint64) ([]symbolReloc, error) {
	var name string
	for _, s := range u.file.binary.Sections {
		if s.IsCode() && vaddr-s.Addr < s.Size {
			name = ".rela" + s.Name //nolint:misspell // ELF's name
			break
		}
	}
	if relocs, ok := u.relocs[name]; ok || name == "" {
		return relocs, nil
	}
	data, err := u.file.binary.Section(name).Data()
	if data == nil {
		return nil, err
	}
	var relocs []symbolReloc
	c := data.Scan().At(0)
	for c.Left() > 0 {
		relocs = append(relocs, symbolReloc{vaddr: c.U64(), symbol: elf.R_SYM64(c.U64())})
		c.U64() // addend
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	slices.SortStableFunc(relocs, compareRelocs)
	u.relocs[name] = relocs
	return relocs, nil
}
