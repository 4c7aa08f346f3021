package elfload

import (
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/jumptable"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
)

// JumpTables returns the address and the targets of each of a function's indirect jumps, in
// the order of those addresses. The argument is all parts of the function's code, the first
// of which begins at its entry. Each call analyses the function anew before it returns, and
// the iterator may be used more than once.
//
// The targets of a jump are distinct and sorted, and jumps through one table share a slice.
// A jump is left out if its table is not found, or holds other functions. Where a
// comparison tells the length of a table, some targets may lie outside the parts that were
// given. Otherwise the table is read for as long as its entries lead into those parts, so
// it may get a target too many.
func (f *File) JumpTables(function []Span) iter.Seq2[uint64, []uint64] {
	tables := f.findJumpTables(function)
	return func(yield func(uint64, []uint64) bool) {
		for _, jump := range slices.Sorted(maps.Keys(tables)) {
			if !yield(jump, tables[jump]) {
				return
			}
		}
	}
}

// findJumpTables returns the targets of a function's indirect jumps, by the address of the jump.
func (f *File) findJumpTables(function []Span) map[uint64][]uint64 {
	spans := make([]cfg.Span, len(function))
	for i, s := range function {
		spans[i] = cfg.Span(s)
	}
	bin := jumptable.Binary{
		Arch:          f.binary.Arch,
		Insts:         f.graphInsts,
		Effect:        f.effectAt,
		IsInstruction: f.IsInstruction,
		NeverReturns:  f.NeverReturns,
		Number:        f.numberAt,
	}
	return jumptable.Find(bin, spans)
}

// LandingPad takes the address of a call, and returns where control goes if the callee
// throws an exception. That is the code that catches it or cleans up, which may be in a
// cold part of the function. If the call has no such code, ok is false.
//
// It reads the tables that C, C++ and Rust have in .gcc_except_table. These describe ranges
// of code, so a call that cannot throw may have the landing pad of its neighbours.
func (f *File) LandingPad(call uint64) (pad uint64, ok bool) {
	mark := f.markAt(call)
	if !isCall(mark) {
		return 0, false
	}
	// The unwinder looks up the byte before the return address.
	pad, err := f.binary.LandingPad(call + mark.Size() - 1)
	if !f.ok(err) || !f.IsInstruction(pad) {
		return 0, false
	}
	return pad, true
}

// graphInsts is [File.Insts] in the terms of package cfg.
func (f *File) graphInsts(s cfg.Span) iter.Seq[cfg.Inst] {
	return func(yield func(cfg.Inst) bool) {
		for i := range f.Insts(s.Start, s.End) {
			if !yield(cfg.Inst{Addr: i.Addr, Target: i.Target, Size: uint8(i.Size), Kind: arch.Kind(i.Kind)}) {
				return
			}
		}
	}
}

// effectAt returns the effect of the instruction at vaddr, or else the zero Effect.
func (f *File) effectAt(vaddr uint64) arch.Effect {
	mark := f.markAt(vaddr)
	if mark == 0 {
		return arch.Effect{}
	}
	s := f.codeAt(vaddr)
	effect, err := f.indexOfMarked(s).Effect(vaddr-s.Start, vaddr, mark)
	f.ok(err)
	return effect
}

// numberAt returns the unsigned number of size bytes that is loaded at vaddr.
func (f *File) numberAt(vaddr uint64, size uint8) (uint64, bool) {
	number, ok, err := f.binary.Number(vaddr, size)
	return number, f.ok(err) && ok
}
