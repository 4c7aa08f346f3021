package ctxtree

import (
	"strconv"

	"github.com/pgokit/pgokit/sampleprof"
)

// A Name is a function's name. A [Names] has one of each, so that pointers compare.
type Name struct {
	Text string
	GUID uint64
}

// Names are the names in a tree. They are for one goroutine. The zero value is
// ready to use.
type Names struct {
	// Hashed says that the profile knows functions only by their GUIDs. A name's
	// Text is then its GUID in decimal, whichever form was asked for.
	Hashed bool

	byText map[string]*Name
}

// Of returns the name with the given text.
func (n *Names) Of(text string) *Name {
	name := n.byText[text]
	if name == nil {
		name = n.newName(text)
		if n.byText == nil {
			n.byText = make(map[string]*Name)
		}
		n.byText[text] = name
	}
	return name
}

// HasHashOf reports whether a hashed profile has the function of a plain name.
func (n *Names) HasHashOf(text string) bool { return n.byText[hashedText(text)] != nil }

func (n *Names) newName(text string) *Name {
	if !n.Hashed {
		return &Name{Text: text, GUID: sampleprof.GUID(text)}
	}
	if guid, err := strconv.ParseUint(text, 10, 64); err == nil {
		return &Name{Text: text, GUID: guid}
	}
	return n.Of(hashedText(text))
}

func hashedText(text string) string { return strconv.FormatUint(sampleprof.GUID(text), 10) }
