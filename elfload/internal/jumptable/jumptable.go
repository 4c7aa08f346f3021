// Package jumptable finds where the indirect jumps of a function lead.
//
// Compilers have many ways to jump through a table, and spread the instructions
// of each over the function. So this package matches no sequences. It follows
// the flow of control, and keeps for each register what it may hold:
//
//	cmp    $5,%edi              edi is below 6, if the next jump is not taken
//	ja     default
//	lea    table(%rip),%rdx     rdx is an address
//	movslq (%rdx,%rdi,4),%rax   rax is one of 6 signed entries of 4 bytes
//	add    %rdx,%rax            rax is such an entry, added to an address
//	jmp    *%rax
//
// It knows no machine, but only the [arch.Effect] of each instruction.
package jumptable

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
)

// A Binary holds the function and its tables.
type Binary struct {
	Arch *arch.Spec
	// Insts yields the instructions that begin in a span, by address.
	Insts func(cfg.Span) iter.Seq[cfg.Inst]
	// Effect returns the effect of the instruction at vaddr.
	Effect func(vaddr uint64) arch.Effect
	// IsInstruction reports whether an instruction begins at vaddr.
	IsInstruction func(vaddr uint64) bool
	// NeverReturns reports whether the call at vaddr is of a function that never returns.
	NeverReturns func(vaddr uint64) bool
	// Number returns the unsigned number of size bytes at vaddr, if there is one.
	Number func(vaddr uint64, size uint8) (uint64, bool)
}

// A function is the code whose jumps are resolved.
type function struct {
	bin     Binary
	spans   []cfg.Span      // the first has the entry
	ends    map[uint64]bool // of the spans
	insts   []cfg.Inst      // by address
	effects []arch.Effect   // of each of insts

	// work is how many more steps may be taken. It keeps the time linear in the
	// size of the function, whatever the input.
	work int
}

// The steps that a function is allowed. Following an instruction is one, and so
// is reading an entry or passing a state on to its target.
const (
	baseWork    = 1 << 16
	workPerInst = 128
)

// Find returns the targets of each indirect jump whose table it finds, by the
// jump's address. They are distinct and sorted. Jumps through one table share a slice.
func Find(bin Binary, spans []cfg.Span) map[uint64][]uint64 {
	fn := &function{bin: bin, spans: spans, insts: cfg.ReadInsts(bin.Insts, spans)}
	if !slices.ContainsFunc(fn.insts, fn.mayUseTable) {
		return nil
	}
	fn.work = baseWork + workPerInst*len(fn.insts)
	fn.ends = make(map[uint64]bool)
	for _, span := range spans {
		fn.ends[span.End] = true
	}
	fn.effects = make([]arch.Effect, len(fn.insts))
	for i, inst := range fn.insts {
		fn.effects[i] = bin.Effect(inst.Addr)
	}
	reader := newReader(fn)
	// To ask about calls costs a look at each callee, so it is done only where it may help.
	jumps := followFlow(fn, reader, func(uint64) bool { return false })
	if slices.ContainsFunc(slices.Collect(maps.Values(jumps)), table.isInDoubt) {
		jumps = followFlow(fn, reader, bin.NeverReturns)
	}

	// Each table is read again, now that the starts of all are known.
	targets := make(map[uint64][]uint64)
	byTable := make(map[table][]uint64)
	for i, t := range jumps {
		if t.kind != entry {
			continue
		}
		if _, isRead := byTable[t]; !isRead {
			byTable[t] = reader.targets(t)
		}
		if len(byTable[t]) > 0 {
			targets[fn.insts[i].Addr] = byTable[t]
		}
	}
	if fn.work <= 0 {
		return nil
	}
	return targets
}

// mayUseTable reports whether an instruction is an indirect jump, other than a tail
// call through a fixed address.
func (fn *function) mayUseTable(inst cfg.Inst) bool {
	return inst.Kind == arch.IndirectJump && !fn.bin.Effect(inst.Addr).Operand.IsAddress
}

// indexOf returns the index of the function's instruction at vaddr.
func (fn *function) indexOf(vaddr uint64) (int, bool) {
	i := sort.Search(len(fn.insts), func(i int) bool { return fn.insts[i].Addr >= vaddr })
	return i, i < len(fn.insts) && fn.insts[i].Addr == vaddr
}
