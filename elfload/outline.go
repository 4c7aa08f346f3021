package elfload

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/internal/symname"
)

// SymbolAt returns the symbol of code that holds vaddr: of those that start
// last at or before it, the first whose size reaches it.
func (f *File) SymbolAt(vaddr uint64) (Symbol, bool) {
	t, err := f.symbolTable()
	if !f.ok(err) || f.codeAt(vaddr) == nil {
		return Symbol{}, false
	}
	all := t.From(0)
	before := all[:len(all)-len(t.From(vaddr+1))]
	const maxLabels = 64 // sizeless symbols, as assembly has inside its functions
	for i := len(before) - 1; i >= max(0, len(before)-maxLabels); i-- {
		if before[i].Size == 0 {
			continue
		}
		for _, sym := range t.From(before[i].Addr) {
			if sym.Addr != before[i].Addr {
				break
			}
			if vaddr-sym.Addr < sym.Size {
				found, err := t.export(sym)
				return found, f.ok(err)
			}
		}
		break
	}
	return Symbol{}, false
}

// IsEntry reports whether a function begins at vaddr, by the symbols or, in a
// stripped binary, by the unwinding tables. A cold part is no function, where
// its symbol tells.
func (f *File) IsEntry(vaddr uint64) bool {
	named := false
	for sym := range f.SymbolsIn(vaddr, vaddr+1) {
		if named = true; sym.Type != elf.STT_OBJECT && symname.Whole(sym.Name) == sym.Name {
			return true
		}
	}
	t, err := f.symbolTable()
	if named || !f.ok(err) || !t.stripped {
		return false
	}
	marks, err := f.starts.Get(func() ([]object.Mark, error) { return f.readMarks(t) })
	_, found := slices.BinarySearchFunc(marks, vaddr, func(m object.Mark, vaddr uint64) int { return cmp.Compare(m.Addr, vaddr) })
	return f.ok(err) && found
}

// SameFunction reports whether two addresses may be in one function: it is
// false only if the symbols put them in two, and a is no direct jump to b.
// Functions in assembly share their code by such jumps.
func (f *File) SameFunction(a, b uint64) bool {
	first, ok := f.SymbolAt(a)
	if !ok || b-first.Addr < first.Size {
		return true
	}
	if i, _ := f.InstAt(a); isDirectJump(i) && i.Target == b {
		return true
	}
	second, ok := f.SymbolAt(b)
	if !ok {
		return true
	}
	// A part may be named after any alias of its function.
	for x := range f.SymbolsIn(first.Addr, first.Addr+1) {
		for y := range f.SymbolsIn(second.Addr, second.Addr+1) {
			if symname.Whole(x.Name) == symname.Whole(y.Name) {
				return true
			}
		}
	}
	return false
}

func isDirectJump(i Inst) bool { return i.Kind == Jump || i.Kind == CondJump }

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
		for i := range f.Insts(sym.Addr, sym.Addr+sym.Size) {
			if i.Kind == IndirectJump || len(targets) == maxTargets {
				return true
			}
			if isDirectJump(i) && i.Target-sym.Addr >= sym.Size && !slices.Contains(targets, i.Target) {
				targets = append(targets, i.Target)
			}
		}
	}
	return false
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
	for _, other := range t.From(0) {
		if elf.ST_TYPE(other.Info) == elf.STT_GNU_IFUNC {
			return true
		}
	}
	return false
}

// InPrologueOrEpilogue reports whether a function may be without its frame at
// vaddr, by llvm-profgen's rule: at the first two instructions of any of its
// spans, at a return, and just before one. Without debug information, the
// spans are those of [File.IsEntry].
func (f *File) InPrologueOrEpilogue(vaddr uint64) bool {
	this := f.markAt(vaddr)
	if this == 0 {
		return false
	}
	if f.IsReturn(vaddr) || f.IsReturn(vaddr+this.Size()) {
		return true
	}
	opens := func(start uint64) bool { return start == vaddr || start+f.markAt(start).Size() == vaddr }
	if fn, err := f.FuncAt(vaddr); err == nil && f.CheckDebugInfo() == nil {
		return fn != nil && slices.ContainsFunc(fn.Spans, func(s Span) bool { return opens(s.Start) })
	}
	for back := range min(uint64(f.binary.Arch.MaxInstSize), vaddr) + 1 {
		if opens(vaddr-back) && f.IsEntry(vaddr-back) {
			return true
		}
	}
	return false
}

// IsStub reports whether vaddr lies in .plt or its like, whose stubs lead to
// other binaries.
func (f *File) IsStub(vaddr uint64) bool {
	return f.codeAt(vaddr) == nil && slices.ContainsFunc(f.binary.Sections, func(s *object.Section) bool {
		return s.IsCode() && vaddr-s.Addr < s.Size
	})
}
