package symtab

import "github.com/pgokit/pgokit/elfload"

// addSameNamedParts finds a new function's other parts through the symbol table,
// which spares reading all debug information for them.
func (t *Table) addSameNamedParts(f *Function) {
	if t.file == nil {
		return
	}
	for sym := range t.file.Variants(f.Name) {
		if f.holds(sym.Addr) {
			continue
		}
		if original, ok := t.originalOf(f, sym); ok {
			if f.identicalCopies == nil {
				f.identicalCopies = make(map[uint64]elfload.Span)
			}
			f.identicalCopies[sym.Addr] = original
		} else if part := t.partAt(sym.Addr); part != nil && part.Name == f.Name {
			t.addPart(f, part)
		}
	}
}

// originalOf returns the span of f that sym repeats, if any. That is a span of
// the same size, which begins with the same kinds of instruction.
func (t *Table) originalOf(f *Function, sym elfload.Symbol) (elfload.Span, bool) {
	if sym.Name != f.Name || t.byProbes || t.copyAt(sym.Addr) != nil {
		return elfload.Span{}, false
	}
	for span := range f.Spans() {
		sameSize := span.End-span.Start == sym.Size
		if sameSize && t.fingerprint(span.Start, sym.Size) == t.fingerprint(sym.Addr, sym.Size) {
			return span, true
		}
	}
	return elfload.Span{}, false
}

// fingerprintSize is how many bytes of two pieces of code are compared.
const fingerprintSize = 128

// A fingerprint has the size and the kind of each instruction, at its offset.
type fingerprint [fingerprintSize]struct{ size, kind uint8 }

func (t *Table) fingerprint(start, size uint64) fingerprint {
	var shapes fingerprint
	for inst := range t.Insts(elfload.Span{Start: start, End: start + min(size, fingerprintSize)}) {
		shape := &shapes[inst.Addr-start]
		shape.size = uint8(inst.Size)
		shape.kind = uint8(inst.Kind)
	}
	return shapes
}
