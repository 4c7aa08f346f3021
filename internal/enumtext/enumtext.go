// Package enumtext turns the values of an enum into their names, and back.
package enumtext

import (
	"fmt"
	"slices"
)

// Name returns a value's name, or its type and number if it has none.
func Name[E ~uint8](e E, names []string) string {
	if int(e) < len(names) {
		return names[e]
	}
	return fmt.Sprintf("%T(%d)", e, uint8(e))
}

// Parse sets e to the value that has the given name.
func Parse[E ~uint8](e *E, names []string, text []byte) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("unknown %T %q", *e, text)
	}
	*e = E(i)
	return nil
}
