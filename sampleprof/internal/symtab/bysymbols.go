package symtab

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// BySymbols returns a view of a binary whose functions are those of its symbol table,
// for the formats that need no debug information. It has no frames, and is for one goroutine.
func BySymbols(bin *elfload.File) Symbolizer {
	return &bySymbols{File: bin, funcs: make(map[uint64]*elfload.Func)}
}

type bySymbols struct {
	*elfload.File
	funcs map[uint64]*elfload.Func // by the address of each of their symbols
}

func (b *bySymbols) AppendFrames(dst []elfload.Frame, _ uint64) ([]elfload.Frame, error) {
	return dst, nil
}

func (b *bySymbols) FuncAt(vaddr uint64) (*elfload.Func, error) {
	sym, ok := b.SymbolAt(vaddr)
	if !ok || vaddr-sym.Addr >= sym.Size {
		return nil, nil
	}
	if b.funcs[sym.Addr] == nil {
		b.addFunctionsNamed(symname.Whole(sym.Name))
	}
	if b.funcs[sym.Addr] == nil {
		b.addFunction(sym, nil)
	}
	return b.funcs[sym.Addr], nil
}

// addFunctionsNamed adds the functions of one name, with their parts such as NAME.cold.
func (b *bySymbols) addFunctionsNamed(name string) {
	var wholes, parts []elfload.Symbol
	for sym := range b.Variants(name) {
		switch {
		case sym.Size == 0 || b.funcs[sym.Addr] != nil:
		case sym.Name == name:
			wholes = append(wholes, sym)
		case symname.Whole(sym.Name) == name:
			parts = append(parts, sym)
		}
	}
	for _, whole := range wholes {
		b.addFunction(whole, parts)
	}
}

// addFunction adds a function, with those of the parts that it jumps to. The name does not
// tell: static functions share theirs, and a part that was outlined is called like a function.
func (b *bySymbols) addFunction(whole elfload.Symbol, parts []elfload.Symbol) {
	fn := &elfload.Func{Name: whole.Name, Spans: []elfload.Span{spanOf(whole)}}
	b.funcs[whole.Addr] = fn
	for i := 0; i < len(fn.Spans) && len(parts) > 0; i++ {
		for inst := range b.Insts(fn.Spans[i].Start, fn.Spans[i].End) {
			if inst.Kind != elfload.Jump && inst.Kind != elfload.CondJump {
				continue
			}
			part, ok := b.SymbolAt(inst.Target)
			if ok && b.funcs[part.Addr] == nil && slices.Contains(parts, part) {
				fn.Spans = append(fn.Spans, spanOf(part))
				b.funcs[part.Addr] = fn
			}
		}
	}
}

func spanOf(sym elfload.Symbol) elfload.Span {
	return elfload.Span{Start: sym.Addr, End: sym.Addr + sym.Size}
}
