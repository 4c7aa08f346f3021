package elfload

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/internal/arch"
)

// NeverReturns reports whether the instruction at vaddr is a trap, or a call of a function
// that never returns. Such a call may still throw an exception.
//
// A function of another binary is known by its name, if it belongs to the C or C++ runtime,
// as abort and __cxa_throw do. A function of this binary never returns if it has no return
// instruction, and each way out of it leads to code that never returns. In doubt the result
// is false. It is also false for a trap in a kernel, since a kernel goes on after the traps
// of its warnings.
func (f *File) NeverReturns(vaddr uint64) bool {
	mark := f.markAt(vaddr)
	switch {
	case mark.MayTrap():
		return f.isTrap(vaddr)
	case mark.Kind() == arch.Call:
		call, ok := f.InstAt(vaddr)
		return ok && f.isDeadEnd(callee{vaddr: call.Target})
	case mark.Kind() == arch.IndirectCall:
		slot, first, ok := f.branchSlot(vaddr)
		return ok && f.isDeadEnd(callee{vaddr: slot, isSlot: true}) && !f.mayBeEntered(first, vaddr)
	}
	return false
}

func (f *File) isTrap(vaddr uint64) bool {
	return vaddr < f.binary.Arch.KernelStart && f.effectAt(vaddr).Op == arch.Trap
}

// A callee is the code at an address, or that to which the slot of the global
// offset table at that address points.
type callee struct {
	vaddr  uint64
	isSlot bool
}

// maxCallees is the number of callees beyond which a search ends in doubt.
const maxCallees = 256

// isDeadEnd reports whether a callee never returns.
func (f *File) isDeadEnd(start callee) bool {
	return remember(f, &f.deadEnds, start, func() bool {
		// The search uses no answer of another search. So neither cycles nor its
		// bound make an answer depend on the order of the questions.
		callees := []callee{start}
		for next := 0; next < len(callees); next++ {
			end := f.endingOf(callees[next])
			if !end.onlyLeadsOn {
				return false
			}
			for _, c := range end.leadsTo {
				if !slices.Contains(callees, c) {
					callees = append(callees, c)
				}
				if len(callees) > maxCallees {
					return false
				}
			}
		}
		return true
	})
}

// An ending says how a callee ends. The zero ending is that of one that may return.
type ending struct {
	// onlyLeadsOn says that it returns only if one of leadsTo does.
	onlyLeadsOn bool
	leadsTo     []callee
}

func leadsTo(callees ...callee) ending { return ending{onlyLeadsOn: true, leadsTo: callees} }

func (f *File) endingOf(c callee) ending {
	if c.isSlot {
		return f.slotEnding(c.vaddr)
	}
	if f.IsStub(c.vaddr) {
		if slot, ok := f.stubSlot(c.vaddr); ok {
			return f.slotEnding(slot)
		}
		return ending{}
	}
	if noReturnKernelNames[f.importAt(c.vaddr)] {
		return leadsTo()
	}
	name, span := f.partAt(c.vaddr)
	if span.Start == span.End {
		return ending{}
	}
	if isNoReturnName(name) {
		return leadsTo()
	}
	return remember(f, &f.endings, span, func() ending { return f.codeEnding(span) })
}

func (f *File) slotEnding(slot uint64) ending {
	name, target, err := f.binary.Slot(slot)
	switch {
	case !f.ok(err):
		return ending{}
	case isNoReturnName(name), target == 0 && noReturnImports[name]:
		return leadsTo()
	case target != 0:
		return leadsTo(callee{vaddr: target})
	}
	return ending{}
}

