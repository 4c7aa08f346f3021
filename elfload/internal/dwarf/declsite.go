package dwarf

import "github.com/pgokit/pgokit/elfload/internal/source"

// Producer returns what the unit of the function at vaddr says of its compiler, or "".
func (d *Data) Producer(vaddr uint64) (string, error) {
	fn, err := d.functionAt(vaddr)
	if fn == nil {
		return "", err
	}
	return fn.unit.stringAttr(&fn.unit.root, atProducer)
}

// IsVariadic reports whether the entry of the function at vaddr has unspecified parameters.
func (d *Data) IsVariadic(vaddr uint64) (bool, error) {
	const tagUnspecifiedParameters = 0x18
	fn, err := d.functionAt(vaddr)
	if fn == nil {
		return false, err
	}
	r := fn.unit.entries(fn.offset)
	for a, depth := range r.subtree {
		if a.tag == tagUnspecifiedParameters && depth == 1 {
			return true, nil
		}
		r.skip(a)
	}
	return false, r.Err()
}

// Decls calls visit with the declaration of each function that [Data.Frames] would.
func (d *Data) Decls(vaddr uint64, visit func(source.Decl)) error {
	_, b, innermost, err := d.scopeAt(vaddr)
	if b == nil {
		return err
	}
	for i := innermost; i != noScope; i = b.scopes[i].parent {
		described, err := b.scopes[i].decl.describe()
		if err != nil {
			return err
		}
		visit(described)
	}
	return nil
}

func (d *decl) describe() (source.Decl, error) {
	at := place{file: d.file, line: d.line}
	numbering := d.unit
	if first := d.first; !d.hasLine && first.unit != nil {
		classes, err := first.unit.classes.Get(first.unit.placesOfClasses)
		if err != nil {
			return source.Decl{}, err
		}
		if class, ok := classes[first.offset]; ok {
			at = class
			numbering = first.unit
		}
	}
	described := source.Decl{Func: d.name, Line: int(at.line)}
	if d.first.unit != nil {
		described.Entry = source.EntryID{Unit: d.first.unit.splitID, Offset: d.first.offset}
	}
	if numbering == nil {
		return described, nil
	}
	lines, err := numbering.lineTable()
	if err != nil {
		return source.Decl{}, err
	}
	described.File = lines.fileName(at.file)
	return described, nil
}

// placesOfClasses returns, by the offset of each member function, where its class is declared.
// GCC gives the function of a lambda no line, but it begins on that of the closure's class.
func (u *unit) placesOfClasses() (map[uint64]place, error) {
	const tagClass, tagStructure = 0x02, 0x13
	places := make(map[uint64]place)
	open := []place{{}} // for each list of children that has not ended; zero unless of a class
	var e entry
	r := u.entries(u.first)
	for r.Left() > 0 && len(open) > 0 {
		offset := r.Offset()
		a := r.next()
		if a == nil {
			open = open[:len(open)-1]
			continue
		}
		var class place
		if a.tag == tagClass || a.tag == tagStructure {
			r.read(a, &e)
			class = place{file: uint32(e.number(atDeclFile)), line: uint32(e.number(atDeclLine))}
		} else {
			r.skip(a)
		}
		if parent := open[len(open)-1]; a.tag == tagSubprogram && parent.line != 0 {
			places[offset] = parent
		}
		if a.children {
			open = append(open, class)
			r.checkDepth(len(open))
		}
	}
	return places, r.Err()
}
