package cli

import (
	"regexp"
	"strings"
)

// Sets declares which of the library's options a flag sets. The library knows
// no flags, so its messages name fields, as in "raise ReadOptions.MaxDepth".
// After
//
//	flags.Sets("max-depth", "ReadOptions.MaxDepth")
//
// the command says "raise --max-depth". Both sides may have a value, for a flag
// that does not spell it as the library does:
//
//	flags.Sets("use-offset=0", "TextOptions.Base=NoBase")
//
// Sets panics if the flag has not been declared.
func (s *FlagSet) Sets(flag string, fields ...string) {
	name, _, _ := strings.Cut(flag, "=")
	if s.Lookup(name) == nil {
		panic("cli: no flag --" + name)
	}
	for _, field := range fields {
		s.flagOf[field] = "--" + flag
	}
}

// fieldPattern matches Type.Field and Type.Field=value, in whole words.
var fieldPattern = regexp.MustCompile(`\b[A-Z]\w*\.[A-Z]\w*(=\w+)?`)

// Reword puts flags in place of the fields that a message names. A field that
// no flag sets stays as it is.
func (s *FlagSet) Reword(message string) string {
	return fieldPattern.ReplaceAllStringFunc(message, func(match string) string {
		if flag, ok := s.flagOf[match]; ok {
			return flag
		}
		field, value, _ := strings.Cut(match, "=")
		if flag, ok := s.flagOf[field]; ok {
			return flag + "=" + value
		}
		return match
	})
}
