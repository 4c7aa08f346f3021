// Package cfg builds the control-flow graph of one function from its machine
// code. It knows no machine and no file format: a [Code] supplies the
// instructions, and what else it can tell about them.
package cfg

import (
	"iter"
	"sort"

	"github.com/pgokit/pgokit/internal/arch"
)

// A Span is the addresses from Start up to End, which is excluded.
type Span struct{ Start, End uint64 }

// An Inst is a machine instruction.
type Inst struct {
	Addr uint64
	// Target is where a direct call or jump goes, and otherwise 0.
	Target uint64
	Size   uint8
	Kind   arch.Kind
}

// End returns the address after the instruction.
func (i Inst) End() uint64 { return i.Addr + uint64(i.Size) }

// IsCall reports whether the instruction is a direct or an indirect call.
func (i Inst) IsCall() bool { return i.Kind == arch.Call || i.Kind == arch.IndirectCall }

// Code is what a graph is built from. Only Insts is required. Without the others
// a graph is coarser: its indirect jumps have guessed targets, and every call returns.
type Code struct {
	// Insts yields the instructions that begin in a span, by address.
	Insts func(Span) iter.Seq[Inst]
	// JumpTables returns the targets of the indirect jumps in a function, by the
	// address of the jump. It leaves out the jumps whose table it cannot find.
	// Jumps that share a slice cost no more than one.
	JumpTables func(function []Span) map[uint64][]uint64
	// LandingPad returns where an exception goes that is thrown under a call.
	LandingPad func(call uint64) (pad uint64, ok bool)
	// NeverReturns reports whether an instruction is a trap, or a call of a
	// function that never returns.
	NeverReturns func(addr uint64) bool
}

// A Graph is the basic blocks of one function, in all of its parts.
type Graph struct {
	// Blocks are sorted by address.
	Blocks []*Block
	// Entry is the block at which the function is called. It is nil if no
	// instruction begins there.
	Entry *Block
	// Tables are the distinct sets of blocks to which its indirect jumps lead.
	Tables []*Table
}

// A Block is a run of instructions that is entered only at the first, and left
// only after the last. A call ends a block only if it has a landing pad or never returns.
type Block struct {
	// Index is its place in [Graph.Blocks].
	Index int
	// Insts has at least one instruction.
	Insts []Inst
	// Edges lead to the blocks that can come next, other than by Table.
	Edges []Edge
	// Table has the targets of the indirect jump that ends the block, or is nil.
	Table *Table
	// Exit says how the function can be left at the end of the block.
	Exit Exit
}

// Start returns the address of the block's first instruction.
func (b *Block) Start() uint64 { return b.Insts[0].Addr }

// Last returns the block's last instruction.
func (b *Block) Last() Inst { return b.Insts[len(b.Insts)-1] }

// An Edge is a way from the end of one block to the start of another.
type Edge struct {
	To   *Block
	Kind EdgeKind
}

// An EdgeKind says how control passes along an edge.
type EdgeKind uint8

// The kinds of edge.
const (
	FallThrough EdgeKind = iota // to the next instruction
	Taken                       // by a direct jump
	Unwind                      // by an exception, from a call to its landing pad
)

// A Table is the blocks to which some indirect jumps lead. Jumps with the same
// targets share one, so that an interpreter with a jump in each of its handlers
// does not need an edge for each pair of them.
type Table struct {
	// Index is its place in [Graph.Tables].
	Index int
	// Targets are distinct, and sorted by address.
	Targets []*Block
	// Outside has the targets at which no block begins, sorted. They are in a
	// part of the function that the graph was not given.
	Outside []uint64
	// Guessed says that no table was found. The targets are then the blocks to
	// which nothing else leads.
	Guessed bool
}

// An Exit is a way out of a function.
type Exit uint8

// The ways out.
const (
	NoExit           Exit = iota
	Return                // by a return instruction
	TailCall              // by a direct jump, which may be conditional, to other code
	IndirectTailCall      // by an indirect jump of which no table was found, or to [Table.Outside]
	DeadEnd               // by a trap, a call that never returns, or the end of the code
)

// BlockAt returns the block that holds the byte at addr, or nil.
func (g *Graph) BlockAt(addr uint64) *Block {
	i := sort.Search(len(g.Blocks), func(i int) bool { return g.Blocks[i].Last().End() > addr })
	if i < len(g.Blocks) && g.Blocks[i].Start() <= addr {
		return g.Blocks[i]
	}
	return nil
}

// blockStartingAt returns the block whose first instruction is at addr, or nil.
func (g *Graph) blockStartingAt(addr uint64) *Block {
	if b := g.BlockAt(addr); b != nil && b.Start() == addr {
		return b
	}
	return nil
}
