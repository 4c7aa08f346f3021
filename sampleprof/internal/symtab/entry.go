package symtab

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// CalleeAt returns the profile's name of the function whose entry is at vaddr,
// or "". The start of a clone is an entry of the function that it copies. That of
// a cold part is none, and neither is the place where a coroutine is resumed.
func (t *Table) CalleeAt(vaddr uint64) string {
	callee, known := t.callees[vaddr]
	if !known {
		callee = t.findCallee(vaddr)
		t.callees[vaddr] = callee
	}
	return callee
}

func (t *Table) findCallee(vaddr uint64) string {
	f := t.FunctionAt(vaddr)
	if f == nil {
		return ""
	}
	span, _ := f.spanAt(vaddr)
	if span.Start != vaddr || !t.isEntry(f, span) {
		return ""
	}
	return symname.Canonical(f.Name)
}

// EntryOf returns the entry of the function that holds vaddr.
func (t *Table) EntryOf(vaddr uint64) (uint64, bool) {
	f := t.FunctionAt(vaddr)
	if f == nil {
		return 0, false
	}
	own, _ := f.spanAt(vaddr)
	if t.isEntry(f, own) {
		return own.Start, true
	}
	for span := range f.Spans() {
		if t.isEntry(f, span) {
			return span.Start, true
		}
	}
	return 0, false
}

// isEntry reports whether f is entered at the start of one of its spans. The
// symbols in the span decide. Without any, the first span of a part is its entry.
func (t *Table) isEntry(f *Function, span elfload.Span) bool {
	if t.RoleAt(span.Start) != symname.Called {
		return false
	}
	inOnePiece := len(f.parts) == 1 && len(f.parts[0].Spans) == 1 && len(f.identicalCopies) == 0
	if inOnePiece {
		return true
	}
	if t.file != nil {
		hasSymbol := false
		for sym := range t.file.SymbolsIn(span.Start, span.End) {
			if symname.Canonical(sym.Name) == f.Name || t.isCloneOf(sym.Name, f) {
				return true
			}
			hasSymbol = true
		}
		if hasSymbol {
			return false
		}
	}
	return slices.ContainsFunc(f.parts, func(part *elfload.Func) bool { return part.Spans[0] == span })
}

// isCloneOf reports whether a symbol is a copy of f that is called in its place.
func (t *Table) isCloneOf(symbol string, f *Function) bool {
	name, role := symname.AtLoad(symbol)
	return t.compilerNames && name == f.Name && role == symname.Called
}
