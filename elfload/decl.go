package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A Decl says where a function is defined in the source. Decls are comparable. Within one
// compile unit, a function's own code and its inlined copies have equal Decls. Two
// instances of a template have different ones, even though File and Line agree.
type Decl struct {
	_ struct{}
	// File and Line are zero if they are unknown. A member function for which DWARF has
	// neither, as it has none for GCC's lambdas, gets those of its class.
	File string
	Line int

	entry source.EntryID
}

// AppendDecls appends to dst a Decl for each frame that [File.AppendFrames] would find in
// DWARF at vaddr, in the same order, and returns the extended slice. With an error it
// appends nothing.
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

// ProducerAt returns the name that DWARF gives for the compiler of the function at vaddr,
// such as "GNU C17 12.2.0 -O2 -g" or "clang version 22.1.0", or "" if it gives none. The
// section .comment, by contrast, names the compilers of all the objects that were linked.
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
