package elfload

// HasSection reports whether the binary itself, apart from its debug files, has a
// section of the given name. That tells how it was linked or rewritten.
func (f *File) HasSection(name string) bool { return f.binary.Section(name) != nil }
