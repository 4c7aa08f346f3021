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

// asProbesNameIt returns a function of the debug information under the name that
// its probes go by. DWARF keeps the old name of a function that the compiler has
// renamed. And with -gline-tables-only it has no linkage names, so that all the
// methods named "size" would be one function.
func (t *Table) asProbesNameIt(part *elfload.Func) *elfload.Func {
	if !t.byProbes || !t.useSymbols || part == nil {
		return part
	}
	if t.renamed[part] == nil {
		t.renamed[part] = part
		if name := t.probeName(part); name != part.Name {
			t.renamed[part] = &elfload.Func{Name: name, Spans: part.Spans, File: part.File, StartLine: part.StartLine}
		}
	}
	return t.renamed[part]
}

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
	roots, err := t.file.Probes(part)
	t.Fail(err)
	for _, name := range slices.Concat([]string{part.Name}, others) {
		if slices.ContainsFunc(roots, func(root *elfload.ProbeNode) bool { return root.Func == name }) {
			return name
		}
	}
	return part.Name
}
