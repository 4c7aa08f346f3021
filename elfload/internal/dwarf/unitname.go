package dwarf

// UnitName returns the name of the unit that holds vaddr, or "".
func (d *Data) UnitName(vaddr uint64) (string, error) {
	code, err := d.codeUnitAt(vaddr)
	if code == nil {
		return "", err
	}
	u, err := d.main.unitAt(code.offset)
	if err == nil && u.root.has(atSplitName) {
		u, err = u.splitUnit()
	}
	if err != nil {
		return "", err
	}
	return u.stringAttr(&u.root, atName)
}

// codeUnitAt returns the unit that holds vaddr, or nil.
func (d *Data) codeUnitAt(vaddr uint64) (*codeUnit, error) {
	listed, err := d.listedUnits()
	if err != nil {
		return nil, err
	}
	if u, ok := find(listed.intervals, vaddr); ok {
		return u, nil
	}
	unlisted, err := d.unlistedUnits()
	if err != nil {
		return nil, err
	}
	u, _ := find(unlisted.intervals, vaddr)
	return u, nil
}
