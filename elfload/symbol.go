package elfload

import (
	"debug/elf"
	"iter"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
)

// A Symbol is an entry of the symbol table that the binary defines. Symbols
// are comparable.
//
// They come from the binary's .symtab, or else from its debug file's, or else
// from .dynsym. Section, file and AArch64 mapping symbols are left out.
type Symbol struct {
	_          struct{}
	Name       string
	Addr, Size uint64
	Type       elf.SymType
	Bind       elf.SymBind
}

type symbolTable struct {
	*object.Symbols
	stripped bool // it has only the exported symbols
}

func (f *File) symbolTable() (*symbolTable, error) {
	return f.symbols.Get(func() (*symbolTable, error) {
		s := f.binary.SymbolTable(elf.SHT_SYMTAB)
		if s == nil {
			debug, err := f.optionalDebugInput()
			if err != nil {
				return nil, err
			}
			s = debug.SymbolTable(elf.SHT_SYMTAB)
		}
		stripped := s == nil
		if stripped {
			s = f.binary.SymbolTable(elf.SHT_DYNSYM)
		}
		symbols, err := s.Symbols()
		return &symbolTable{symbols, stripped}, err
	})
}

func (t *symbolTable) export(sym object.Symbol) (Symbol, error) {
	name, err := t.Name(sym)
	return Symbol{
		Name: name, Addr: sym.Addr, Size: sym.Size,
		Type: elf.ST_TYPE(sym.Info), Bind: elf.ST_BIND(sym.Info),
	}, err
}

// variants returns the symbols called name, or name and a dot and more.
func (t *symbolTable) variants(name string, onlyCode bool) ([]Symbol, error) {
	candidates, err := t.Candidates(name)
	if err != nil {
		return nil, err
	}
	var found []Symbol
	for _, c := range candidates {
		if onlyCode && !c.InCode {
			continue
		}
		sym, err := t.export(c)
		if err != nil {
			return nil, err
		}
		if rest, ok := strings.CutPrefix(sym.Name, name); ok && (rest == "" || rest[0] == '.') {
			found = append(found, sym)
		}
	}
	return found, nil
}

// in returns the symbols of code in [start, end).
func (t *symbolTable) in(start, end uint64) iter.Seq2[Symbol, error] {
	return func(yield func(Symbol, error) bool) {
		for _, sym := range t.From(start) {
			if sym.Addr >= end || !yield(t.export(sym)) {
				return
			}
		}
	}
}

func (f *File) variants(name string, onlyCode bool) []Symbol {
	t, err := f.symbolTable()
	if !f.ok(err) {
		return nil
	}
	found, err := t.variants(name, onlyCode)
	f.ok(err)
	return found
}

// Symbol returns the symbol of that name, of code or of data. If there are
// several it prefers one that is not local.
func (f *File) Symbol(name string) (found Symbol, ok bool) {
	for _, sym := range f.variants(name, false) {
		isBetter := !ok || found.Bind == elf.STB_LOCAL && sym.Bind != elf.STB_LOCAL
		if sym.Name == name && isBetter {
			found, ok = sym, true
		}
	}
	return found, ok
}

// Variants returns, by address, the symbols of code that are called name, or
// name and a dot and more. These are the static functions that share a name,
// and the parts and copies that compilers make of one: name.cold, name.part.0,
// name.constprop.0, name.llvm.123.
func (f *File) Variants(name string) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for _, sym := range f.variants(name, true) {
			if !yield(sym) {
				return
			}
		}
	}
}

// SymbolsIn returns the symbols of code with start <= Addr < end, by address.
// Aliases come in the order of the table.
func (f *File) SymbolsIn(start, end uint64) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		t, err := f.symbolTable()
		if !f.ok(err) {
			return
		}
		for sym, err := range t.in(start, end) {
			if !f.ok(err) || !yield(sym) {
				return
			}
		}
	}
}

// SymbolAt returns the symbol of code that holds vaddr: of those that start
// last at or before it, the first whose size reaches it.
func (f *File) SymbolAt(vaddr uint64) (Symbol, bool) {
	t, err := f.symbolTable()
	if !f.ok(err) || f.codeAt(vaddr) == nil {
		return Symbol{}, false
	}
	sym, ok := t.holding(vaddr)
	if !ok {
		return Symbol{}, false
	}
	found, err := t.export(sym)
	return found, f.ok(err)
}

// holding returns the symbol that [File.SymbolAt] does.
func (t *symbolTable) holding(vaddr uint64) (object.Symbol, bool) {
	// Assembly has labels, which are symbols of no size, inside its functions.
	const maxLabels = 64
	end := len(t.Code) - len(t.From(vaddr+1))
	for _, last := range slices.Backward(t.Code[max(0, end-maxLabels):end]) {
		if last.Size == 0 {
			continue
		}
		for _, alias := range t.From(last.Addr) {
			if alias.Addr != last.Addr {
				break
			}
			if vaddr-alias.Addr < alias.Size {
				return alias, true
			}
		}
		break
	}
	return object.Symbol{}, false
}
