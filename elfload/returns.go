package elfload

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/internal/symname"
)

// MayReturnTo reports whether a function that leaves at exit, by a return or a
// tail call, may thereby end the call at call. It is false for the return by
// which libgcc or libunwind enters an exception's handler, and for a tail call
// in a function that a direct call cannot reach but through another binary.
func (f *File) MayReturnTo(exit, call uint64) bool {
	sym, ok := f.SymbolAt(exit)
	if !ok {
		return true
	}
	if f.IsReturn(exit) {
		return !entersHandlers(sym.Name)
	}
	i, _ := f.InstAt(call)
	return i.Kind != Call || f.mayJumpTo(i.Target, sym)
}

// entersHandlers reports whether a function's return is the end of a throw.
func entersHandlers(name string) bool {
	switch name {
	case "_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind":
		return true
	}
	return strings.HasPrefix(name, "__libunwind_Registers_") && strings.HasSuffix(name, "_jumpto")
}

// mayJumpTo reports whether jumps alone may lead from start into goal.
func (f *File) mayJumpTo(start uint64, goal Symbol) bool {
	const maxTargets = 256 // beyond which the answer is not worth its cost
	targets := []uint64{start}
	for next := 0; next < len(targets); next++ {
		if f.IsStub(targets[next]) {
			if f.stubMayLeadTo(goal) {
				return true
			}
			continue
		}
		sym, ok := f.SymbolAt(targets[next])
		if !ok || f.SameFunction(sym.Addr, goal.Addr) {
			return true
		}
		exits := f.exitsOf(sym)
		if !exits.areKnown {
			return true
		}
		for _, target := range exits.targets {
			if !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
			if len(targets) > maxTargets {
				return true
			}
		}
	}
	return false
}

// jumpExits are the jumps by which the code of a symbol is left.
type jumpExits struct {
	areKnown bool // whether targets has the target of each
	targets  []uint64
}

func (f *File) exitsOf(sym Symbol) jumpExits {
	span := Span{sym.Addr, sym.Addr + sym.Size}
	return remember(f, &f.exits, span, func() jumpExits {
		code := cfg.Code{
			Insts:      f.graphInsts,
			JumpTables: func([]cfg.Span) map[uint64][]uint64 { return f.tablesOf(sym) },
		}
		graph := cfg.Build(code, []cfg.Span{cfg.Span(span)})
		var targets []uint64
		for _, block := range graph.Blocks {
			if block.Exit == cfg.TailCall {
				targets = append(targets, block.Last().Target)
			}
			if block.Exit == cfg.IndirectTailCall && (block.Table == nil || block.Table.Guessed) {
				return jumpExits{}
			}
		}
		for _, table := range graph.Tables {
			targets = append(targets, table.Outside...)
		}
		slices.Sort(targets)
		return jumpExits{areKnown: true, targets: slices.Compact(targets)}
	})
}

// tablesOf returns the jump tables of a symbol's code. A table may lead into the
// other parts of its function, which are looked up only if there is one.
func (f *File) tablesOf(sym Symbol) map[uint64][]uint64 {
	spans := []Span{{sym.Addr, sym.Addr + sym.Size}}
	tables := f.findJumpTables(spans)
	if len(tables) == 0 {
		return nil
	}
	whole := symname.Whole(sym.Name)
	for part := range f.Variants(whole) {
		// The namesakes of a whole function are other functions.
		if symname.Whole(part.Name) == whole && part.Name != sym.Name {
			spans = append(spans, Span{part.Addr, part.Addr + part.Size})
		}
	}
	if len(spans) == 1 {
		return tables
	}
	return f.findJumpTables(spans)
}

// stubMayLeadTo reports whether a stub may lead back into this binary, to sym:
// a library calls its exported functions so, and any binary its ifuncs.
func (f *File) stubMayLeadTo(sym Symbol) bool {
	isProgram := slices.ContainsFunc(f.binary.Progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP })
	if !isProgram && sym.Bind != elf.STB_LOCAL {
		return true
	}
	t, err := f.symbolTable()
	if !f.ok(err) {
		return true
	}
	return slices.ContainsFunc(t.Code, func(s object.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC })
}
