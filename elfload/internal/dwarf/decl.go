package dwarf

import "github.com/pgokit/pgokit/elfload/internal/section"

// A decl is what an entry says of a function's declaration, together with the
// entries that it is an instance or a definition of.
type decl struct {
	name    string
	linkage bool // name is the linkage name
	hasLine bool
	line    uint32
	file    uint32
	unit    *unit    // whose line table numbers file; nil if there is no file
	first   entryRef // the entry at the end of the references, which all instances share
}

// An entryRef says where an entry is.
type entryRef struct {
	unit   *unit
	offset uint64
}

// maxIndirection is far more references than lead from any entry to its
// declaration. Beyond it they go round in a circle.
const maxIndirection = 64

// declAt returns the declaration of the entry at offset, the same each time.
func (u *unit) declAt(offset uint64, depth int) (*decl, error) {
	return u.file.decls.Get(offset, func() (*decl, error) {
		var e entry
		r := u.entries(offset)
		a := r.next()
		if a != nil {
			r.read(a, &e)
		}
		if depth > maxIndirection {
			r.Failf(section.ErrMalformed, "entries refer to each other in a circle")
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		d, err := u.declOf(&e, depth)
		if err == nil && d.first.unit == nil {
			d.first = entryRef{u, offset} // It refers to no other entry, so d is new.
		}
		return d, err
	})
}

// declOf returns the declaration of e, which is depth references away from code.
func (u *unit) declOf(e *entry, depth int) (*decl, error) {
	var inherited *decl
	for _, a := range [...]attr{atOrigin, atSpecification} {
		if !e.has(a) {
			continue
		}
		target, offset, err := u.follow(e.values[a])
		if err != nil {
			return nil, err
		}
		if target != nil {
			d, err := target.declAt(offset, depth+1)
			if err != nil {
				return nil, err
			}
			inherited = d.over(inherited)
		}
	}
	const declaring = 1<<atName | 1<<atLinkageName | 1<<atDeclFile | 1<<atDeclLine
	if inherited != nil && e.present&declaring == 0 {
		return inherited, nil
	}
	own := &decl{linkage: e.has(atLinkageName), hasLine: e.has(atDeclLine), line: uint32(e.number(atDeclLine))}
	if e.has(atDeclFile) {
		own.file = uint32(e.number(atDeclFile))
		own.unit = u
	}
	name := atName
	if own.linkage {
		name = atLinkageName
	}
	var err error
	own.name, err = u.stringAttr(e, name)
	return own.over(inherited), err
}

// over returns d, completed from base, which may be nil.
func (d *decl) over(base *decl) *decl {
	if base == nil {
		return d
	}
	merged := *d
	if d.first.unit == nil {
		merged.first = base.first
	}
	if !d.linkage && (base.linkage || d.name == "") {
		merged.name = base.name
		merged.linkage = base.linkage
	}
	if !d.hasLine {
		merged.line = base.line
		merged.hasLine = base.hasLine
	}
	if d.unit == nil {
		merged.file = base.file
		merged.unit = base.unit
	}
	return &merged
}
