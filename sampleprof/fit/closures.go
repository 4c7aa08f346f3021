package fit

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A closureTable finds Go's function literals, whose names change with inlining. The first
// literal in f is main.f.func1, but where f is inlined into g its copy is main.g.f.func2, and
// the linker may drop the original. So if inlining can be why the program lacks one of the
// profile's names, all the literals of that function in that source file are taken for one:
// their family. Any other name must be exact, as it must be for the compiler.
type closureTable struct {
	members     map[string]guid // the profile's names that stand for their families
	families    map[string]guid
	byEnclosing map[string]set[guid]

	// siblings has the program's literals in each function of which the profile has a literal.
	siblings  map[string]set[guid]
	isSibling map[guid]bool
}

func newClosureTable(profiled []*profile.Function, compiled, inlined map[string]bool) *closureTable {
	t := &closureTable{members: make(map[string]guid), families: make(map[string]guid)}
	t.byEnclosing = make(map[string]set[guid])
	for _, f := range profiled {
		isExact := compiled[f.Name] || inlined[f.Name] || isOriginalIn(compiled, f.Name)
		if family := familyOf(f.Name, f.Filename); family != "" && !isExact {
			t.families[family] = guidOf(family)
			namesakes := t.byEnclosing[enclosingOf(f.Name)]
			namesakes.add(guidOf(family))
			t.byEnclosing[enclosingOf(f.Name)] = namesakes
		}
	}
	for _, f := range profiled {
		if id, ok := t.families[familyOf(f.Name, f.Filename)]; ok {
			t.members[f.Name] = id
		}
	}
	t.findSiblings(profiled, compiled, inlined)
	return t
}

func (t *closureTable) findSiblings(profiled []*profile.Function, compiled, inlined map[string]bool) {
	t.siblings = make(map[string]set[guid])
	t.isSibling = make(map[guid]bool)
	for _, f := range profiled {
		if owner := ownerOf(f.Name); owner != "" {
			t.siblings[owner] = nil
		}
	}
	for _, names := range []map[string]bool{compiled, inlined} {
		for name := range names {
			if ids, ok := t.siblings[ownerOf(name)]; ok {
				ids.add(guidOf(name))
				t.siblings[ownerOf(name)] = ids
				t.isSibling[guidOf(name)] = true
			}
		}
	}
}

// isRenumbered reports whether the name of a function literal now belongs to another one, as
// when a literal was added above it. It then makes none of its calls, and a sibling makes them.
func (c *comparison) isRenumbered(id guid) bool {
	old := c.sketches[id]
	makesCalls := func(id guid) bool {
		now := c.program.functions[id]
		for line, p := range old.places {
			if now != nil && now.places[line] != nil && now.places[line].callees.common(p.callees) > 0 {
				return true
			}
		}
		return false
	}
	if !slices.ContainsFunc(c.program.names.closures.siblings[ownerOf(old.name)], makesCalls) {
		return false
	}
	// A literal whose lines have only moved is still the same.
	if now := c.program.functions[id]; now != nil {
		return old.places.callees().common(now.places.callees()) == 0
	}
	return true
}

// ownerOf returns the name of a function literal without its number, or "" for any other name.
func ownerOf(name string) string {
	if owner, ok := strings.CutSuffix(strings.TrimRight(name, "0123456789"), ".func"); ok {
		return owner
	}
	return ""
}

// isOriginalIn reports whether a name is that of a literal in one of some functions, and not
// of a copy. As long as that function has code of its own, only an edit can take the name away.
func isOriginalIn(functions map[string]bool, name string) bool {
	owner := ownerOf(name)
	return functions[owner] && enclosingOf(owner) == ""
}

// idOf returns the function or the family of a name. The profile's own names need no file.
func (t *closureTable) idOf(name, file string) guid {
	if id, ok := t.members[name]; ok {
		return id
	}
	if id, ok := t.families[familyOf(name, file)]; ok {
		return id
	}
	return guidOf(name)
}

// mayBeIn reports whether a name, in some file, is that of a literal in one of some families.
func (t *closureTable) mayBeIn(name string, ids map[guid]bool) bool {
	return slices.ContainsFunc(t.byEnclosing[enclosingOf(name)], func(id guid) bool { return ids[id] })
}

// closureSuffix ends the name of a function literal, of the body of a loop over a function,
// or of what a go or defer statement runs.
var closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap|)\d+|-range\d+)+$`)

// familyOf returns the source file and the enclosing function of a function literal, or
// "" for any other function.
func familyOf(name, file string) string {
	enclosing := enclosingOf(name)
	if enclosing == "" {
		return ""
	}
	return path.Base(file) + " " + enclosing
}

// enclosingOf returns the last word in the name of the function that has a literal, or "".
func enclosingOf(name string) string {
	if strings.TrimRight(name, "0123456789") == name {
		return ""
	}
	name = withoutTypeArguments(name)
	enclosing := closureSuffix.ReplaceAllString(name, "")
	if enclosing == name {
		return ""
	}
	return enclosing[strings.LastIndexByte(enclosing, '.')+1:]
}

func withoutTypeArguments(name string) string {
	depth := 0
	return strings.Map(func(c rune) rune {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case depth == 0:
			return c
		}
		return -1
	}, name)
}
