package symtab

import (
	"debug/elf"
	"slices"

	"github.com/pgokit/pgokit/elfload"
)

type declFinder interface {
	AppendDecls(dst []elfload.Decl, vaddr uint64) ([]elfload.Decl, error)
	ProducerAt(vaddr uint64) (string, error)
}

var _ declFinder = (*elfload.File)(nil)

// KnowsProducers reports whether the Symbolizer can tell what compiled its code.
func (t *Table) KnowsProducers() bool {
	_, ok := t.sym.(declFinder)
	return ok
}

// Producer returns how the debug information names the compiler of the code at vaddr, or "".
func (t *Table) Producer(vaddr uint64) string {
	finder, ok := t.sym.(declFinder)
	if !ok || t.err != nil {
		return ""
	}
	producer, err := finder.ProducerAt(t.RealAddr(vaddr))
	t.Fail(err)
	return producer
}

// AppendDecls appends where the function of each of the frames at vaddr is defined. The Table
// must not have CompilerNames. Where only the frames can tell, it goes by their own files.
func (t *Table) AppendDecls(dst []elfload.Decl, vaddr uint64, frames []elfload.Frame) []elfload.Decl {
	if finder, ok := t.sym.(declFinder); ok && t.copyAt(vaddr) == nil {
		all, err := finder.AppendDecls(dst, vaddr)
		t.Fail(err)
		if len(all) == len(dst)+len(frames) {
			return all
		}
	}
	for _, frame := range frames {
		dst = append(dst, elfload.Decl{File: frame.File, Line: frame.StartLine})
	}
	return dst
}

type statementFinder interface {
	AppendStatements(dst []elfload.Statement, vaddr uint64) ([]elfload.Statement, error)
}

var _ statementFinder = (*elfload.File)(nil)

// Statements returns where the statements of the function at vaddr begin. There are none if
// the Symbolizer cannot tell, or if several functions share the code.
func (t *Table) Statements(vaddr uint64) []elfload.Statement {
	finder, ok := t.sym.(statementFinder)
	if !ok || t.err != nil || t.copyAt(vaddr) != nil {
		return nil
	}
	statements, err := finder.AppendStatements(nil, vaddr)
	t.Fail(err)
	return statements
}

// An inliningInspector tells what may keep a compiler from inlining a function.
type inliningInspector interface {
	InstText(elfload.Inst) string
	IsVariadic(vaddr uint64) (bool, error)
	Type() elf.Type
	Progs() []elf.ProgHeader
}

var _ inliningInspector = (*elfload.File)(nil)

// InstText returns an instruction in GNU syntax, or "" if the Symbolizer cannot tell.
func (t *Table) InstText(inst elfload.Inst) string {
	inspector, ok := t.sym.(inliningInspector)
	if !ok {
		return ""
	}
	inst.Addr = t.RealAddr(inst.Addr)
	return inspector.InstText(inst)
}

// IsVariadic reports whether the function at vaddr is known to take variable arguments.
func (t *Table) IsVariadic(vaddr uint64) bool {
	inspector, ok := t.sym.(inliningInspector)
	if !ok || t.err != nil {
		return false
	}
	isVariadic, err := inspector.IsVariadic(t.RealAddr(vaddr))
	t.Fail(err)
	return isVariadic
}

// IsProgram reports whether the binary is known to be no library, so that nothing can
// interpose its symbols.
func (t *Table) IsProgram() bool {
	inspector, ok := t.sym.(inliningInspector)
	if !ok {
		return false
	}
	isInterpreter := func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP }
	return inspector.Type() == elf.ET_EXEC || slices.ContainsFunc(inspector.Progs(), isInterpreter)
}
