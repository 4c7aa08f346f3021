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
type functionTable struct {
	first []interval[piece] // for FuncAt
	last  []interval[piece] // for Frames
}

// readFunctions skims the unit at offset for its functions.
func (d *Data) readFunctions(offset uint64) (*functionTable, error) {
	u, err := d.main.unitAt(offset)
	if err != nil {
		return nil, err
	}
	if u.root.has(atSplitName) {
		u, err = u.splitUnit()
		if err != nil {
			return nil, err
		}
	}
	var intervals []interval[piece]
	err = u.visitFunctions(func(fn *function, _ *entry) {
		for i, s := range fn.spans {
			intervals = append(intervals, interval[piece]{s, piece{fn, i}})
		}
	})
	if err != nil {
		return nil, err
	}
	t := &functionTable{last: new(overlayer[piece]).run(intervals)}
	sortIntervals(intervals)
	t.first = slices.CompactFunc(intervals, func(a, b interval[piece]) bool { return a.Start == b.Start })
	return t, nil
}

// visitFunctions calls visit with each function of u, even if its code is gone, and with its entry.
func (u *unit) visitFunctions(visit func(*function, *entry)) error {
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
			visit(&function{unit: u, offset: offset, spans: slices.Clone(list.spans)}, &e)
		}
	}
	return r.Err()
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
	innermost []interval[int32]
	lines     *lineTable
	rows      [][]row // for each span
}

// A scope is a function or an inlined copy of one.
type scope struct {
	decl   *decl
	parent int32 // noScope for the function
	call   place // in the parent
}

// What stands in place of the index of a scope.
const (
	noScope     = -1 // outside the function
	nestedScope = -2 // inside a nested function, which has a body of its own
)

// A workspace has the lists in which a body is collected. They are reused, and
// a body keeps copies of just the right size.
type workspace struct {
	scopes    []scope
	open      []int32
	intervals []interval[int32]
	rows      rowList
	overlay   overlayer[int32]
}

func (fn *function) readBody() (_ *body, err error) {
	pool := &fn.unit.file.data.workspaces
	w := pool.Get().(*workspace)
	defer pool.Put(w)
	if err := w.readScopes(fn); err != nil {
		return nil, err
	}
	b := &body{scopes: slices.Clone(w.scopes), innermost: w.overlay.run(w.intervals)}
	b.lines, err = fn.unit.lineTable()
	if err != nil {
		return nil, err
	}
	b.rows = make([][]row, len(fn.spans))
	for i, s := range fn.spans {
		b.rows[i], err = b.lines.rows(s, &w.rows)
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// readScopes collects the scopes of fn, and the intervals of their code.
func (w *workspace) readScopes(fn *function) error {
	w.scopes = w.scopes[:0]
	w.intervals = w.intervals[:0]
	var e entry
	u := fn.unit
	list := u.newSpanList()
	r := u.entries(fn.offset)
	root := r.next()
	if root == nil {
		return r.Err()
	}
	r.read(root, &e)
	d, err := u.declAt(fn.offset, 0)
	r.Fail(err)
	r.Fail(u.readSpans(&e, &list))
	// open has, for each list of children that has not ended, the scope that it is in.
	open := w.open[:0]
	open = append(open, w.addScope(d, noScope, &e, list.spans))
	for root.children && len(open) > 0 && r.Left() > 0 {
		a := r.next()
		if a == nil {
			open = open[:len(open)-1]
			continue
		}
		current := open[len(open)-1]
		switch {
		case a.tag == tagInlinedSubroutine && current != nestedScope:
			r.read(a, &e)
			d, err := u.declOf(&e, 0)
			r.Fail(err)
			r.Fail(u.readSpans(&e, &list))
			current = w.addScope(d, current, &e, list.spans)
		case a.tag == tagSubprogram:
			r.skip(a)
			current = nestedScope
		default:
			r.skip(a)
		}
		if a.children {
			open = append(open, current)
			r.checkDepth(len(open))
		}
	}
	w.open = open
	return r.Err()
}

// addScope adds the scope that e describes, and returns its index.
func (w *workspace) addScope(d *decl, parent int32, e *entry, spans []source.Span) int32 {
	call := place{file: noFile, line: uint32(e.number(atCallLine)), discriminator: uint32(e.number(atDiscriminator))}
	if e.has(atCallFile) {
		call.file = uint32(e.number(atCallFile))
	}
	index := int32(len(w.scopes))
	w.scopes = append(w.scopes, scope{d, parent, call})
	for _, s := range spans {
		w.intervals = append(w.intervals, interval[int32]{s, index})
	}
	return index
}
