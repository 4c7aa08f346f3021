package elfload

import "github.com/pgokit/pgokit/elfload/internal/source"

// A Statement is a row of DWARF's line table with the flag is_stmt, which marks where a statement
// of the source begins. An optimizing GCC leaves that mark in the statement's block, even if it
// moves or removes the instructions. So an address can have several, and they need not belong to
// the function that [File.AppendFrames] finds inlined there. Statements are comparable.
type Statement struct {
	_    struct{}
	Addr uint64
	File string
	// Column is 0 if it is unknown, and wraps around at 65536.
	Line, Column  int
	Discriminator uint32
}

// AppendStatements appends to dst the statements of the whole function that holds vaddr,
// including those of the calls that were inlined into it, and returns the extended slice.
// They are in the order of the function's spans, and then of the line table. It appends
// nothing for code without DWARF, or with an error.
func (f *File) AppendStatements(dst []Statement, vaddr uint64) ([]Statement, error) {
	data, err := f.dwarfAt(vaddr)
	if data == nil {
		return dst, err
	}
	n := len(dst)
	err = data.Statements(vaddr, func(s source.Statement) {
		dst = append(dst, Statement{
			Addr: s.Addr, File: s.File, Line: s.Line, Column: s.Column, Discriminator: s.Discriminator,
		})
	})
	if err != nil {
		return dst[:n], err
	}
	return dst, nil
}
