package propeller

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/pgokit/pgokit/elfload"
)

// A namer finds out how the compiler can be told of a function.
//
// The compiler applies an entry of the profile to each function of that name. An entry may also name
// a compile unit, and then applies only where the function's debug information has that unit.
type namer struct {
	*program
	syntax    *syntax
	unfolder  *elfload.Unfolder
	namesakes map[string]*namesakes

	// unlisted has the entries of the functions that lack a symbol, by their names in the debug information.
	unlisted map[string][]uint64
	// nameless is how many more lack one, and so may have any name.
	nameless int
}

// namesakes are the functions of one name.
type namesakes struct {
	count int
	// unitAt has the compile units of those that no other can be mistaken for, by address.
	unitAt map[uint64]string
	// advice says how the rest could be told apart.
	advice string
}

func (p *program) newNamer() *namer {
	n := &namer{
		program: p, syntax: syntaxFor(p.oldestVersion), unfolder: p.bin.Unfolder(),
		namesakes: make(map[string]*namesakes), unlisted: make(map[string][]uint64),
	}
	for _, part := range p.parts {
		if part.Start != part.fn.entry() || !p.table.OK() || len(n.namesAt(part.Start)) > 0 {
			continue
		}
		if described, _ := n.describedAt(part.Start); described != nil {
			n.unlisted[described.Name] = append(n.unlisted[described.Name], part.Start)
		} else {
			n.nameless++
		}
	}
	return n
}

// lacksSymbols reports whether symbols were discarded, as those of static functions are by strip -x.
func (n *namer) lacksSymbols() bool { return n.nameless > 0 || len(n.unlisted) > 0 }

// describedAt returns the function that the debug information has at vaddr, or nil. The error is that
// of [namer.missingFile].
func (n *namer) describedAt(vaddr uint64) (*elfload.Func, error) {
	described, err := n.bin.FuncAt(vaddr)
	return described, n.missingFile(err)
}

// missingFile returns err if it says that a part of the debug information, such as a .dwo file, was
// not found. To have none at all is no error, and any other ends the layout.
func (n *namer) missingFile(err error) error {
	if !errors.Is(err, elfload.ErrNoDebugInfo) {
		n.table.Fail(err)
		return nil
	}
	if n.bin.CheckDebugInfo() != nil {
		return nil
	}
	return err
}

// namesAt returns the distinct names of the function that begins at vaddr, sorted. It has several if
// it has aliases, or if the linker has folded others into it.
func (n *namer) namesAt(vaddr uint64) []string {
	var names []string
	for sym := range n.bin.SymbolsIn(vaddr, vaddr+1) {
		if isFunction(sym) {
			names = append(names, sym.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isFunction(sym elfload.Symbol) bool { return sym.Type == elf.STT_FUNC && sym.Size > 0 }

// isWord reports whether text can stand in a profile, which has no quoting.
func isWord(text string) bool {
	isSeparator := func(r rune) bool { return r == ' ' || r <= unicode.MaxASCII && unicode.IsControl(r) }
	return text != "" && !strings.ContainsFunc(text, isSeparator)
}

// canSpell reports whether both files can hold a name. In the linker's, # begins a comment.
func (n *namer) canSpell(name string) bool {
	return isWord(name) && !strings.Contains(name, n.syntax.aliasSeparator) && name[0] != '#' && name[0] != '!'
}

// namesakesOf returns the functions that have a name. Those outside the map count too, since the
// rebuild may give their units the profile.
func (n *namer) namesakesOf(name string) *namesakes {
	if found := n.namesakes[name]; found != nil {
		return found
	}
	// An address is there twice if static namesakes were folded. A global name can only have several versions.
	addresses := slices.Clone(n.unlisted[name])
	var globals []uint64
	for sym := range n.bin.Variants(name) {
		switch {
		case sym.Name != name || !isFunction(sym):
		case sym.Bind == elf.STB_LOCAL:
			addresses = append(addresses, sym.Addr)
		default:
			globals = append(globals, sym.Addr)
		}
	}
	addresses = append(addresses, slices.Compact(globals)...)
	found := &namesakes{count: len(addresses)}
	if found.count > 1 || n.lacksSymbols() {
		found.unitAt, found.advice = n.distinctUnits(name, addresses)
	}
	n.namesakes[name] = found
	return found
}

// The ways to tell namesakes apart.
const (
	adviseUniqueNames = "build with -funique-internal-linkage-names"
	adviseUnits       = adviseUniqueNames + ", or with -g and a different path for each source file"
	// Both a unit's name and the hash in a unique name come from the path.
	advisePaths     = "give the compiler a different path for each source file, such as that from the top of the tree"
	adviseNoFolding = "link the binary that is recorded without --icf"
)

// distinctUnits returns the units of those functions of one name whose unit has a name of its own,
// and advice on the others.
func (n *namer) distinctUnits(name string, addresses []uint64) (unitAt map[uint64]string, advice string) {
	if strings.Contains(name, ".__uniq.") && len(addresses) > 1 {
		return nil, advisePaths
	}
	if !n.syntax.hasUnits {
		return nil, adviseUniqueNames
	}
	unitAt = make(map[uint64]string)
	users := make(map[string]int)
	for _, vaddr := range addresses {
		unit, err := n.bin.UnitName(vaddr)
		if missing := n.missingFile(err); missing != nil {
			return nil, missing.Error()
		}
		// A function that was folded into another might be in any unit.
		_, isRepeat := unitAt[vaddr]
		if isRepeat || unit != "" && !n.isDescribedAt(name, vaddr) {
			return nil, adviseNoFolding
		}
		unit = withoutDotSlash(unit)
		unitAt[vaddr] = unit
		users[unit]++
	}
	for vaddr, unit := range unitAt {
		switch {
		case !isWord(unit): // It is "" without debug information, and then no entry with a unit applies.
			delete(unitAt, vaddr)
		case users[unit] > 1:
			delete(unitAt, vaddr)
			advice = advisePaths
		}
	}
	return unitAt, cmp.Or(advice, adviseUnits)
}

// isDescribedAt reports whether the debug information at vaddr is that of the function of that name.
func (n *namer) isDescribedAt(name string, vaddr uint64) bool {
	if slices.Contains(n.unlisted[name], vaddr) {
		return true
	}
	owners, _ := n.ownersAt(vaddr, n.namesAt(vaddr))
	return slices.Contains(owners, name)
}

// withoutDotSlash spells a unit as the compiler does.
func withoutDotSlash(unit string) string {
	for len(unit) > len("./") && strings.HasPrefix(unit, "./") {
		unit = strings.TrimLeft(unit[len("./"):], "/")
	}
	return unit
}
