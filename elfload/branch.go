package elfload

import (
	"debug/elf"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/internal/arch"
)

// branchFacts are what a File keeps for judging recorded branches.
type branchFacts struct {
	patches        lazy.Value[*patches]
	handlesSignals lazy.Map[struct{}, bool] // It has one key, for the sake of [remember].
}

// FitBranch reports whether a recorded branch fits the code: whether the instruction at
// from can branch to the address to. A direct branch can go only to its target, and any
// other branch to anywhere but the middle of an instruction. If from is not in the binary's
// code, ok is true.
//
// It allows for code that is patched while it runs, as the tables of Linux, of XRay and of
// patchable function entries describe it. A patch may move the boundaries of instructions.
// So FitBranch also returns source and target, the addresses of the file's instructions
// that stand for the two ends. An x86-64 processor may fuse a comparison with the
// conditional jump after it, and record the comparison's address; source is then the
// address of the jump.
func (f *File) FitBranch(from, to uint64) (source, target uint64, ok bool) {
	if f.codeAt(from) == nil {
		return from, f.patchedTarget(to), true
	}
	branch, ok := f.recordedBranch(from, to)
	if ok {
		return branch.Addr, branch.Target, true
	}
	target = branch.Target
	// An interrupt may leave from an instruction that a patch has made.
	if holder, ok := f.instHolding(from); ok && len(f.sitesAt(from)) > 0 {
		return holder.Addr, target, false
	}
	return from, target, false
}

// CallsOrReturns reports whether a branch that [File.FitBranch] accepts was a call or a
// return. Where the code is patched while it runs, it goes by what the instruction must
// have become. A return from an interrupt to the binary's own code is neither, since it
// ends no call.
func (f *File) CallsOrReturns(from, to uint64) (isCall, isReturn bool) {
	branch, _ := f.recordedBranch(from, to)
	if branch.Kind == Return && f.codeAt(to) != nil && f.endsInterrupt(from) {
		return false, false
	}
	return branch.Kind == Call || branch.Kind == IndirectCall, branch.Kind == Return
}

// recordedBranch returns the branch that can have led from from to to. Its Target is set
// even if there is none.
func (f *File) recordedBranch(from, to uint64) (Inst, bool) {
	i, _ := f.InstAt(from)
	if arch.Kind(i.Kind).IsDirect() && i.Target == to {
		return i, true
	}
	if i.Kind == Call && i.Target-to <= maxCallThunkSize && f.patchTables().hasCallThunks {
		return i, true
	}
	target := f.patchedTarget(to)
	branch, ok := f.otherBranch(from, target)
	branch.Target = target
	return branch, ok
}

// otherBranch returns the address and the kind of a branch from from to target, where
// the file has no direct one.
func (f *File) otherBranch(from, target uint64) (Inst, bool) {
	i, _ := f.InstAt(from)
	if f.codeAt(target) != nil && !f.IsInstruction(target) {
		return Inst{}, false
	}
	if patched, ok := f.patchedBranch(from, target); ok {
		return patched, true
	}
	if f.codeAt(target) == nil && f.importAt(i.Target) != "" {
		return i, true
	}
	switch i.Kind {
	case IndirectCall, IndirectJump, Return:
		// A return need not follow a call: retpolines and coroutines use it to jump.
		return i, true
	case CondJump: // Arm's SPE also records those that were not taken.
		return i, target == from+uint64(i.Size)
	case Plain:
		return f.fusedJump(i, target)
	default:
		return Inst{}, false
	}
}

// fusedJump returns the conditional jump to target that a processor may have run as one
// with the instruction before it, and recorded at that one's address.
func (f *File) fusedJump(first Inst, target uint64) (Inst, bool) {
	if first.Size == 0 || f.Machine() != elf.EM_X86_64 {
		return Inst{}, false
	}
	jump, _ := f.InstAt(first.Addr + uint64(first.Size))
	if jump.Kind != CondJump || jump.Target != target || f.effectAt(first.Addr).KeepsFlags {
		return Inst{}, false
	}
	return jump, true
}

// MayLackEntries reports whether a seemingly impossible entry of a branch stack can be
// explained by other entries that are missing from that stack. Such an entry does not fit
// the code, or comes twice in a row although the code does not allow that. These cases are
// known:
//
//   - A conditional jump closes a loop, and only calls lie between its target and the jump.
//   - A call or a jump goes to a stub or a linker's thunk, but is recorded with the address
//     to which that leads: its function, or back into the middle of the caller.
//   - An instruction that is no branch leads to a function, in a binary that may install
//     signal handlers. The way through the kernel is then missing.
func (f *File) MayLackEntries(from, to uint64) bool {
	i, ok := f.InstAt(from)
	if !ok || !f.IsInstruction(to) {
		return false
	}
	switch {
	case i.Kind == Plain:
		return f.IsEntry(to) && f.mayHandleSignals()
	case i.Target == to:
		// In a kernel without tables, the calls may have been patched away.
		closesLoop := i.Kind == CondJump || i.Kind == Jump && f.patchTables().guessCalls
		return closesLoop && f.runsPast(to, from, func(i Inst) bool { return f.IsCall(i.Addr) || f.mayVanish(i) })
	case f.IsStub(i.Target) && f.IsEntry(to):
		return f.stubLeadsTo(i.Target, to)
	case f.IsStub(i.Target):
		return i.Kind == Call && f.SameFunction(from, to)
	}
	return f.isThunkFor(i.Target, to)
}

// stubLeadsTo reports whether the stub at vaddr may jump to the function at entry.
func (f *File) stubLeadsTo(vaddr, entry uint64) bool {
	slot, ok := f.stubSlot(vaddr)
	if !ok {
		return false
	}
	name, target, err := f.binary.Slot(slot)
	if !f.ok(err) {
		return false
	}
	sym, _ := f.Symbol(name)
	isChosenAtRunTime := name == "" || sym.Type == elf.STT_GNU_IFUNC
	return target == entry || isChosenAtRunTime
}

// isThunkFor reports whether the code at vaddr is a thunk or veneer that an AArch64
// linker made to reach the function at entry.
func (f *File) isThunkFor(vaddr, entry uint64) bool {
	for thunk := range f.SymbolsIn(vaddr, vaddr+1) {
		for fn := range f.SymbolsIn(entry, entry+1) {
			isLLDs := strings.HasPrefix(thunk.Name, "__AArch64") && strings.HasSuffix(thunk.Name, "Thunk_"+fn.Name)
			if isLLDs || thunk.Name == "__"+fn.Name+"_veneer" {
				return true
			}
		}
	}
	return false
}
