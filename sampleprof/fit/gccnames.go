package fit

import (
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// gccNames brings the names in a profile for GCC and those in a binary to one form. The
// profile has a local function of C++ under its symbol, and the debug information has only
// its name in the source. So that is the form. It is safe for concurrent use.
type gccNames struct {
	release gcc.Release
	bins    []*elfload.File
	// described has the names in the debug information, by the profile's names that differ.
	described map[string]string
}

// of returns the form of a name.
func (g *gccNames) of(name string) string {
	name = g.release.Lookup(name)
	if described, ok := g.described[name]; ok {
		return described
	}
	return name
}

// learn finds the form of one of the profile's names. It must come before any concurrent use.
func (g *gccNames) learn(name string) {
	name = g.release.Lookup(name)
	if _, ok := g.described[name]; ok || !strings.HasPrefix(name, "_Z") {
		return
	}
	g.described[name] = localName(name)
	for _, bin := range g.bins {
		for sym := range bin.Variants(name) {
			// A function whose debug information cannot be read fails the check when it is needed.
			if fn, _ := bin.FuncAt(sym.Addr); fn != nil && !strings.HasPrefix(fn.Name, "_Z") {
				g.described[name] = g.release.Lookup(fn.Name)
				return
			}
		}
	}
}

// localName returns the name in the source of a function that is static or in an unnamed
// namespace, and no template. It returns any other name as it is.
func localName(mangled string) string {
	if !strings.HasPrefix(mangled, "_ZL") && !strings.Contains(mangled, "_GLOBAL__N_") {
		return mangled
	}
	text := strings.ReplaceAll(elfload.Demangle(mangled), "(anonymous namespace)", "")
	text, _, _ = strings.Cut(text, "(")
	if strings.ContainsAny(text, "< ") {
		return mangled
	}
	return text[strings.LastIndexByte(text, ':')+1:]
}
