package dwarf

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A TwinBody tells the frames of one [Definition] in the code that it shares. It is
// safe for concurrent use.
type TwinBody struct {
	tree  *scopeTree
	span  source.Span
	lines *lineTable
	// rows has a list for each sequence that may be the function's.
	rows [][]row

	// The rest is for a function whose inlined calls have lost their addresses.
	isTombstoned bool
	starts       startLines
	// model is the kept function's tree, if that has the same shape.
	model *scopeTree
	// isSameSource says that all scopes start where the model's do, as in a template's instances.
	isSameSource bool
}

// ReadBody returns the frames of d in its first span, or nil if it has no lines there.
func (d *Definition) ReadBody() (_ *TwinBody, err error) {
	if len(d.sequences) == 0 {
		return nil, nil
	}
	b := &TwinBody{span: d.kept.spans[0], isTombstoned: d.fn.isTombstoned()}
	b.tree, err = d.fn.readScopeTree()
	if err != nil {
		return nil, err
	}
	b.lines, err = d.fn.unit.lineTable()
	if err != nil {
		return nil, err
	}
	for _, s := range d.sequences {
		rows := rowList{span: b.span}
		if err := b.lines.decode(s, b.span, &rows); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(b.rows, func(other []row) bool { return slices.Equal(other, rows.rows) }) {
			b.rows = append(b.rows, rows.rows)
		}
	}
	b.starts = sortStarts(b.tree.starts)
	model, err := d.kept.readScopeTree()
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(model.scopes, b.tree.scopes, func(x, y scope) bool { return x.parent == y.parent }) {
		b.model = model
		b.isSameSource = slices.Equal(model.starts, b.tree.starts)
	}
	return b, nil
}

// Counterparts returns, for each function that the kept one has inlined, the one that
// this twin has in its place. It leaves out those that have none, or several.
func (b *TwinBody) Counterparts() map[string]string {
	if b.model == nil {
		return nil
	}
	names := make(map[string]string)
	var ambiguous []string
	for i, s := range b.model.scopes {
		own := b.tree.scopes[i].decl.name
		if earlier, ok := names[s.decl.name]; ok && earlier != own {
			ambiguous = append(ambiguous, s.decl.name)
		}
		names[s.decl.name] = own
	}
	for _, name := range ambiguous {
		delete(names, name)
	}
	return names
}

// Frames calls visit with each frame at vaddr, innermost first, unless they are in doubt.
func (b *TwinBody) Frames(vaddr uint64, visit func(source.Frame)) {
	if !b.span.Contains(vaddr) {
		return
	}
	offset := uint32(vaddr - b.span.Start)
	at := placeAt(b.rows[0], offset)
	for _, rows := range b.rows[1:] {
		if placeAt(rows, offset) != at {
			return
		}
	}
	visitScopes(b.tree.scopes, b.scopeAt(vaddr, at), at, b.lines, visit)
}

// scopeAt returns the innermost scope of an instruction that came from a place, or noScope.
func (b *TwinBody) scopeAt(vaddr uint64, at place) int32 {
	if !b.isTombstoned {
		return b.tree.scopeAt(vaddr)
	}
	if len(b.tree.scopes) == 1 {
		return 0
	}
	// The line says which function the instruction is of, and the model which copy of it.
	line := sourceLine{b.lines.fileName(at.file), at.line}
	starts := b.tree.starts
	modelled := b.model.scopeAt(vaddr)
	owner, hasOwner := b.starts.ownerOf(line)
	if b.isSameSource || !hasOwner || modelled != noScope && starts[modelled] == owner {
		return modelled
	}
	if mayBeLambda := owner != starts[0] && starts[0].precedes(owner); mayBeLambda {
		// The lines after a lambda are again those of the function around it.
		if modelled != noScope && starts[modelled].precedes(line) {
			return modelled
		}
		return noScope
	}
	first := slices.Index(starts, owner)
	if slices.Contains(starts[first+1:], owner) {
		return noScope
	}
	return int32(first)
}

// scopeAt returns the innermost scope at vaddr. A nil tree has none.
func (t *scopeTree) scopeAt(vaddr uint64) int32 {
	if t == nil {
		return noScope
	}
	if index, ok := find(t.innermost, vaddr); ok {
		return index
	}
	return noScope
}

// visitScopes calls visit with the frame of a scope, and then with those around it.
func visitScopes(scopes []scope, index int32, at place, lines *lineTable, visit func(source.Frame)) {
	for index != noScope {
		s := &scopes[index]
		visit(source.Frame{
			Func: s.decl.name, StartLine: int(s.decl.line),
			File: lines.fileName(at.file), Line: int(at.line), Discriminator: at.discriminator,
		})
		at = s.call
		index = s.parent
	}
}
