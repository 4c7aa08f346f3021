package elfload

// UnitName returns the name of the DWARF compile unit whose code holds vaddr, or "" if there
// is none. That is the path of its main source file as the compiler was given it, so it may be
// relative, and two units may share it. For a binary without DWARF the error is
// [ErrNoDebugInfo].
func (f *File) UnitName(vaddr uint64) (string, error) {
	data, err := f.dwarfData()
	if err != nil || f.codeAt(vaddr) == nil {
		return "", err
	}
	return data.UnitName(vaddr)
}
