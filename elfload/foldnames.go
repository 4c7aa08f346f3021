package elfload

import (
	"debug/elf"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/symname"
)

// This file tells the names of twins from the other names that share an address.

// rustHash ends a name in Rust's legacy mangling. It is lost in demangling, and is all
// that tells the instances of a generic function apart.
var rustHash = regexp.MustCompile(`17h[0-9a-f]{16}E$`)

// structorVariant is in the name of each variant of a constructor or a destructor.
var structorVariant = regexp.MustCompile(`(CI?[1-5]|D[0-5])[EIBN0-9]`)

// functionKey returns the same text for all names of one function: for its versions and
// local aliases, and for the variants of a constructor or a destructor.
func functionKey(name string) string {
	name, _, _ = strings.Cut(name, "@")
	name = strings.TrimSuffix(name, "$local")
	name, _, _ = strings.Cut(name, ".localalias")
	name = symname.Origin(name)
	if !strings.HasPrefix(name, "_Z") || !structorVariant.MatchString(name) || rustHash.MatchString(name) {
		return name
	}
	return Demangle(name)
}

// distinctFunctions returns one name for each function that the names are of.
func distinctFunctions(names []string) []string {
	if len(names) < 2 {
		return names
	}
	var distinct []string
	indexes := make(map[string]int)
	for _, name := range names {
		key := functionKey(name)
		i, ok := indexes[key]
		if !ok {
			indexes[key] = len(distinct)
			distinct = append(distinct, name)
			continue
		}
		// The shorter name has no suffix. Of two variants, compilers emit the second.
		if other := distinct[i]; len(name) < len(other) || len(name) == len(other) && name > other {
			distinct[i] = name
		}
	}
	return distinct
}

// symbolOf returns the one of some symbols that a name in the debug information stands
// for, or else that name.
func symbolOf(name string, symbols []string) string {
	key := functionKey(name)
	i := slices.IndexFunc(symbols, func(symbol string) bool { return functionKey(symbol) == key })
	if i < 0 {
		i = indexOfOnly(symbols, func(symbol string) bool { return isSourceNameOf(name, symbol) })
	}
	if i < 0 {
		return name
	}
	return symbols[i]
}

// indexOfOnly returns the index of the only item that matches, or -1.
func indexOfOnly[T any](items []T, matches func(T) bool) int {
	i := slices.IndexFunc(items, matches)
	if i < 0 || slices.ContainsFunc(items[i+1:], matches) {
		return -1
	}
	return i
}

// isSourceNameOf reports whether a mangled name can be that of a function for which the
// debug information has only the name in the source. GCC has no other for a static one.
func isSourceNameOf(name, mangled string) bool {
	if symname.IsMangled(name) || !symname.IsMangled(mangled) {
		return false
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "~"), "<")
	before, _, found := strings.Cut(mangled, strconv.Itoa(len(name))+name)
	isInLongerName := strings.TrimRight(before, "0123456789") != before
	return name != "" && found && !isInLongerName
}

// areSurelyTwins reports whether two functions at one address need no proof that they are
// twins. Plain names are often aliases, and so is a destructor of that of its base class.
func areSurelyTwins(a, b string) bool {
	return symname.IsMangled(a) && symname.IsMangled(b) && (!isDestructor(a) || !isDestructor(b))
}

func isDestructor(name string) bool {
	return structorVariant.MatchString(name) && strings.Contains(Demangle(name), "::~")
}

// hasSureTwins reports whether the symbols alone show any folding.
func (t *symbolTable) hasSureTwins() (bool, error) {
	for i := 1; i < len(t.Code); i++ {
		first, second := t.Code[i-1], t.Code[i]
		if first.Addr != second.Addr || first.Size != second.Size || elf.ST_TYPE(first.Info) != elf.STT_FUNC {
			continue
		}
		a, err := t.Name(first)
		if err != nil {
			return false, err
		}
		b, err := t.Name(second)
		if err != nil {
			return false, err
		}
		if !differInOneByte(a, b) && areSurelyTwins(a, b) && functionKey(a) != functionKey(b) {
			return true, nil
		}
	}
	return false, nil
}

// differInOneByte is a quick way to pass over the variants of a constructor.
func differInOneByte(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] {
			return a[i+1:] == b[i+1:]
		}
	}
	return false
}
