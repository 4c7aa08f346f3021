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
		for _, root := range t.probesOf(part) {
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

func (t *Table) probesOf(part *elfload.Func) []*elfload.ProbeNode {
	if c := t.copyAt(part.Spans[0].Start); c != nil {
		return c.probes
	}
	roots, err := t.file.Probes(part)
	t.Fail(err)
	return roots
}

// probeName returns the name that a function's probes go by. DWARF keeps the old
// name of a function that the compiler has renamed. And with -gline-tables-only it
// has no linkage names, so that all the methods named "size" would be one function.
func (t *Table) probeName(part *elfload.Func) string {
	var others []string
	for _, span := range part.Spans {
		for sym := range t.file.SymbolsIn(span.Start, span.Start+1) {
			if name := symname.Origin(sym.Name); name != part.Name {
				others = append(others, name)
			}
		}
	}
	if len(others) == 0 {
		return part.Name // This spares decoding the probes.
	}
	roots := t.probesOf(part)
	for _, name := range slices.Concat([]string{part.Name}, others) {
		if slices.ContainsFunc(roots, func(root *elfload.ProbeNode) bool { return root.Func == name }) {
			return name
		}
	}
	return part.Name
}
