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
	gcc      *gccNames     // nil unless the profile is GCC's
	hashed   bool          // the profile has hashes in decimal
	// joinsVariants says that all names of a constructor or destructor are one function.
	// By probes they are not, since each has its own checksum.
	joinsVariants bool
	// hasUnique says that some name has a unique suffix. If none has, the compiler takes that
	// suffix off its own names.
	hasUnique bool
	// suffixes has the unique suffixes of the profile's names, or "", by their stems.
	suffixes map[string]string
}

func newNameTable() *nameTable {
	return &nameTable{known: make(map[guid]bool), suffixes: make(map[string]string)}
}

// isWanted reports whether the check needs the code of a function.
func (t *nameTable) isWanted(id guid) bool {
	return t.known[id] || t.closures != nil && t.closures.isSibling[id]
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
	return t.idOf(t.sourceName(name))
}

// sourceName returns a name in the form that the profile and the binaries share.
func (t *nameTable) sourceName(name string) string {
	if t.gcc != nil {
		return t.gcc.of(name)
	}
	return sourceName(name)
}

// idOf returns the function of a name without suffixes. Of the names of a constructor or
// destructor, the first that the profile has stands for all.
func (t *nameTable) idOf(name string) guid {
	id := guidOf(name)
	if t.joinsVariants && !t.known[id] {
		if variant, ok := knownVariant(name, t.known); ok {
			return variant
		}
	}
	return id
}

// add notes a name of the profile.
func (t *nameTable) add(name string) guid {
	if t.gcc != nil {
		t.gcc.learn(name)
	}
	id := t.ofProfile(name)
	if !t.known[id] {
		t.known[id] = true
		stem, suffix := splitUnique(name)
		t.suffixes[stem] = suffix
		t.hasUnique = t.hasUnique || suffix != ""
	}
	return id
}

// ofBinary returns the function that a symbol or debug information means by a name,
// and what the profile would call it. Only Go needs the source file.
func (t *nameTable) ofBinary(name, file string) (guid, string) {
	if t.closures != nil {
		return t.closures.idOf(name, file), name
	}
	source := t.sourceName(name)
	id := t.idOf(source)
	if t.known[id] || t.hasUnique {
		return id, source
	}
	if stem := withoutUniqueSuffix(source); stem != source && t.known[t.idOf(stem)] {
		return t.idOf(stem), stem
	}
	return id, source
}

// noteNearMiss adds the stem of a binary's name to a set, if the profile has it with another unique suffix.
func (t *nameTable) noteNearMiss(stems map[string]bool, name string) {
	stem, suffix := splitUnique(name)
	if profiled, ok := t.suffixes[stem]; ok && profiled != suffix {
		stems[stem] = true
	}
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

// splitUnique returns a name as it would be in C without unique names, and the number of its
// unique suffix. With such a suffix, even C's static functions are mangled, as in "_ZL3maxii".
func splitUnique(name string) (stem, suffix string) {
	stem, suffix, _ = strings.Cut(name, uniqueSuffix)
	suffix, _, _ = strings.Cut(suffix, ".")
	if mangled, ok := strings.CutPrefix(stem, "_ZL"); ok {
		rest := strings.TrimLeft(mangled, "0123456789")
		if length, err := strconv.Atoi(mangled[:len(mangled)-len(rest)]); err == nil && length <= len(rest) {
			stem = rest[:length]
		}
	}
	return stem, suffix
}
