// Package source holds what the readers of DWARF and of Go's tables both
// report: functions and frames.
package source

// A Span is the addresses from Start up to End, which is excluded.
type Span struct{ Start, End uint64 }

// Contains reports whether vaddr is in s.
func (s Span) Contains(vaddr uint64) bool { return s.Start <= vaddr && vaddr < s.End }

// A Func is a function that has code.
type Func struct {
	Name, File string
	StartLine  int
	Spans      []Span
}

// A Frame is a place in a function.
type Frame struct {
	Func, File      string
	Line, StartLine int
	Discriminator   uint32
}

// A Decl says where a function is declared.
type Decl struct {
	Func, File string
	Line       int
	Entry      EntryID
}

// An EntryID is the same for all instances of one entry of the debug information.
type EntryID struct {
	Unit   uint64 // the id of a split unit, whose offsets are its own
	Offset uint64
}

// A Statement is a row of a line table that marks where a statement begins.
type Statement struct {
	Addr          uint64
	File          string
	Line, Column  int
	Discriminator uint32
}
