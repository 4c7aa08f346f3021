package profgen

import (
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// notesOnStacks returns a note if the call stacks look cut for want of frame pointers,
// or if time samples have none though the code needs them.
//
// Short stacks alone show nothing, as a program may work in main and the leaves that it
// calls. So the code must agree: most of the functions that ran and that call others
// set up no frame.
func notesOnStacks(bin *elfload.File, counts *lbr.Counts) []string {
	if !counts.HasContexts() && !counts.AddressesOnly() {
		return nil
	}
	callers := weighCallers(bin, counts)
	const notablePart = 4 // one in so many
	if callers.none < callers.total/notablePart && callers.named >= callers.total/notablePart {
		return nil
	}
	code := inspectSampledCode(bin, counts)
	switch {
	case counts.HasContexts() && code.withoutFrame > code.withFrame:
		return []string{fmt.Sprintf("call stacks look cut, and %d of %d functions that make calls keep no frame "+
			"pointer; build with -fno-omit-frame-pointer, or Rust with -C force-frame-pointers=yes",
			code.withoutFrame, code.withFrame+code.withoutFrame)}
	case counts.AddressesOnly() && callers.none == callers.total && code.callsIndirectly:
		return []string{"no sample has a caller, so indirect calls may lack their targets; " +
			"record with perf record -g, and not with --call-graph dwarf"}
	}
	return nil
}

// callerWeights divide the counts by their innermost caller.
type callerWeights struct {
	total uint64
	none  uint64 // that have no caller
	named uint64 // that are under a direct call of their own function
}

func weighCallers(bin *elfload.File, counts *lbr.Counts) callerWeights {
	var weights callerWeights
	callees := make(map[uint64]elfload.Symbol) // by the address of the call
	for x, callers := range counts.ContextsWithCallers() {
		var callee elfload.Symbol
		if len(callers) > 0 {
			callee = calleeOf(bin, callers[len(callers)-1], callees)
		}
		for r, n := range x.Ranges() {
			weights.total = sat.Add(weights.total, n)
			if len(callers) == 0 {
				weights.none = sat.Add(weights.none, n)
			} else if r.Start-callee.Addr < callee.Size {
				weights.named = sat.Add(weights.named, n)
			}
		}
	}
	return weights
}

// calleeOf returns the function that a direct call leads to, and remembers it.
func calleeOf(bin *elfload.File, call uint64, known map[uint64]elfload.Symbol) elfload.Symbol {
	callee, isKnown := known[call]
	if !isKnown {
		inst, _ := bin.InstAt(call)
		callee, _ = bin.SymbolAt(inst.Target)
		known[call] = callee
	}
	return callee
}

// sampledCode describes main and the functions that ran.
type sampledCode struct {
	// withFrame set up a frame pointer, and withoutFrame make calls without one.
	withFrame, withoutFrame int
	callsIndirectly         bool
}

func inspectSampledCode(bin *elfload.File, counts *lbr.Counts) sampledCode {
	sizes := make(map[uint64]uint64) // by the function's address
	if main, ok := bin.Symbol("main"); ok {
		sizes[main.Addr] = main.Size
	}
	for r := range counts.Total().Ranges() {
		if sym, ok := bin.SymbolAt(r.Start); ok {
			sizes[sym.Addr] = sym.Size
		}
	}
	var code sampledCode
	for start, size := range sizes {
		var hasFrame, makesCalls bool
		for inst := range bin.Insts(start, start+size) {
			hasFrame = hasFrame || !makesCalls && bin.SetsFramePointer(inst.Addr)
			makesCalls = makesCalls || inst.Kind == elfload.Call || inst.Kind == elfload.IndirectCall
			code.callsIndirectly = code.callsIndirectly || inst.Kind == elfload.IndirectCall
		}
		if hasFrame {
			code.withFrame++
		} else if makesCalls {
			code.withoutFrame++
		}
	}
	return code
}
