package symtab

import (
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// This file gives code the names that the compiler looks up. LLVM loads a profile
// early. Later passes split coroutines, outline cold blocks and copy functions, and
// some write the new names into the debug information.

// A piece is what a name in the debug information was when the profile was loaded.
type piece struct {
	name string
	role symname.Role
	// startLine is that of the whole function for an outlined piece, which has none.
	startLine int
}

// A spanRole is the role of the code in a span.
type spanRole struct {
	span elfload.Span
	role symname.Role
}

// NameAtLoad returns what the compiler looks up for a function of the debug
// information, and the role of that function's code.
func (t *Table) NameAtLoad(name string) (string, symname.Role) {
	p := t.pieceOf(name)
	return p.name, p.role
}

// OutlinedOffset turns a line offset in an outlined piece into one in its function.
func (t *Table) OutlinedOffset(name string, offset uint32) uint32 {
	return elfload.Frame{Line: int(offset), StartLine: t.pieceOf(name).startLine}.LineOffset()
}

func (t *Table) pieceOf(name string) piece {
	if !t.compilerNames || strings.IndexByte(name, '.') < 0 {
		return piece{name: name}
	}
	p, known := t.pieces[name]
	if !known {
		p = t.findPiece(name)
		t.pieces[name] = p
	}
	return p
}

func (t *Table) findPiece(name string) piece {
	unchanged := piece{name: name}
	whole, role := symname.AtLoad(name)
	if whole == name || !symname.IsMangled(whole) && !t.dotsAreSuffixes(whole) {
		return unchanged
	}
	if role != symname.Outlined {
		return piece{name: whole, role: role}
	}
	startLine, ok := t.startLineFor(name, whole)
	if !ok {
		return unchanged // Its lines would be counted from the wrong one.
	}
	return piece{whole, role, startLine}
}

// dotsAreSuffixes reports whether what follows a name that is not mangled was added
// by a compiler's pass. In Go's "main.cleanup" it was not.
func (t *Table) dotsAreSuffixes(whole string) bool {
	if t.file == nil {
		return false
	}
	if _, isGo := t.file.Symbol("runtime.main"); isGo {
		return false
	}
	for range t.file.Variants(whole) {
		return true
	}
	return false
}

// startLineFor returns the first line of the function that a piece was outlined from.
// Static functions of one name may start on different lines, and then it is unknown.
func (t *Table) startLineFor(outlined, whole string) (line int, ok bool) {
	if t.file == nil {
		return 0, false
	}
	for sym := range t.file.Variants(whole) {
		part := t.rawPartAt(sym.Addr)
		if part == nil || part.Name == outlined || part.StartLine == 0 {
			continue
		}
		if name, _ := symname.AtLoad(part.Name); name != whole {
			continue
		}
		if line != 0 && line != part.StartLine {
			return 0, false
		}
		line = part.StartLine
	}
	return line, line != 0
}

// renameFrames renames frames in place, and returns the role of the outermost that is
// left. A coroutine's piece that was inlined loses its inliners: they do not call
// the coroutine, so the compiler would never find it there.
func (t *Table) renameFrames(frames []elfload.Frame) ([]elfload.Frame, symname.Role) {
	first := 0
	role := symname.Called
	for i := range frames {
		frame := &frames[i]
		p := t.pieceOf(frame.Func)
		frame.Func = p.name
		if p.role == symname.Called {
			continue
		}
		if p.role == symname.Outlined {
			frame.StartLine = p.startLine
		}
		first = i
		role = p.role
	}
	return frames[first:], role
}

// renamePart returns a function of the debug information, which may be nil, under the
// name that a profile has for it.
func (t *Table) renamePart(part *elfload.Func) *elfload.Func {
	if part == nil {
		return nil
	}
	name := t.pieceOf(part.Name).name
	asksProbes := t.byProbes && t.useSymbols
	if name == part.Name && !asksProbes {
		return part
	}
	if t.renamed[part] == nil {
		t.renamed[part] = withName(part, name)
		if asksProbes {
			t.renamed[part] = withName(part, t.probeName(t.renamed[part]))
		}
	}
	return t.renamed[part]
}

func withName(part *elfload.Func, name string) *elfload.Func {
	if name == part.Name {
		return part
	}
	return &elfload.Func{Name: name, Spans: part.Spans, File: part.File, StartLine: part.StartLine}
}

// FramesAndRole is [Table.Frames] with the role of the outermost frame's code.
func (t *Table) FramesAndRole(vaddr uint64) ([]elfload.Frame, symname.Role) {
	frames, role := t.renameFrames(t.rawFrames(vaddr))
	if role == symname.Called && len(frames) > 0 {
		role = t.RoleAt(vaddr)
	}
	return frames, role
}

// RoleAt returns the role of the function of the binary that holds vaddr.
func (t *Table) RoleAt(vaddr uint64) symname.Role {
	if last := t.lastRole; last.span.Start <= vaddr && vaddr < last.span.End {
		return last.role
	}
	part := t.rawPartAt(vaddr)
	if part == nil {
		return t.roleOfSymbol(vaddr)
	}
	if len(part.Spans) == 0 {
		return symname.Called
	}
	key := partKey{part.Name, part.Spans[0].Start}
	role, known := t.roles[key]
	if !known {
		role = t.pieceOf(part.Name).role
		if role == symname.Called {
			role = t.roleOfSymbol(key.entry)
		}
		t.roles[key] = role
	}
	t.lastRole = spanRole{part.Spans[0], role}
	return role
}

// roleOfSymbol tells a coroutine's pieces by their symbols. The debug information of
// clang 16 has them all under the coroutine's name.
func (t *Table) roleOfSymbol(vaddr uint64) symname.Role {
	if t.file == nil {
		return symname.Called
	}
	sym, ok := t.file.SymbolAt(vaddr)
	if ok && t.pieceOf(sym.Name).role == symname.Resumed {
		return symname.Resumed
	}
	return symname.Called
}
