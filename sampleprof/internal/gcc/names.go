package gcc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Suffixes that GCC adds to a name after it has loaded the profile.
const (
	partSuffix    = "part"     // what was split off a function, and is called by the rest
	coldSuffix    = "cold"     // the rarely run blocks, which the function jumps to
	privateSuffix = "lto_priv" // a static function that link-time optimization renamed
)

var lateSuffixes = []string{partSuffix, coldSuffix, privateSuffix, "constprop", "isra", "localalias"}

// A Symbol is the name of some code, taken apart.
type Symbol struct {
	// Func is the name that the function had when the compiler loaded its profile. Suffixes
	// that are there by then stay, such as "._omp_fn.0" and the ".avx2" of a version.
	Func string
	// IsPart and IsCold say that the code is only a piece of that function, and not entered
	// when the function is called. Otherwise it is the function or a clone.
	IsPart, IsCold bool
	// Private is the suffix that tells the function from other static ones of its name, if any.
	Private string
}

// ParseSymbol takes a name apart.
func ParseSymbol(name string) Symbol {
	s := Symbol{Func: name}
	for {
		stem, suffix := cutSuffix(s.Func)
		if !slices.Contains(lateSuffixes, suffix) {
			return s
		}
		if suffix == privateSuffix {
			s.Private = s.Func[len(stem):]
		}
		s.Func = stem
		s.IsPart = s.IsPart || suffix == partSuffix
		s.IsCold = s.IsCold || suffix == coldSuffix
	}
}

// cutSuffix removes a last word after a dot, with the number that may follow it.
func cutSuffix(name string) (stem, suffix string) {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && isNumber(name[dot+1:]) {
		name = name[:dot]
	}
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return name, ""
	}
	return name[:dot], name[dot+1:]
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// Lookup returns the name under which the release files an entry of a profile.
func (r Release) Lookup(name string) string {
	if r.UsesFiles() {
		return ParseSymbol(name).Func
	}
	stem, _, _ := strings.Cut(name, ".")
	return cmp.Or(stem, name)
}

// An Entry is a function's name, with the base name of its source file if that is known.
type Entry struct{ Name, File string }

// BaseName returns all of a path that GCC compares.
func BaseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// Distinguish returns a name for each entry, such that functions of different files differ.
// The result does not depend on the order of the entries, and may be distinguished again.
//
// GCC 16 mixes up two entries of one name, even if their files differ. It keeps them apart
// if they are numbered as its link-time optimizer does: "f.lto_priv.0" and "f.lto_priv.1".
func Distinguish(entries []Entry) map[Entry]string {
	files := make(map[string][]string)
	for _, e := range entries {
		if e.File != "" {
			files[e.stem()] = append(files[e.stem()], e.File)
		}
	}
	for stem, list := range files {
		slices.Sort(list)
		files[stem] = slices.Compact(list)
	}
	names := make(map[Entry]string, len(entries))
	for _, e := range entries {
		stem := e.stem()
		if number, _ := slices.BinarySearch(files[stem], e.File); e.File != "" && len(files[stem]) > 1 {
			stem = fmt.Sprintf("%s.%s.%d", stem, privateSuffix, number)
		}
		names[e] = stem
	}
	return names
}

// stem returns the name without a number that its file makes needless.
func (e Entry) stem() string {
	if stem, suffix := cutSuffix(e.Name); suffix == privateSuffix && e.File != "" {
		return stem
	}
	return e.Name
}
