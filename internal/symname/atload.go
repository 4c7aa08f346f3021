package symname

import "strings"

// A Role says how some code is reached, as the compiler sees it when it loads a profile.
type Role uint8

const (
	// Called code is a function, or a copy that is called in its place.
	Called Role = iota
	// Resumed code goes on with a coroutine, or destroys it. Whoever runs it does not
	// call the coroutine.
	Resumed
	// Outlined code was taken out of a function, which calls it or jumps to it.
	Outlined

	// NumRoles is the number of roles.
	NumRoles
)

// lateSuffixes are the words that LLVM's passes add to a name after a profile is loaded.
// Each comes after a dot, and may have a dot and a number after it.
var lateSuffixes = map[string]Role{
	"resume":      Resumed,
	"destroy":     Resumed,
	"cleanup":     Resumed,
	"cold":        Outlined,
	"noalloc":     Called,
	"specialized": Called,
	"memprof":     Called,
	"cfi":         Called,
	"llvm":        Called,
}

// AtLoad returns the name that a function had when the compiler loaded its profile,
// and the role in it of the code that has the given name now. Suffixes that are
// there by then stay: ".__uniq.N", a version such as ".avx2.0", and the
// ".__await_suspend_wrapper__await" of a coroutine's helper.
func AtLoad(name string) (string, Role) {
	role := Called
	for {
		stem, word := cutLastWord(name)
		for isNumber(word) {
			stem, word = cutLastWord(stem)
		}
		wordRole, isLate := lateSuffixes[word]
		if !isLate {
			return name, role
		}
		if role == Called {
			role = wordRole // The last split decides: a coroutine's piece can have a cold part.
		}
		name = stem
	}
}

// cutLastWord cuts a name at its last dot. The word is empty if there is no stem.
func cutLastWord(name string) (stem, word string) {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return name, ""
	}
	return name[:dot], name[dot+1:]
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// IsMangled reports whether a name is one of C++ or Rust.
func IsMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}
