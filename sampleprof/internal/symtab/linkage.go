package symtab

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// WithoutLinkageNames returns, sorted, those of the functions that were looked up whose
// symbols are mangled, and which the debug information has only under their names in the source.
func (t *Table) WithoutLinkageNames() []string {
	if t.file == nil || t.byProbes {
		return nil
	}
	var names []string
	for name, f := range t.functions {
		if !symname.IsMangled(name) && slices.ContainsFunc(f.parts, t.hasOnlyMangledSymbols) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (t *Table) hasOnlyMangledSymbols(part *elfload.Func) bool {
	entry := t.RealAddr(part.Spans[0].Start)
	found := false
	for sym := range t.file.SymbolsIn(entry, entry+1) {
		if !symname.IsMangled(sym.Name) {
			return false
		}
		found = true
	}
	return found
}
