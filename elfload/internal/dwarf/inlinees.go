package dwarf

// Inlinees calls visit with the name of each function that is inlined, at any depth, into
// the function that holds vaddr. A name may come more than once. It decodes neither ranges
// nor lines, and keeps nothing but the names.
func (d *Data) Inlinees(vaddr uint64, visit func(name string)) error {
	t, err := d.functionsAt(vaddr)
	if t == nil {
		return err
	}
	p, ok := find(t.last, vaddr)
	if !ok {
		return nil
	}
	var e entry
	u := p.fn.unit
	r := u.entries(p.fn.offset)
	for a := range r.subtree {
		if a.tag != tagInlinedSubroutine {
			r.skip(a)
			continue
		}
		r.read(a, &e)
		inlinee, err := u.declOf(&e, 0)
		r.Fail(err)
		if r.Err() == nil && inlinee.name != "" {
			visit(inlinee.name)
		}
	}
	return r.Err()
}
