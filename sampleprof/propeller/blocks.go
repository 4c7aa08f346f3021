package propeller

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload"
)

// A block is a basic block that has code.
type block struct {
	elfload.Span
	node int // in function.nodes
	// fallsThrough says that control can run on into the next block of the function.
	fallsThrough bool
}

// A node is what moves as one. That is usually one block, but:
//
//   - An empty block has the address of the next, so no count can tell which of them a jump went
//     to. It stays in front of that block.
//   - The copies that an earlier round has made of a block are one block again in the next build.
type node struct {
	ids           []uint32
	size          uint64
	count         uint64 // how often it ran
	left          uint64 // how often it was seen to pass control to a node
	hasLandingPad bool
}

// entryNode is where a function is called.
const entryNode = 0

// setBlocks fills in a function's blocks and nodes.
func (f *function) setBlocks(m *elfload.BlockMap) {
	f.taken = make(edgeCounts)
	nodeOf := make(map[uint32]int) // by id
	for _, r := range m.Ranges {
		first := 0
		for i, b := range r.Blocks {
			isLast := i == len(r.Blocks)-1
			if b.Size == 0 && b.FallsThrough && !isLast {
				continue
			}
			n := f.addNode(r.Blocks[first:i+1], nodeOf)
			first = i + 1
			if b.Size > 0 {
				span := elfload.Span{Start: b.Addr, End: b.Addr + b.Size}
				hasNext := span.End < r.Span.End
				f.blocks = append(f.blocks, block{Span: span, node: n, fallsThrough: b.FallsThrough && hasNext})
			}
		}
	}
	slices.SortStableFunc(f.blocks, func(a, b block) int { return cmp.Compare(a.Start, b.Start) })
}

// addNode returns the node of a run of blocks, of which all but the last are empty.
func (f *function) addNode(run []elfload.Block, nodeOf map[uint32]int) int {
	last := run[len(run)-1]
	index, isCopy := nodeOf[last.ID]
	if !isCopy {
		index = len(f.nodes)
		f.nodes = append(f.nodes, node{size: last.Size})
	}
	n := &f.nodes[index]
	for _, b := range run {
		if _, isKnown := nodeOf[b.ID]; !isKnown {
			nodeOf[b.ID] = index
			n.ids = append(n.ids, b.ID)
			n.hasLandingPad = n.hasLandingPad || b.IsLandingPad
		}
	}
	return index
}

// blockAt returns the index of the block that holds an address of the function. Padding belongs to
// the block before it.
func (f *function) blockAt(vaddr uint64) int {
	after := sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].Start > vaddr })
	return max(after-1, 0)
}

// nodeAt returns the node of the block that holds an address of the function.
func (f *function) nodeAt(vaddr uint64) int { return f.blocks[f.blockAt(vaddr)].node }
