package dwarf

// DefinedWithoutCode returns the names of the functions that a unit defines in an entry
// without addresses. The result must not be changed.
func (x *TwinFinder) DefinedWithoutCode(unitOffset uint64) (map[string]bool, error) {
	u, err := x.unit(unitOffset)
	if err != nil {
		return nil, err
	}
	if names, ok := x.codeless[u]; ok {
		return names, nil
	}
	names := make(map[string]bool)
	var e entry
	r := u.entries(u.first)
	for r.Left() > 0 {
		switch a := r.next(); {
		case a == nil:
		case a.tag != tagSubprogram || a.hasCode:
			r.skip(a)
		default:
			r.read(a, &e)
			name, err := u.nameIfDefined(&e)
			r.Fail(err)
			names[name] = true
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	delete(names, "")
	x.codeless[u] = names
	return names, nil
}

// nameIfDefined returns "" for a function that e only declares.
func (u *unit) nameIfDefined(e *entry) (string, error) {
	if e.has(atDeclaration) {
		return "", nil
	}
	// After link-time optimization, only the entry in the original unit tells.
	if e.has(atOrigin) {
		target, offset, err := u.follow(e.values[atOrigin])
		if target == nil || err != nil {
			return "", err
		}
		var origin entry
		r := target.entries(offset)
		if a := r.next(); a != nil {
			r.read(a, &origin)
		}
		if r.Err() != nil || origin.has(atDeclaration) {
			return "", r.Err()
		}
	}
	d, err := u.declOf(e, 0)
	if err != nil {
		return "", err
	}
	return d.name, nil
}
