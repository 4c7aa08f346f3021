package elfload

import (
	"slices"
	"strings"
)

// MayFallThrough is like [File.FallsThrough], but allows for code that is patched while it
// runs. So the way from start to end may also pass a jump or a call that may have been
// patched away, such as a kernel's jump label or its call of __fentry__.
func (f *File) MayFallThrough(start, end uint64) bool {
	if f.FallsThrough(start, end) {
		return true
	}
	if p := f.patchTables(); len(p.sites) == 0 && !p.isKernel {
		return false
	}
	return f.runsPast(start, end, f.mayVanish)
}

// runsPast reports whether control can run from start to end, if it gets past the
// calls, returns and direct jumps for which passes is true.
func (f *File) runsPast(start, end uint64, passes func(Inst) bool) bool {
	s := f.codeAt(start)
	if s == nil || end < start || end >= s.End {
		return false
	}
	for i := range f.Insts(start, end) {
		goesOn := i.Kind == Plain || i.Kind == CondJump || i.Kind == IndirectJump
		if !goesOn && (!passes(i) || f.IsEntry(i.Addr+uint64(i.Size))) {
			return false
		}
	}
	return true
}

func (f *File) mayVanish(i Inst) bool {
	return slices.ContainsFunc(f.sitesAt(i.Addr), patchSite.mayVanish)
}

// MayCallBefore is like [File.CallBefore], but allows for code that is patched while it
// runs, so it also finds a call that may have been patched in. Its argument is a target
// that [File.FitBranch] has returned. Its result is the source that FitBranch returns for
// the call.
func (f *File) MayCallBefore(returnAddr uint64) (call uint64, ok bool) {
	if call, ok := f.CallBefore(returnAddr); ok {
		return call, true
	}
	for _, site := range f.sitesAt(returnAddr - 1) {
		if (site.kind == optionalCall || site.kind == unknownNop) && site.end() == returnAddr {
			return site.addr, true
		}
		for i := range f.Insts(site.target, site.target+uint64(site.replacementSize)) {
			placed := site.addr + i.Addr - site.target
			if f.IsCall(i.Addr) && f.instFrom(placed+uint64(i.Size)) == returnAddr {
				holder, ok := f.instHolding(placed)
				return holder.Addr, ok
			}
		}
	}
	return 0, false
}

// patchedTarget returns the instruction of the file that stands for a target.
func (f *File) patchedTarget(to uint64) uint64 {
	for _, site := range f.sitesAt(to) {
		switch {
		case to == site.addr:
		case site.kind == alternative:
			return f.instFrom(to)
		default: // A call that is shorter than its site returns into it.
			return site.end()
		}
	}
	if f.patchTables().hasCallThunks {
		return f.pastCallThunk(to)
	}
	return to
}

// To track the depth of calls, Linux puts a thunk of at most this size in the padding
// before each function, and makes calls go to it.
const maxCallThunkSize = 15

// pastCallThunk returns vaddr or, if that is inside the padding before a function, the function.
func (f *File) pastCallThunk(vaddr uint64) uint64 {
	sym, _ := f.SymbolAt(vaddr)
	isPadding := strings.HasPrefix(sym.Name, "__pfx_") || strings.HasPrefix(sym.Name, "__cfi_")
	if isPadding && vaddr > sym.Addr {
		return sym.Addr + sym.Size
	}
	return vaddr
}

// instFrom returns vaddr or, if that is inside an instruction, the end of it.
func (f *File) instFrom(vaddr uint64) uint64 {
	if i, ok := f.instHolding(vaddr); ok && i.Addr < vaddr {
		return i.Addr + uint64(i.Size)
	}
	return vaddr
}

// patchedBranch returns the branch that a patch may have put at from, to lead to target.
// Its address is that of the file's instruction that stands for it.
func (f *File) patchedBranch(from, target uint64) (Inst, bool) {
	sites := f.sitesAt(from)
	if len(sites) == 0 {
		return Inst{}, false
	}
	holder, ok := f.instHolding(from)
	if !ok {
		return Inst{}, false
	}
	if kind, ok := f.replacementKind(sites, from, target); ok {
		return Inst{Addr: holder.Addr, Kind: kind}, true
	}
	for _, site := range sites {
		if kind, ok := f.siteKind(site, from, target); ok {
			return Inst{Addr: site.addr, Kind: kind}, true
		}
	}
	// Linux also jumps over long padding, and has callbacks write some alternatives.
	for _, site := range sites {
		switch {
		case site.kind != alternative:
		case site.holds(target - 1):
			return Inst{Addr: holder.Addr, Kind: Jump}, true
		case holder.Addr == from && holder.Kind != Plain:
			return holder, true
		case f.IsInstruction(target):
			return Inst{Addr: holder.Addr, Kind: f.callOrJump(from, target)}, true
		}
	}
	return Inst{}, false
}

// replacementKind returns the kind of the branch that an alternative puts at from.
// Of several, it prefers one that is known to lead to target.
func (f *File) replacementKind(sites []patchSite, from, target uint64) (kind InstKind, found bool) {
	for _, site := range sites {
		offset := from - site.addr
		if offset >= uint64(site.replacementSize) {
			continue
		}
		i, _ := f.InstAt(site.target + offset)
		if i.Target-site.target <= uint64(site.replacementSize) { // The target moves with it.
			i.Target += site.addr - site.target
		}
		if i.Target == target {
			return i.Kind, true
		}
		// Any other way to a place in the site is a jump over padding.
		if i.Kind == Plain || i.Target != 0 && site.holds(target-1) {
			continue
		}
		kind, found = i.Kind, true
		if slices.ContainsFunc(f.sitesAt(i.Addr), func(s patchSite) bool { return s.kind == returnSite }) {
			kind = f.jumpOrReturn(target, Return)
		}
	}
	return kind, found
}

// siteKind returns the kind of the branch from from to target, if a site can have become one.
func (f *File) siteKind(site patchSite, from, target uint64) (InstKind, bool) {
	original := f.kindAt(site.addr)
	switch site.kind {
	case jumpLabel:
		return Jump, from == site.addr && (target == site.target || site.target == 0)
	case optionalCall:
		return Call, true
	case tailCall:
		if original == CondJump {
			return Jump, true
		}
		return f.jumpOrReturn(target, original), true
	case returnSite:
		return f.jumpOrReturn(target, Return), true
	case redirected:
		return original, original != Plain
	case unknownNop:
		p := f.patchTables()
		kind := f.callOrJump(from, target)
		isGuessed := kind == Call && p.guessCalls || kind == Jump && p.guessJumps
		return kind, isGuessed && from == site.addr && f.IsInstruction(target)
	default:
		return Plain, false
	}
}

// callOrJump tells what an unknown branch was by where it went.
func (f *File) callOrJump(from, target uint64) InstKind {
	if f.IsEntry(target) && !f.SameFunction(from, target) {
		return Call
	}
	return Jump
}

// jumpOrReturn tells how a function was left by where control went. For a target outside
// the binary it returns ifOutside.
func (f *File) jumpOrReturn(target uint64, ifOutside InstKind) InstKind {
	if f.codeAt(target) == nil {
		return ifOutside
	}
	if _, ok := f.MayCallBefore(target); ok && !f.IsEntry(target) {
		return Return
	}
	return Jump
}
