package propeller

import (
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
	namesakes map[string]*namesakes
}

// namesakes are the functions of one name.
type namesakes struct {
	// addresses is how many there are, with identical ones that were folded counting as one.
	addresses int
	// unitAt has the compile units of those that no other can be mistaken for, by address.
	unitAt map[uint64]string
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
	var addresses []uint64
	for sym := range n.bin.Variants(name) {
		if sym.Name == name && isFunction(sym) {
			addresses = append(addresses, sym.Addr)
		}
	}
	addresses = slices.Compact(addresses)
	found := &namesakes{addresses: len(addresses)}
	if len(addresses) > 1 && n.syntax.hasUnits {
		found.unitAt = n.distinctUnits(name, addresses)
	}
	n.namesakes[name] = found
	return found
}

// distinctUnits returns the units of those functions of one name whose unit has a name of its own.
func (n *namer) distinctUnits(name string, addresses []uint64) map[uint64]string {
	unitAt := make(map[uint64]string)
	users := make(map[string]int)
	for _, vaddr := range addresses {
		unit, err := n.unitOf(name, vaddr)
		if errors.Is(err, elfload.ErrNoDebugInfo) || errors.Is(err, errFolded) {
			return nil // This one might be in any unit.
		}
		n.table.Fail(err)
		unitAt[vaddr] = unit
		users[unit]++
	}
	for vaddr, unit := range unitAt {
		if users[unit] > 1 || !isWord(unit) {
			delete(unitAt, vaddr)
		}
	}
	return unitAt
}

// errFolded says that the debug information at a function's address is that of another function.
var errFolded = errors.New("folded into another function")

// unitOf returns the unit of the function of that name at vaddr, as the compiler spells it. It is ""
// for a unit without debug information, to which no entry with a unit applies.
func (n *namer) unitOf(name string, vaddr uint64) (string, error) {
	unit, err := n.bin.UnitName(vaddr)
	if err != nil {
		return "", err
	}
	if len(n.namesAt(vaddr)) > 1 {
		described, err := n.bin.FuncAt(vaddr)
		if err != nil {
			return "", err
		}
		if described == nil || described.Name != name {
			return "", errFolded
		}
	}
	for len(unit) > len("./") && strings.HasPrefix(unit, "./") {
		unit = strings.TrimLeft(unit[len("./"):], "/")
	}
	return unit, nil
}
