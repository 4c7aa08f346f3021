package symtab

import (
	"iter"
	"maps"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// A Function is all the code of one name. A profile knows functions by name
// alone, so clones and same-named static functions are one here too.
type Function struct {
	Name  string
	parts []*elfload.Func

	// identicalCopies are the copies of a part that a static function in a header
	// leaves. Each is filed under its own start, with the span that it repeats.
	// They would add no line, so their debug information is read only if they ran.
	identicalCopies map[uint64]elfload.Span
}

// Spans yields the code of all the function's parts.
func (f *Function) Spans() iter.Seq[elfload.Span] {
	return func(yield func(elfload.Span) bool) {
		for _, part := range f.parts {
			for _, span := range part.Spans {
				if !yield(span) {
					return
				}
			}
		}
	}
}

// CopiedSpans yields, in no order, the original span of each identical copy that
// is not among [Function.Spans].
func (f *Function) CopiedSpans() iter.Seq[elfload.Span] { return maps.Values(f.identicalCopies) }

func (f *Function) spanAt(vaddr uint64) (elfload.Span, bool) {
	for span := range f.Spans() {
		if span.Start <= vaddr && vaddr < span.End {
			return span, true
		}
	}
	return elfload.Span{}, false
}

func (f *Function) holds(vaddr uint64) bool {
	_, ok := f.spanAt(vaddr)
	return ok
}

// FunctionAt returns the function that holds vaddr, or nil.
func (t *Table) FunctionAt(vaddr uint64) *Function {
	if part := t.partAt(vaddr); part != nil {
		return t.functionOf(part)
	}
	part := t.partFromSymbol(vaddr)
	if part == nil {
		return nil
	}
	if f := t.functions[part.Name]; f != nil && f.holds(vaddr) {
		return f
	}
	return t.functionOf(part)
}

// FunctionNamed returns the function of a linkage name, or nil.
func (t *Table) FunctionNamed(name string) *Function {
	if t.functions[name] == nil && t.file != nil {
		for sym := range t.file.Variants(name) {
			if f := t.FunctionAt(sym.Addr); f != nil && f.Name == name {
				break
			}
		}
	}
	return t.functions[name]
}

// AllFunctions loads every function that has debug information.
func (t *Table) AllFunctions() []*Function {
	if t.file == nil {
		return nil
	}
	var all FunctionSet
	for part, err := range t.file.Funcs() {
		t.Fail(err)
		if !t.OK() {
			return nil
		}
		all.Add(t.functionOf(t.renamePart(part)))
	}
	return all.List()
}

func (t *Table) functionOf(part *elfload.Func) *Function {
	if f := t.byPart[part]; f != nil {
		return f
	}
	if f := t.functions[part.Name]; f != nil {
		t.addPart(f, part)
		return f
	}
	f := &Function{Name: part.Name}
	t.functions[f.Name] = f
	t.addPart(f, part)
	t.addSameNamedParts(f)
	return f
}

func (t *Table) addPart(f *Function, part *elfload.Func) {
	if len(part.Spans) == 0 {
		return
	}
	if start := part.Spans[0].Start; !f.holds(start) {
		f.parts = append(f.parts, part)
		delete(f.identicalCopies, start)
	}
	t.byPart[part] = f
}

// partFromSymbol describes code that has no DWARF, if symbols may stand in for that.
func (t *Table) partFromSymbol(vaddr uint64) *elfload.Func {
	if !t.byProbes || !t.useSymbols || t.err != nil {
		return nil
	}
	sym, ok := t.file.SymbolAt(vaddr)
	if !ok || vaddr-sym.Addr >= sym.Size {
		return nil
	}
	return &elfload.Func{Name: symname.Origin(sym.Name), Spans: []elfload.Span{spanOf(sym)}}
}
