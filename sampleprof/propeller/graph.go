package propeller

import (
	"debug/elf"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// A graph is the ways between a function's nodes that its code has, whether or not they were taken.
// It leaves out those of exceptions.
type graph struct {
	exits []exits // by node
	// insts is the number of instructions in each node.
	insts []int
	// tables has the targets of each jump table.
	tables [][]int
	// pinsTables says that the compiler does not split off a jump table's source or targets.
	pinsTables bool
}

// exits are the ways out of a node.
type exits struct {
	// direct are the nodes that it jumps or falls through to, without duplicates.
	direct []int
	// next is the one that it falls through to, or none.
	next int
	// table is the one that it jumps through, or none.
	table int
	// isConditional says that it has a conditional jump.
	isConditional bool
	// alwaysTaken is the one of direct that it jumps to wherever that lies, or none.
	alwaysTaken int
	// returns says that it can leave the function, by a return or a tail call.
	returns bool
}

const none = -1

func (p *program) graphOf(f *function) *graph {
	g := &graph{
		exits: make([]exits, len(f.nodes)), insts: make([]int, len(f.nodes)),
		pinsTables: p.bin.Machine() == elf.EM_AARCH64,
	}
	for i := range g.exits {
		g.exits[i] = exits{next: none, table: none, alwaysTaken: none}
	}
	for i, b := range f.blocks[:len(f.blocks)-1] {
		if b.fallsThrough {
			g.exits[b.node].next = f.blocks[i+1].node
			g.exits[b.node].add(f.blocks[i+1].node)
		}
	}
	// The blocks of the machine code need not be the compiler's, so they are matched by address.
	code := p.table.Graph(&f.code)
	for i, b := range code.Blocks {
		for _, inst := range b.Insts {
			// Padding does not count, since most of it never runs.
			if in := f.blocks[f.blockAt(inst.Addr)]; inst.Addr < in.End {
				g.insts[in.node]++
			}
		}
		out := &g.exits[f.nodeAt(b.Last().Addr)]
		out.returns = out.returns || b.Exit != cfg.NoExit && b.Exit != cfg.DeadEnd
		out.isConditional = out.isConditional || b.Last().Kind == arch.CondJump
		if i > 0 && f.isDoubleJump(code.Blocks[i-1].Last(), b.Insts[0]) {
			out.alwaysTaken = f.nodeAt(code.Blocks[i-1].Last().Target)
		}
		for _, e := range b.Edges {
			if e.Kind == cfg.Taken {
				out.add(f.nodeAt(e.To.Start()))
			}
		}
		if b.Table != nil {
			out.table = b.Table.Index
		}
	}
	for _, table := range code.Tables {
		targets := make([]int, len(table.Targets))
		for i, target := range table.Targets {
			targets[i] = f.nodeAt(target.Start())
		}
		g.tables = append(g.tables, targets)
	}
	return g
}

// isDoubleJump reports whether two instructions that follow each other are conditional jumps of one
// block. That is how x86-64 tests floating-point numbers for equality. The compiler turns only the
// second jump around, so the first is taken for unequal numbers in any order of the blocks.
func (f *function) isDoubleJump(first, second cfg.Inst) bool {
	areJumps := first.Kind == arch.CondJump && second.Kind == arch.CondJump
	return areJumps && f.blockAt(first.Addr) == f.blockAt(second.Addr)
}

func (out *exits) add(to int) {
	if !slices.Contains(out.direct, to) {
		out.direct = append(out.direct, to)
	}
}

// kindOf tells what kind of edge leads from one node to another.
func (g *graph) kindOf(from, to int) layout.EdgeKind {
	out := &g.exits[from]
	switch {
	case to == out.alwaysTaken || !slices.Contains(out.direct, to):
		return layout.AlwaysTaken
	case out.isConditional:
		return layout.Conditional
	}
	return layout.Unconditional
}