// codeEnding returns the ending of one part of a function. Its other parts are
// among what it leads to, by jumps or by exceptions.
func (f *File) codeEnding(span Span) ending {
	if f.mayHaveReturn(span) {
		return ending{}
	}
	ways := make(map[callee]bool)
	var last Inst
	for i := range f.Insts(span.Start, span.End) {
		effect := f.effectAt(i.Addr)
		if effect.Op != arch.Nop {
			last = i
		}
		way, ok := f.wayFrom(i)
		if !ok || f.switchesStack(effect) {
			return ending{}
		}
		if way != (callee{}) && !span.contains(way.vaddr) {
			ways[way] = true
		}
	}
	if last.Kind != Jump && last.Kind != IndirectJump && !f.isTrap(last.Addr) {
		// Control runs off the end, unless that is a call that never returns.
		way, ok := f.calleeOf(last)
		if !ok {
			return ending{}
		}
		ways[way] = true
	}
	return leadsTo(slices.Collect(maps.Keys(ways))...)
}

// mayHaveReturn reports whether a span has a return instruction, or bytes that
// are no instruction. That tells most functions, with no closer look at them.
func (f *File) mayHaveReturn(span Span) bool {
	end := span.Start
	for i := range f.Insts(span.Start, span.End) {
		if i.Kind == Return || i.Addr != end {
			return true
		}
		end += uint64(i.Size)
	}
	return end != span.End
}

// wayFrom returns where a jump goes, or an exception under a call. That is the
// zero callee for other instructions. It is not ok if it is unknown.
func (f *File) wayFrom(i Inst) (_ callee, ok bool) {
	switch i.Kind {
	case Jump, CondJump:
		return callee{vaddr: i.Target}, i.Target != 0
	case IndirectJump:
		return f.calleeOf(i)
	case Call, IndirectCall:
		pad, err := f.binary.LandingPad(i.Addr + uint64(i.Size) - 1)
		// A damaged table is only a doubt here, so that the answer can be kept.
		if lazy.IsTransient(err) {
			f.keepError(err)
		}
		return callee{vaddr: pad}, err == nil
	}
	return callee{}, true
}

// calleeOf returns where a call or an indirect jump goes, if that is fixed.
func (f *File) calleeOf(i Inst) (callee, bool) {
	if i.Kind == Call {
		return callee{vaddr: i.Target}, true
	}
	slot, first, ok := f.branchSlot(i.Addr)
	return callee{vaddr: slot, isSlot: true}, ok && !f.mayBeEntered(first, i.Addr)
}

// switchesStack reports whether an instruction sets the stack pointer from
// elsewhere. Code that does so, such as Go's runtime.morestack, has no return
// instruction, and yet its caller goes on when the stack is switched back.
func (f *File) switchesStack(e arch.Effect) bool {
	sp := f.binary.Arch.StackPointer
	return e.Op == arch.Move && e.Reg == sp && (e.Operand.InMemory || e.Operand.Base != sp)
}

// mayBeEntered reports whether a direct jump may lead to after first, up to last.
func (f *File) mayBeEntered(first, last uint64) bool {
	if first == last {
		return false
	}
	_, span := f.partAt(last)
	targets := remember(f, &f.jumpTargets, span, func() (targets []uint64) {
		for i := range f.Insts(span.Start, span.End) {
			if isDirectJump(i) {
				targets = append(targets, i.Target)
			}
		}
		slices.Sort(targets)
		return targets
	})
	next, _ := slices.BinarySearch(targets, first+1)
	return !span.contains(first) || next < len(targets) && targets[next] <= last
}

// partAt returns the function, or the part of one, that holds vaddr. It reads no
// DWARF. The name may be missing in a stripped binary, and the span is empty if
// nothing is known.
func (f *File) partAt(vaddr uint64) (name string, span Span) {
	if sym, ok := f.SymbolAt(vaddr); ok {
		return sym.Name, Span{sym.Addr, sym.Addr + sym.Size}
	}
	symbols, err := f.symbolTable()
	if !f.ok(err) || !symbols.stripped {
		return "", Span{}
	}
	table, err := f.goFuncs()
	if f.ok(err) && table != nil {
		fn, err := table.FuncAt(vaddr)
		if f.ok(err) && fn != nil {
			return fn.Name, Span(fn.Spans[0])
		}
	}
	unwound, err := f.binary.UnwindSpan(vaddr)
	f.ok(err)
	return "", Span(unwound)
}
