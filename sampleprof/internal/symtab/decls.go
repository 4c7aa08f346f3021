package symtab

import "github.com/pgokit/pgokit/elfload"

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
