package cfg

import (
	"cmp"
	"iter"
	"slices"
	"sort"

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
	// Growing the slice is much of the cost of a graph. A span's size is only a claim.
	const typicalInstSize, maxGuess = 4, 1 << 12
	var guess uint64
	for _, span := range spans {
		guess += min((span.End-span.Start)/typicalInstSize+1, maxGuess)
	}
	insts := make([]Inst, 0, min(guess, maxGuess))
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

// blockStarts reports for each instruction whether a block begins with it.
func (b *builder) blockStarts(spans []Span) []bool {
	starts := make([]bool, len(b.insts))
	startAt := func(addr uint64) {
		i := sort.Search(len(b.insts), func(i int) bool { return b.insts[i].Addr >= addr })
		if i < len(b.insts) && b.insts[i].Addr == addr {
			starts[i] = true
		}
	}
	for _, span := range spans {
		startAt(span.Start)
	}
	for _, pad := range b.pads {
		startAt(pad)
	}
	seen := make(map[sliceID]bool)
	for i, inst := range b.insts {
		if i == 0 || b.insts[i-1].End() != inst.Addr || b.endsBlock(b.insts[i-1]) {
			starts[i] = true
		}
		switch inst.Kind {
		case arch.Jump, arch.CondJump:
			startAt(inst.Target)
		case arch.IndirectJump:
			targets := b.tables[inst.Addr]
			if !seen[idOf(targets)] {
				seen[idOf(targets)] = true
				for _, target := range targets {
					startAt(target)
				}
			}
		}
	}
	return starts
}

func (b *builder) endsBlock(inst Inst) bool {
	if inst.IsCall() {
		_, hasPad := b.pads[inst.Addr]
		return hasPad || b.deadEnds[inst.Addr]
	}
	return inst.Kind != arch.Plain || b.deadEnds[inst.Addr]
}

func (b *builder) cutBlocks(starts []bool) {
	first := 0
	for next := 1; next <= len(b.insts); next++ {
		if next == len(b.insts) || starts[next] {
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
