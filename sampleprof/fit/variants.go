package fit

import (
	"strings"

	"github.com/pgokit/pgokit/elfload"
)

// A constructor or destructor of C++ has several names, which differ in one digit: C2 or D2
// for a base object, C1 or D1 for a complete one, and in GCC's debug information C4 or D4
// for both. Which of them a build shows depends on what it has inlined.
const variantDigits = "214"

// knownVariant returns a known function that is the same constructor or destructor as a name's.
func knownVariant(name string, known map[guid]bool) (guid, bool) {
	if !strings.HasPrefix(name, "_Z") {
		return 0, false
	}
	for i := 1; i+1 < len(name); i++ {
		// The name ends there, or goes on with template arguments or an ABI tag.
		if name[i-1] != 'C' && name[i-1] != 'D' || !isOneOf(name[i], variantDigits) || !isOneOf(name[i+1], "EIB") {
			continue
		}
		for _, digit := range variantDigits {
			variant := name[:i] + string(digit) + name[i+1:]
			// The same letters may be part of an identifier.
			if id := guidOf(variant); known[id] && elfload.Demangle(variant) == elfload.Demangle(name) {
				return id, true
			}
		}
	}
	return 0, false
}

func isOneOf(c byte, chars string) bool { return strings.IndexByte(chars, c) >= 0 }
