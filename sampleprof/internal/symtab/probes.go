package symtab

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// ProbeRoots returns the top-level probe records of f, in a new slice. The Table
// must go by probes.
func (t *Table) ProbeRoots(f *Function) []*elfload.ProbeNode {
	var roots []*elfload.ProbeNode
	for _, part := range f.parts {
		more, err := t.file.Probes(part)
		t.Fail(err)
		for _, root := range more {
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// ProbeName returns the name that f's probes go by. That differs from f's own if
// the compiler renamed the function, since DWARF keeps the old name.
func (t *Table) ProbeName(f *Function) string {
	roots := t.ProbeRoots(f)
	hasRoot := func(name string) bool {
		return slices.ContainsFunc(roots, func(root *elfload.ProbeNode) bool { return root.Func == name })
	}
	if !t.useSymbols || hasRoot(f.Name) {
		return f.Name
	}
	for span := range f.Spans() {
		for sym := range t.file.SymbolsIn(span.Start, span.Start+1) {
			if name := symname.Origin(sym.Name); hasRoot(name) {
				return name
			}
		}
	}
	return f.Name
}
