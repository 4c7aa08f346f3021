package elfload

// HasSection reports whether the binary has a section of the given name, which can tell how
// it was linked or rewritten. The sections of its debug files do not count.
func (f *File) HasSection(name string) bool { return f.binary.Section(name) != nil }
