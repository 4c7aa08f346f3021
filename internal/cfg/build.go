package cfg

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
)

// Build returns the graph of the function whose code is in spans. The first span
// begins at its entry, and the others are its cold parts.
func Build(code Code, spans []Span) *Graph {
	b := &builder{
		graph:    new(Graph),
		pads:     make(map[uint64]uint64),
		deadEnds: make(map[uint64]bool),
	}
	if len(spans) == 0 {
		return b.graph
	}
	b.insts = ReadInsts(code.Insts, spans)
	b.inspect(code, spans)
	b.cutBlocks(b.blockStarts(spans))
	b.graph.Entry = b.graph.blockStartingAt(spans[0].Start)
	for _, block := range b.graph.Blocks {
		b.connect(block)
	}
	b.addTables()
	return b.graph
}

// A builder holds what is known of a function's instructions, by their addresses.
type builder struct {
	graph    *Graph
	insts    []Inst
	tables   map[uint64][]uint64
	pads     map[uint64]uint64
	deadEnds map[uint64]bool
}

// ReadInsts returns the instructions in spans, by address. It reads each once,
// even if spans overlap.
func ReadInsts(read func(Span) iter.Seq[Inst], spans []Span) []Inst {
	byStart := func(x, y Span) int { return cmp.Compare(x.Start, y.Start) }
	var insts []Inst
	var end uint64
	for _, span := range slices.SortedFunc(slices.Values(spans), byStart) {
		span.Start = max(span.Start, end)
		for inst := range read(span) {
			if inst.Addr >= end && inst.Size > 0 {
				insts = append(insts, inst)
				end = inst.End()
			}
		}
	}
	return insts
}

// inspect asks the code for what the instructions alone do not tell.
func (b *builder) inspect(code Code, spans []Span) {
	hasIndirectJump := false
	for _, inst := range b.insts {
		hasIndirectJump = hasIndirectJump || inst.Kind == arch.IndirectJump
		if code.NeverReturns != nil && code.NeverReturns(inst.Addr) {
			b.deadEnds[inst.Addr] = true
		}
		if code.LandingPad == nil || !inst.IsCall() {
			continue
		}
		if pad, ok := code.LandingPad(inst.Addr); ok {
			b.pads[inst.Addr] = pad
		}
	}
	if hasIndirectJump && code.JumpTables != nil {
		b.tables = code.JumpTables(spans)
	}
}

// blockStarts returns the addresses at which a block must begin.
func (b *builder) blockStarts(spans []Span) map[uint64]bool {
	starts := make(map[uint64]bool)
	seen := make(map[sliceID]bool)
	for _, span := range spans {
		starts[span.Start] = true
	}
	for _, inst := range b.insts {
		if inst.Kind == arch.Jump || inst.Kind == arch.CondJump {
			starts[inst.Target] = true
		}
		if targets := b.tables[inst.Addr]; !seen[idOf(targets)] {
			seen[idOf(targets)] = true
			for _, target := range targets {
				starts[target] = true
			}
		}
		pad, hasPad := b.pads[inst.Addr]
		if hasPad {
			starts[pad] = true
		}
		jumpsOrReturns := inst.Kind != arch.Plain && !inst.IsCall()
		if jumpsOrReturns || hasPad || b.deadEnds[inst.Addr] {
			starts[inst.End()] = true
		}
	}
	return starts
}

func (b *builder) cutBlocks(starts map[uint64]bool) {
	first := 0
	for i, inst := range b.insts {
		next := i + 1
		goesOn := next < len(b.insts) && b.insts[next].Addr == inst.End() && !starts[inst.End()]
		if !goesOn {
			block := &Block{Index: len(b.graph.Blocks), Insts: b.insts[first:next:next]}
			b.graph.Blocks = append(b.graph.Blocks, block)
			first = next
		}
	}
}

// connect gives a block its edges and its exit.
func (b *builder) connect(block *Block) {
	last := block.Last()
	switch {
	case b.deadEnds[last.Addr]:
		block.Exit = DeadEnd
	case last.Kind == arch.Return:
		block.Exit = Return
	case last.Kind == arch.IndirectJump:
		// See addTables.
	case last.Kind == arch.Jump:
		b.addEdge(block, last.Target, Taken, TailCall)
	case last.Kind == arch.CondJump:
		b.addEdge(block, last.End(), FallThrough, DeadEnd)
		b.addEdge(block, last.Target, Taken, TailCall)
	default:
		b.addEdge(block, last.End(), FallThrough, DeadEnd)
	}
	if pad, ok := b.pads[last.Addr]; ok {
		b.addEdge(block, pad, Unwind, block.Exit)
	}
}

// addEdge adds an edge to the block at addr or, if there is none, an exit.
func (b *builder) addEdge(from *Block, addr uint64, kind EdgeKind, otherwise Exit) {
	if to := b.graph.blockStartingAt(addr); to != nil {
		from.Edges = append(from.Edges, Edge{To: to, Kind: kind})
	} else {
		from.Exit = otherwise
	}
}
