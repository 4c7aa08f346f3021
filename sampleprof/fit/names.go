package fit

import (
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/symname"
)

// A guid is the hash of a function's name, which is all that some profiles have of it.
type guid uint64

func guidOf(name string) guid { return guid(symname.GUID(name)) }

// A nameTable has the functions that a profile names, and finds those of a binary among them.
type nameTable struct {
	known map[guid]bool

	closures *closureTable // nil unless the profile is Go's
	hashed   bool          // the profile has hashes in decimal
	// uniqueStems has the profile's names that have a unique suffix, without it. If there is
	// none, the compiler takes that suffix off its own names.
	uniqueStems map[string]bool
}

func newNameTable() *nameTable {
	return &nameTable{known: make(map[guid]bool), uniqueStems: make(map[string]bool)}
}

// ofProfile returns the function that a profile means by a name.
func (t *nameTable) ofProfile(name string) guid {
	if t.closures != nil {
		return t.closures.idOf(name, "")
	}
	if t.hashed {
		if hash, err := strconv.ParseUint(name, 10, 64); err == nil {
			return guid(hash)
		}
	}
	return guidOf(sourceName(name))
}

// add notes a name of the profile.
func (t *nameTable) add(name string) guid {
	id := t.ofProfile(name)
	t.known[id] = true
	if strings.Contains(name, uniqueSuffix) {
		t.uniqueStems[withoutUniqueSuffix(sourceName(name))] = true
	}
	return id
}

// ofBinary returns the function that a symbol or debug information means by a name,
// and what the profile would call it. Only Go needs the source file.
func (t *nameTable) ofBinary(name, file string) (guid, string) {
	if t.closures != nil {
		return t.closures.idOf(name, file), name
	}
	source := sourceName(name)
	id := guidOf(source)
	if t.known[id] || len(t.uniqueStems) > 0 {
		return id, source
	}
	if stem := withoutUniqueSuffix(source); stem != source && t.known[guidOf(stem)] {
		return guidOf(stem), stem
	}
	return id, source
}

// sourceName removes what compilers add to a name after they have loaded a profile.
func sourceName(name string) string {
	if !strings.Contains(name, ".") {
		return name
	}
	name, _ = symname.AtLoad(symname.Canonical(symname.Whole(name)))
	return symname.Canonical(name)
}

// isOutlined reports whether a name is that of a piece whose lines do not count from
// the start of its function.
func isOutlined(name string) bool {
	_, role := symname.AtLoad(name)
	return role == symname.Outlined
}

// uniqueSuffix and a number end the name of a static function under
// -funique-internal-linkage-names. The number is a hash of the source file's path.
const uniqueSuffix = ".__uniq."

func withoutUniqueSuffix(name string) string {
	stem, rest, _ := strings.Cut(name, uniqueSuffix)
	return stem + strings.TrimLeft(rest, "0123456789")
}
