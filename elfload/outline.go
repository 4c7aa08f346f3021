package elfload

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
)

// SymbolAt returns the symbol of code that holds vaddr: of those that start
// last at or before it, the first whose size reaches it.
func (f *File) SymbolAt(vaddr uint64) (Symbol, bool) {
	t, err := f.symbolTable()
	if !f.ok(err) || f.codeAt(vaddr) == nil {
		return Symbol{}, false
	}
	all := t.From(0)
	before := all[:len(all)-len(t.From(vaddr+1))]
	const maxLabels = 64 // sizeless symbols, as assembly has inside its functions
	for i := len(before) - 1; i >= max(0, len(before)-maxLabels); i-- {
		if before[i].Size == 0 {
			continue
		}
		for _, sym := range t.From(before[i].Addr) {
			if sym.Addr != before[i].Addr {
				break
			}
			if vaddr-sym.Addr < sym.Size {
				found, err := t.export(sym)
				return found, f.ok(err)
			}
		}
		break
	}
	return Symbol{}, false
}

// wholeName returns the name of the function that a symbol is, or is a
// separately placed part of.
func wholeName(name string) string {
	for _, mark := range []string{".cold", ".warm", ".__part."} {
		name, _, _ = strings.Cut(name, mark)
	}
	return strings.TrimSuffix(name, ".eh")
}

// IsEntry reports whether a function begins at vaddr, by the symbols or, in a
// stripped binary, by the unwinding tables. A cold part is no function, where
// its symbol tells.
func (f *File) IsEntry(vaddr uint64) bool {
	named := false
	for sym := range f.SymbolsIn(vaddr, vaddr+1) {
		if named = true; sym.Type != elf.STT_OBJECT && wholeName(sym.Name) == sym.Name {
			return true
		}
	}
	t, err := f.symbolTable()
	if named || !f.ok(err) || !t.stripped {
		return false
	}
	marks, err := f.starts.Get(func() ([]object.Mark, error) { return f.readMarks(t) })
	_, found := slices.BinarySearchFunc(marks, vaddr, func(m object.Mark, vaddr uint64) int { return cmp.Compare(m.Addr, vaddr) })
	return f.ok(err) && found
}

// SameFunction reports whether two addresses may be in one function: it is
// false only if the symbols put them in two.
func (f *File) SameFunction(a, b uint64) bool {
	first, ok := f.SymbolAt(a)
	if !ok || b-first.Addr < first.Size {
		return true
	}
	second, ok := f.SymbolAt(b)
	if !ok {
		return true
	}
	// A part may be named after any alias of its function.
	for x := range f.SymbolsIn(first.Addr, first.Addr+1) {
		for y := range f.SymbolsIn(second.Addr, second.Addr+1) {
			if wholeName(x.Name) == wholeName(y.Name) {
				return true
			}
		}
	}
	return false
}

// InPrologueOrEpilogue reports whether a function may be without its frame at
// vaddr, by llvm-profgen's rule: at the first two instructions of any of its
// spans, at a return, and just before one. Without debug information, the
// spans are those of [File.IsEntry].
func (f *File) InPrologueOrEpilogue(vaddr uint64) bool {
	this := f.markAt(vaddr)
	if this == 0 {
		return false
	}
	if f.IsReturn(vaddr) || f.IsReturn(vaddr+this.Size()) {
		return true
	}
	opens := func(start uint64) bool { return start == vaddr || start+f.markAt(start).Size() == vaddr }
	if fn, err := f.FuncAt(vaddr); err == nil && f.CheckDebugInfo() == nil {
		return fn != nil && slices.ContainsFunc(fn.Spans, func(s Span) bool { return opens(s.Start) })
	}
	const longestInst = 15
	for back := range min(longestInst, vaddr) + 1 {
		if opens(vaddr-back) && f.IsEntry(vaddr-back) {
			return true
		}
	}
	return false
}

// IsStub reports whether vaddr lies in .plt or its like, whose stubs lead to
// other binaries.
func (f *File) IsStub(vaddr uint64) bool {
	return f.codeAt(vaddr) == nil && slices.ContainsFunc(f.binary.Sections, func(s *object.Section) bool {
		return s.IsCode() && vaddr-s.Addr < s.Size
	})
}
