package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A Decl says where a function is defined in the source. Decls are comparable. Those of
// a function's own code and of its inlined copies are equal, within a unit of compilation,
// and those of two instances of a template are not.
type Decl struct {
	_ struct{}
	// File and Line are zero if they are unknown. A member function for which DWARF has
	// neither, as it has none for GCC's lambdas, gets those of its class.
	File string
	Line int

	entry source.EntryID
}

// AppendDecls appends to dst a Decl for each frame that [File.AppendFrames] would find in
// DWARF, in the same order. It appends nothing after an error.
func (f *File) AppendDecls(dst []Decl, vaddr uint64) ([]Decl, error) {
	data, err := f.dwarfAt(vaddr)
	if data == nil {
		return dst, err
	}
	n := len(dst)
	err = data.Decls(vaddr, func(d source.Decl) {
		if d.Func == "" {
			dst = dst[:n] // as with frames
			return
		}
		dst = append(dst, Decl{File: d.File, Line: d.Line, entry: d.Entry})
	})
	if err != nil {
		return dst[:n], err
	}
	slices.Reverse(dst[n:])
	return dst, nil
}

// ProducerAt returns how DWARF names the compiler of the function at vaddr, such as
// "GNU C17 12.2.0 -O2 -g" or "clang version 22.1.0", or "" if it does not. Unlike the
// section .comment, that tells nothing of other objects that were linked in.
func (f *File) ProducerAt(vaddr uint64) (string, error) {
	data, err := f.dwarfAt(vaddr)
	if data == nil {
		return "", err
	}
	return data.Producer(vaddr)
}

// IsVariadic reports whether DWARF says that the function at vaddr takes variable arguments.
func (f *File) IsVariadic(vaddr uint64) (bool, error) {
	data, err := f.dwarfAt(vaddr)
	if data == nil {
		return false, err
	}
	return data.IsVariadic(vaddr)
}

// dwarfAt returns the DWARF, or nil if vaddr is not in code or a Go binary has none.
func (f *File) dwarfAt(vaddr uint64) (*dwarf.Data, error) {
	table, err := f.goFuncs()
	if err != nil {
		return nil, err
	}
	data, err := f.dwarfBeside(table)
	if err != nil || f.codeAt(vaddr) == nil {
		return nil, err
	}
	return data, nil
}
