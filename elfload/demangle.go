package elfload

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxDemangled is the base-2 logarithm of the length at which a demangled
// name is cut. A short mangled name can stand for gigabytes.
const maxDemangled = 14

// maxMangled is the length of the longest name that is demangled.
const maxMangled = 1 << 16

// Demangle returns a C++ or Rust name as people read it, and any other name
// unchanged. A result of 16 KiB or more is cut, and ends in "...".
//
// It is for display only: different functions can demangle alike, and profiles
// hold the mangled names.
func Demangle(name string) string { return demangleWith(name) }

func demangleWith(name string, options ...demangle.Option) (text string) {
	// The demangler recurses on its input, and may panic on a faulty one.
	if len(name) > maxMangled {
		return name
	}
	defer func() {
		if recover() != nil {
			text = name
		}
	}()
	// A dynamic symbol's version is no part of the mangling.
	mangled, _, _ := strings.Cut(name, "@")
	text, err := demangle.ToString(mangled, append(options, demangle.MaxLength(maxDemangled))...)
	if err != nil {
		return name
	}
	if len(text) >= 1<<maxDemangled {
		return strings.ToValidUTF8(text, "") + "..."
	}
	return text + name[len(mangled):]
}

// MatchName reports whether a function whose linkage name is name is what a
// person means by query: the name itself, its demangled form, or that form
// without parameters, or without template arguments too. So "ns::max",
// "ns::max<int>" and "int ns::max<int>(int, int)" all match one function.
// Spaces in a demangled name do not count.
func MatchName(name, query string) bool {
	if name == query {
		return true
	}
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") {
		return false
	}
	query = strings.ReplaceAll(query, " ", "")
	for _, options := range [][]demangle.Option{
		{demangle.NoClones, demangle.NoParams, demangle.NoTemplateParams},
		{demangle.NoClones, demangle.NoParams},
		{demangle.NoClones},
		nil,
	} {
		if strings.ReplaceAll(demangleWith(name, options...), " ", "") == query {
			return true
		}
		if !strings.ContainsAny(query, "<([") {
			break // The longer forms add only what is in brackets.
		}
	}
	return false
}

// FuncsNamed returns the functions whose names match query, mangled or
// demangled, as [MatchName] has it, in the order of [File.Funcs]. Like Funcs,
// it reads all debug information.
func (f *File) FuncsNamed(query string) ([]*Func, error) {
	var found []*Func
	for fn, err := range f.Funcs() {
		if err != nil {
			return nil, err
		}
		if MatchName(fn.Name, query) {
			found = append(found, fn)
		}
	}
	return found, nil
}
