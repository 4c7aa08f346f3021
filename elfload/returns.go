package elfload

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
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
		for i := range f.Insts(sym.Addr, sym.Addr+sym.Size) {
			if i.Kind == IndirectJump || len(targets) == maxTargets {
				return true
			}
			leavesSymbol := isDirectJump(i) && i.Target-sym.Addr >= sym.Size
			if leavesSymbol && !slices.Contains(targets, i.Target) {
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
	return slices.ContainsFunc(t.Code, func(s object.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC })
}
