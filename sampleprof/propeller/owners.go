package propeller

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// Functions that the linker has folded have the same code, but the compiler may have numbered their
// blocks differently. The map has the numbers of one of them, which is its owner. With those, another
// might have its hottest path split off. Aliases look the same in the table of symbols, but the
// compiler needs no entry for them.

// adviseOnAliases is for names of which nothing tells whether they are aliases.
const adviseOnAliases = "build with -g to tell which are only aliases, and " + adviseNoFolding

// ownersAt returns those of the names at vaddr that are known to be the function of the map. There is
// advice if any of the others may be a function of its own.
func (n *namer) ownersAt(vaddr uint64, names []string) (owners []string, advice string) {
	if len(names) == 0 {
		return nil, ""
	}
	if f := n.partAt(vaddr).fn; f != nil && f.hasSeveralMaps {
		return nil, adviseNoFolding
	}
	areOne := len(variantsOf(names[0], names)) == len(names)
	if areOne && !n.lacksSymbols() {
		return names, ""
	}
	described, missing := n.describedAt(vaddr)
	switch {
	case described != nil:
	case areOne:
		return names, ""
	case missing != nil:
		return nil, missing.Error()
	default:
		return nil, adviseOnAliases
	}
	fold, err := n.unfolder.FoldOf(described)
	missing = n.missingFile(err)
	if fold != nil {
		owners = variantsOf(fold.Names[0], names)
		advice = adviseNoFolding
	} else {
		owners = variantsOf(described.Name, names)
	}
	switch {
	case len(owners) == len(names):
		return names, ""
	case missing != nil:
		return owners, missing.Error()
	case owners == nil && fold == nil:
		return nil, adviseOnAliases
	}
	return owners, advice
}

// variantsOf returns those of some symbols at one address that stand for the function of that name.
func variantsOf(name string, symbols []string) []string {
	var variants []string
	for _, symbol := range symbols {
		if a, b := definedAs(name), definedAs(symbol); a == b || areStructorVariants(a, b) {
			variants = append(variants, symbol)
		}
	}
	return variants
}

// definedAs returns a symbol without what ThinLTO or a version has added to it.
func definedAs(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, "@")
	return symname.Canonical(symbol)
}

// areStructorVariants reports whether two names are one constructor or destructor, for a complete object
// and for a base: C1 and C2, or D1 and D2. Either may be the alias.
func areStructorVariants(a, b string) bool {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	if len(a) != len(b) || i == 0 || i == len(a) || a[i+1:] != b[i+1:] {
		return false
	}
	digits := []byte{a[i], b[i]}
	slices.Sort(digits)
	// The same letters may also be in a name of the source, and then they survive demangling.
	return strings.IndexByte("CDI", a[i-1]) >= 0 && string(digits) == "12" && elfload.Demangle(a) == elfload.Demangle(b)
}
