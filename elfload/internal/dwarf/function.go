package dwarf

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A function is a subprogram that has code.
type function struct {
	unit        *unit
	offset      uint64
	spans       []source.Span
	description lazy.Value[*source.Func]
	body        lazy.Value[*body]
}

// A piece is one span of a function.
type piece struct {
	fn   *function
	span int
}

// A functionTable finds the functions of a unit by address. Where aliases
// share their code, llvm-profgen names the first and llvm-symbolizer the last.
type functionTable struct{ first, last []claim[piece] }

// readFunctions skims the unit at offset for its functions.
func (d *Data) readFunctions(offset uint64) (*functionTable, error) {
	u, err := d.main.unitAt(offset)
	if err != nil {
		return nil, err
	}
	if u.root.has(atSplitName) {
		if u, err = u.splitUnit(); err != nil {
			return nil, err
		}
	}
	var claims []claim[piece]
	var e entry
	list := u.newSpanList()
	r := u.entries(u.first)
	// Functions lie at any depth: in namespaces, classes and other functions.
	for r.Left() > 0 {
		offset := r.Offset()
		switch a := r.next(); {
		case a == nil:
		case a.tag != tagSubprogram || !a.hasCode:
			r.skip(a)
		default:
			r.read(a, &e)
			r.Fail(u.readSpans(&e, &list))
			fn := &function{unit: u, offset: offset, spans: slices.Clone(list.spans)}
			for i, s := range fn.spans {
				claims = append(claims, claim[piece]{s, piece{fn, i}})
			}
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	t := &functionTable{last: new(overlayer[piece]).run(claims)}
	sortClaims(claims)
	t.first = slices.CompactFunc(claims, func(a, b claim[piece]) bool { return a.Start == b.Start })
	return t, nil
}

// describe returns nil for a function that has no name.
func (fn *function) describe() (*source.Func, error) {
	return fn.description.Get(func() (*source.Func, error) {
		d, err := fn.unit.declAt(fn.offset, 0)
		if err != nil || d.name == "" {
			return nil, err
		}
		desc := &source.Func{Name: d.name, StartLine: int(d.line), Spans: fn.spans}
		if d.unit != nil {
			lines, err := d.unit.lineTable()
			if err != nil {
				return nil, err
			}
			desc.File = lines.fileName(d.file)
		}
		return desc, nil
	})
}

// A body tells the frames at each address of a function.
type body struct {
	scopes    []scope // the function, and then its inlined calls
	innermost []claim[int32]
	lines     *lineTable
	rows      [][]row // for each span
}

// A scope is a function or an inlined copy of one.
type scope struct {
	decl   *decl
	parent int32 // -1 for the function
	call   place // in the parent
}

// A workspace has the lists in which a body is collected. They are reused, and
// a body keeps copies of just the right size.
type workspace struct {
	scopes  []scope
	claims  []claim[int32]
	rows    rowList
	overlay overlayer[int32]
}

func (fn *function) readBody() (_ *body, err error) {
	pool := &fn.unit.file.data.workspaces
	w := pool.Get().(*workspace)
	defer pool.Put(w)
	if err := w.readScopes(fn); err != nil {
		return nil, err
	}
	b := &body{scopes: slices.Clone(w.scopes), innermost: w.overlay.run(w.claims)}
	if b.lines, err = fn.unit.lineTable(); err != nil {
		return nil, err
	}
	b.rows = make([][]row, len(fn.spans))
	for i, s := range fn.spans {
		if b.rows[i], err = b.lines.rows(s, &w.rows); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (w *workspace) readScopes(fn *function) error {
	const foreign = -2 // inside a nested function, which has a body of its own
	var (
		e       entry
		parents []int32 // the scope outside each open list of children
		current = int32(-1)
	)
	w.scopes, w.claims = w.scopes[:0], w.claims[:0]
	u := fn.unit
	list := u.newSpanList()
	r := u.entries(fn.offset)
	for first := true; (first || len(parents) > 0) && r.Left() > 0; first = false {
		a := r.next()
		inner := current
		switch {
		case a == nil && first:
			continue
		case a == nil:
			current, parents = parents[len(parents)-1], parents[:len(parents)-1]
			continue
		case first, a.tag == tagInlinedSubroutine && current != foreign:
			inner = int32(len(w.scopes))
			r.read(a, &e)
			d, err := u.scopeDecl(fn, &e, first)
			r.Fail(err)
			r.Fail(u.readSpans(&e, &list))
			call := place{uint32(e.number(atCallFile)), uint32(e.number(atCallLine)), uint32(e.number(atDiscriminator))}
			if !e.has(atCallFile) {
				call.file = noFile
			}
			w.scopes = append(w.scopes, scope{d, current, call})
			for _, s := range list.spans {
				w.claims = append(w.claims, claim[int32]{s, inner})
			}
		case a.tag == tagSubprogram:
			inner = foreign
			fallthrough
		default:
			r.skip(a)
		}
		if a.children {
			parents, current = append(parents, current), inner
			r.checkDepth(len(parents))
		}
	}
	return r.Err()
}

// scopeDecl returns the declaration of fn itself, or of e, a call inlined in it.
func (u *unit) scopeDecl(fn *function, e *entry, itself bool) (*decl, error) {
	if itself {
		return u.declAt(fn.offset, 0)
	}
	return u.declOf(e, 0)
}
