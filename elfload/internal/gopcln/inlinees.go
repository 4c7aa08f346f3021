package gopcln

// Inlinees calls visit with the name of each function that is inlined, at any depth, into
// the function that holds vaddr, in no order. It reports whether there is such a function.
func (t *Table) Inlinees(vaddr uint64, visit func(name string)) (bool, error) {
	fn, err := t.functionAt(vaddr)
	if fn == nil {
		return false, err
	}
	for _, call := range fn.calls {
		visit(call.name)
	}
	return true, nil
}
