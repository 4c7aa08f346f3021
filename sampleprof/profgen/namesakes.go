package profgen

import "github.com/pgokit/pgokit/elfload"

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
