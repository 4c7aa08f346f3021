package elfload

import (
	"debug/elf"

	"github.com/pgokit/pgokit/internal/symname"
)

// IsEntry reports whether a function begins at vaddr, by the symbols or, in a
// stripped binary, by the unwinding tables. A cold part is no function, where
// its symbol tells.
func (f *File) IsEntry(vaddr uint64) bool {
	named := false
	for sym := range f.SymbolsIn(vaddr, vaddr+1) {
		named = true
		if sym.Type != elf.STT_OBJECT && symname.Whole(sym.Name) == sym.Name {
			return true
		}
	}
	if named {
		return false
	}
	t, err := f.symbolTable()
	if !f.ok(err) || !t.stripped {
		return false
	}
	marks, err := f.codeMarks(t)
	if !f.ok(err) {
		return false
	}
	marks = marksFrom(marks, vaddr)
	return len(marks) > 0 && marks[0].Addr == vaddr
}

// SameFunction reports whether two addresses may be in one function: it is
// false only if the symbols put them in two, and a is no direct jump to b.
// Functions in assembly share their code by such jumps.
func (f *File) SameFunction(a, b uint64) bool {
	first, ok := f.SymbolAt(a)
	if !ok || b-first.Addr < first.Size {
		return true
	}
	if i, _ := f.InstAt(a); isDirectJump(i) && i.Target == b {
		return true
	}
	second, ok := f.SymbolAt(b)
	if !ok {
		return true
	}
	// A part may be named after any alias of its function.
	for x := range f.SymbolsIn(first.Addr, first.Addr+1) {
		for y := range f.SymbolsIn(second.Addr, second.Addr+1) {
			if symname.Whole(x.Name) == symname.Whole(y.Name) {
				return true
			}
		}
	}
	return false
}

func isDirectJump(i Inst) bool { return i.Kind == Jump || i.Kind == CondJump }
