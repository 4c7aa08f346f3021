package profgen

import (
	"iter"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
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
	if p.byProbes && p.bySymbols && p.err == nil {
		return p.functionFromSymbol(vaddr)
	}
	return nil
}

func (p *program) partAt(vaddr uint64) *elfload.Func {
	if p.err != nil || vaddr == lbr.External {
		return nil
	}
	part, err := p.sym.FuncAt(vaddr)
	p.fail(err)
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
		if p.fail(err); !p.ok() {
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

// addNamesakes finds the other parts through the symbol table, which spares
// reading all debug information for them.
func (p *program) addNamesakes(f *function) {
	if p.file == nil {
		return
	}
	for sym := range p.file.Variants(f.name) {
		if _, known := f.spanAt(sym.Addr); known {
			continue
		}
		if original, ok := p.originalOf(f, sym); ok {
			if f.twins == nil {
				f.twins = make(map[uint64]elfload.Span)
			}
			f.twins[sym.Addr] = original
		} else if part := p.partAt(sym.Addr); part != nil && part.Name == f.name {
			p.addPart(f, part)
		}
	}
}

// originalOf returns the span of f that sym repeats, if any: one of the same
// size, which opens with the same kinds of instruction.
func (p *program) originalOf(f *function, sym elfload.Symbol) (elfload.Span, bool) {
	if sym.Name != f.name || p.byProbes {
		return elfload.Span{}, false
	}
	for span := range f.spans() {
		if span.End-span.Start == sym.Size && p.opening(span.Start, sym.Size) == p.opening(sym.Addr, sym.Size) {
			return span, true
		}
	}
	return elfload.Span{}, false
}

// opening returns the sizes and kinds of the first instructions of some code,
// by their offsets.
func (p *program) opening(start, size uint64) (marks [128]byte) {
	for inst := range p.sym.Insts(start, start+min(size, uint64(len(marks)))) {
		marks[inst.Addr-start] = byte(inst.Size) | byte(inst.Kind)<<4
	}
	return marks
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

// calleeAt returns the profile's name of the function whose entry is at vaddr,
// or "". The start of a cold part, or of a clone that the compiler will not
// know by this name, is no entry.
func (p *program) calleeAt(vaddr uint64) string {
	f := p.functionAt(vaddr)
	if f == nil {
		return ""
	}
	span, _ := f.spanAt(vaddr)
	if span.Start != vaddr || !p.isEntry(f, span) {
		return ""
	}
	if p.byProbes {
		return sampleprof.CanonicalName(p.probeName(f))
	}
	return sampleprof.CanonicalName(f.name)
}

func (p *program) isEntry(f *function, span elfload.Span) bool {
	if f.inOnePiece() {
		return true
	}
	if p.file != nil {
		hasSymbol := false
		for sym := range p.file.SymbolsIn(span.Start, span.End) {
			if hasSymbol = true; sampleprof.CanonicalName(sym.Name) == f.name {
				return true
			}
		}
		if hasSymbol {
			return false
		}
	}
	return slices.ContainsFunc(f.parts, func(part *elfload.Func) bool { return part.Spans[0] == span })
}

// entryOf returns the entry of the function that holds vaddr.
func (p *program) entryOf(vaddr uint64) (uint64, bool) {
	f := p.functionAt(vaddr)
	if f == nil {
		return 0, false
	}
	own, _ := f.spanAt(vaddr)
	if p.isEntry(f, own) {
		return own.Start, true
	}
	for span := range f.spans() {
		if p.isEntry(f, span) {
			return span.Start, true
		}
	}
	return 0, false
}

// A functionSet keeps functions in the order of their first addition.
type functionSet struct {
	list []*function
	has  map[*function]bool
}

func (s *functionSet) add(f *function) {
	if f == nil || s.has[f] {
		return
	}
	if s.has == nil {
		s.has = make(map[*function]bool)
	}
	s.has[f] = true
	s.list = append(s.list, f)
}

// addHit adds the functions in which a range starts or a branch has an end.
func (s *functionSet) addHit(p *program, counts *lbr.Context) {
	for r := range counts.Ranges() {
		s.add(p.functionAt(r.Start))
	}
	for b := range counts.Branches() {
		s.add(p.functionAt(b.From))
		s.add(p.functionAt(b.To))
	}
}

// addCallers adds the functions that hold the calls of any context.
func (s *functionSet) addCallers(p *program, counts *lbr.Counts) {
	seen := make(map[uint64]bool)
	for x := range counts.Contexts() {
		for _, call := range x.Callers() {
			if !seen[call] {
				seen[call] = true
				s.add(p.functionAt(call))
			}
		}
	}
}
