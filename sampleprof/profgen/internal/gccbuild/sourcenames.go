package gccbuild

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// Before 16, GCC looks for a function whose symbol the profile lacks under its name in the source,
// without class or namespace. So an entry "run" would give its counts to any Q::run that never ran.

// namesakes returns, by plain name, the symbols of C++ that would take an entry of that name.
func (b *builder) namesakes() map[string][]elfload.Symbol {
	file := b.table.File()
	if file == nil {
		return nil
	}
	isInProfile := make(map[string]bool)
	plainNames := make(map[string][]string) // by their identifiers
	for _, fn := range b.functions {
		name := b.release.Lookup(fn.entry().Name)
		if !isInProfile[name] && !symname.IsMangled(name) {
			id := strings.TrimPrefix(withoutArguments(name), "~")
			plainNames[id] = append(plainNames[id], name)
		}
		isInProfile[name] = true
	}
	namesakes := make(map[string][]elfload.Symbol)
	for sym := range file.SymbolsIn(0, math.MaxUint64) {
		symbol := b.release.Lookup(sym.Name)
		if !symname.IsMangled(symbol) || isInProfile[symbol] {
			continue
		}
		for id := range identifiers(symbol) {
			for _, name := range plainNames[id] {
				if hasSourceName(symbol, withoutArguments(name)) {
					namesakes[name] = append(namesakes[name], sym)
				}
			}
		}
	}
	return namesakes
}

// withoutArguments cuts the arguments off the name of a template's instance.
func withoutArguments(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name
}

// identifiers yields whatever may be an identifier in a mangled name: a length, and as many letters.
func identifiers(symbol string) iter.Seq[string] {
	const maxDigits = 3
	return func(yield func(string) bool) {
		for start := 1; start < len(symbol); start++ {
			for first := start - 1; first >= max(start-maxDigits, 0) && isDigit(symbol[first]); first-- {
				length, _ := strconv.Atoi(symbol[first:start])
				if start+length <= len(symbol) && !yield(symbol[start:start+length]) {
					return
				}
			}
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// hasSourceName reports whether a mangled name is that of a function which is called name in its scope.
func hasSourceName(symbol, name string) bool {
	var outside []byte // of all brackets
	depth := 0
	for _, c := range []byte(elfload.Demangle(symbol)) {
		switch {
		case strings.IndexByte("(<[{", c) >= 0:
			depth++
		case strings.IndexByte(")>]}", c) >= 0:
			depth--
		case depth == 0:
			outside = append(outside, c)
		}
	}
	// Beside the name there may be a result type, or a word such as "const".
	unqualified := string(outside[strings.LastIndexByte(string(outside), ':')+1:])
	return slices.Contains(strings.Fields(unqualified), name)
}

// isOther reports whether a symbol is not known to be the code of fn itself.
func (b *builder) isOther(sym elfload.Symbol, fn *function) bool {
	code := b.table.Site(sym.Addr).Func
	return code == nil || placeOf(code.File, code.StartLine) != fn.place()
}

// shieldNamesakes gives an empty entry to each symbol that would take the counts of a body with
// a plain name, such as one of C.
func (a *adder) shieldNamesakes(bodies []*body, namesakes map[string][]elfload.Symbol) {
	for _, body := range bodies {
		for _, sym := range namesakes[a.name(body.root.fn)] {
			a.profile.AddFunction(a.release.Lookup(sym.Name))
		}
	}
}
