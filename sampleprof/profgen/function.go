package profgen

import (
	"iter"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// A function is all the code of one name. A profile knows functions by name
// alone, so clones and same-named static functions are one here too.
type function struct {
	name  string
	parts []*elfload.Func

	// twins are copies of a part, as static functions in headers leave them,
	// by their start. They would add no line, so their debug information is
	// not read unless they were hit.
	twins map[uint64]elfload.Span
}

func (f *function) spans() iter.Seq[elfload.Span] {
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

func (f *function) spanAt(vaddr uint64) (elfload.Span, bool) {
	for span := range f.spans() {
		if span.Start <= vaddr && vaddr < span.End {
			return span, true
		}
	}
	return elfload.Span{}, false
}

func (f *function) inOnePiece() bool {
	return len(f.parts) == 1 && len(f.parts[0].Spans) == 1 && len(f.twins) == 0
}

// functionAt returns the function that holds vaddr, or nil.
func (p *program) functionAt(vaddr uint64) *function {
	if part := p.partAt(vaddr); part != nil {
		return p.functionOf(part)
	}
	if p.byProbes && p.bySymbols && p.Err() == nil {
		return p.functionFromSymbol(vaddr)
	}
	return nil
}

func (p *program) partAt(vaddr uint64) *elfload.Func {
	if p.Err() != nil || vaddr == lbr.External {
		return nil
	}
	part, err := p.sym.FuncAt(vaddr)
	p.Fail(err)
	return part
}

func (p *program) functionOf(part *elfload.Func) *function {
	if f := p.byFunc[part]; f != nil {
		return f
	}
	f := p.functions[part.Name]
	if f != nil {
		p.addPart(f, part)
		return f
	}
	f = &function{name: part.Name}
	p.functions[f.name] = f
	p.addPart(f, part)
	p.addNamesakes(f)
	return f
}

// functionNamed returns the function of a linkage name, or nil.
func (p *program) functionNamed(name string) *function {
	if p.functions[name] == nil && p.file != nil {
		for sym := range p.file.Variants(name) {
			if f := p.functionAt(sym.Addr); f != nil && f.name == name {
				break
			}
		}
	}
	return p.functions[name]
}

// allFunctions loads every function that has debug information.
func (p *program) allFunctions() []*function {
	if p.file == nil {
		return nil
	}
	var all []*function
	seen := make(map[*function]bool)
	for part, err := range p.file.Funcs() {
		if p.Fail(err); !p.OK() {
			return nil
		}
		if f := p.functionOf(part); !seen[f] {
			seen[f] = true
			all = append(all, f)
		}
	}
	return all
}

func (p *program) addPart(f *function, part *elfload.Func) {
	if len(part.Spans) == 0 {
		return
	}
	if _, known := f.spanAt(part.Spans[0].Start); !known {
		f.parts = append(f.parts, part)
		delete(f.twins, part.Spans[0].Start)
	}
	p.byFunc[part] = f
}

// functionFromSymbol stands in for missing DWARF, which pseudo probes can do
// without.
func (p *program) functionFromSymbol(vaddr uint64) *function {
	sym, ok := p.file.SymbolAt(vaddr)
	if !ok || vaddr-sym.Addr >= sym.Size {
		return nil
	}
	name := withoutCloneSuffix(sym.Name)
	if f := p.functions[name]; f != nil {
		if _, known := f.spanAt(vaddr); known {
			return f
		}
	}
	return p.functionOf(&elfload.Func{Name: name, Spans: []elfload.Span{{Start: sym.Addr, End: sym.Addr + sym.Size}}})
}

// withoutCloneSuffix returns the name of the function that a symbol was made from.
func withoutCloneSuffix(name string) string {
	for _, suffix := range []string{".cleanup", ".destroy", ".resume", ".cold", ".warm", ".llvm.", ".part.", ".isra.", ".constprop.", ".lto_priv."} {
		name, _, _ = strings.Cut(name, suffix)
	}
	return name
}
