package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
)

// calleeAt returns the profile's name of the function whose entry is at vaddr,
// or "". The start of a cold part, or of a clone that the compiler will not
// know by this name, is no entry.
func (p *program) calleeAt(vaddr uint64) string {
	callee, known := p.callees[vaddr]
	if !known {
		callee = p.findCallee(vaddr)
		p.callees[vaddr] = callee
	}
	return callee
}

func (p *program) findCallee(vaddr uint64) string {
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
