package view

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgokit/pgokit/sampleprof"
)

const (
	// maxMangled is the length of the longest name that is demangled.
	maxMangled = 1 << 16
	// maxDemangled is the base-2 logarithm of the length at which a demangled
	// name is cut. A short mangled name can stand for gigabytes.
	maxDemangled = 12
)

// linkageNames has the names that a profile's hashes stand for.
type linkageNames map[string]string

// findNames hashes the profile's symbols and the caller's, if the profile needs them.
func findNames(p *sampleprof.Profile, more []string) linkageNames {
	if p.Flags&sampleprof.MD5Names == 0 && len(more) == 0 {
		return nil
	}
	names := make(linkageNames)
	for _, symbol := range slices.AppendSeq(slices.Clone(more), p.Symbols()) {
		for _, name := range []string{symbol, sampleprof.CanonicalName(symbol)} {
			names[strconv.FormatUint(sampleprof.GUID(name), 10)] = name
		}
	}
	return names
}

// of returns the name behind a hash. Anything else stands for itself.
func (names linkageNames) of(name string) string {
	if known, ok := names[name]; ok {
		return known
	}
	return name
}

// readable returns a name as people read it, with nothing that a terminal would obey.
func readable(name string, options ...demangle.Option) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) && r != utf8.RuneError {
			return r
		}
		return '?'
	}, demangled(name, options))
}

func demangled(name string, options []demangle.Option) (text string) {
	// The demangler recurses on its input, and may panic on a faulty one.
	if len(name) > maxMangled {
		return name
	}
	defer func() {
		if recover() != nil {
			text = name
		}
	}()
	return demangle.Filter(name, append(options, demangle.MaxLength(maxDemangled))...)
}

// simplified returns the fullest readable form of a name that takes at most width
// characters, or else the shortest.
func simplified(name string, width int) string {
	var text string
	for _, options := range [][]demangle.Option{
		nil,
		{demangle.NoClones},
		{demangle.NoClones, demangle.NoParams},
		{demangle.NoClones, demangle.NoParams, demangle.NoTemplateParams},
	} {
		text = readable(name, options...)
		if utf8.RuneCountInString(text) <= width {
			break
		}
	}
	return text
}

// shortened is [simplified], but cuts what is still too long. It keeps the end,
// which says more of a qualified name than the start.
func shortened(name string, width int) string {
	const ellipsis = "..."
	text := []rune(simplified(name, width))
	if len(text) <= width {
		return string(text)
	}
	kept := max(width-len(ellipsis), 0)
	return ellipsis + string(text[len(text)-kept:])
}
