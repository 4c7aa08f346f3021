package fit

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/elfload"
)

// A flowGraph has the basic blocks of a function. The first is the entry.
type flowGraph []block

type block struct {
	from, to []int
	// entered and left number the block in a depth-first search. They are 0 if it is not reached.
	entered, left int
	depth         int32
}

// loopDepths returns for each of a function's instructions how many loops it is in. The
// direction of a jump does not tell that, since a cold block jumps back too.
func loopDepths(insts []elfload.Inst) []int32 {
	if len(insts) == 0 {
		return nil
	}
	g, blockOf := newFlowGraph(insts)
	g.search()
	g.countLoops()
	depths := make([]int32, len(insts))
	for i, b := range blockOf {
		depths[i] = g[b].depth
	}
	return depths
}

// jumpTargets returns the index of the instruction to which each one jumps, or -1.
func jumpTargets(insts []elfload.Inst) []int {
	byAddress := make([]int, len(insts))
	for i := range byAddress {
		byAddress[i] = i
	}
	slices.SortFunc(byAddress, func(a, b int) int { return cmp.Compare(insts[a].Addr, insts[b].Addr) })
	compare := func(i int, vaddr uint64) int { return cmp.Compare(insts[i].Addr, vaddr) }
	targets := make([]int, len(insts))
	for i, inst := range insts {
		targets[i] = -1
		if inst.Kind != elfload.Jump && inst.Kind != elfload.CondJump {
			continue
		}
		if at, found := slices.BinarySearchFunc(byAddress, inst.Target, compare); found {
			targets[i] = byAddress[at]
		}
	}
	return targets
}

func fallsThrough(inst, next elfload.Inst) bool {
	stops := inst.Kind == elfload.Jump || inst.Kind == elfload.IndirectJump || inst.Kind == elfload.Return
	return !stops && inst.Addr+uint64(inst.Size) == next.Addr
}

// newFlowGraph also returns the block of each instruction.
func newFlowGraph(insts []elfload.Inst) (flowGraph, []int) {
	targets := jumpTargets(insts)
	isTarget := make([]bool, len(insts))
	for _, target := range targets {
		if target >= 0 {
			isTarget[target] = true
		}
	}
	g := make(flowGraph, 1)
	blockOf := make([]int, len(insts))
	for i := 1; i < len(insts); i++ {
		falls := fallsThrough(insts[i-1], insts[i])
		if !falls || isTarget[i] || targets[i-1] >= 0 {
			g = append(g, block{})
			if falls {
				g.connect(len(g)-2, len(g)-1)
			}
		}
		blockOf[i] = len(g) - 1
	}
	// One more block stands for all jump tables. It leads wherever nothing else does.
	table := len(g)
	g = append(g, block{})
	for i, inst := range insts {
		switch {
		case targets[i] >= 0:
			g.connect(blockOf[i], blockOf[targets[i]])
		case inst.Kind == elfload.IndirectJump:
			g.connect(blockOf[i], table)
		}
	}
	for b := 1; b < table; b++ {
		if len(g[b].from) == 0 {
			g.connect(table, b)
		}
	}
	return g, blockOf
}

func (g flowGraph) connect(from, to int) {
	g[from].to = append(g[from].to, to)
	g[to].from = append(g[to].from, from)
}

// search numbers the blocks depth first.
func (g flowGraph) search() {
	clock := 1
	g[0].entered = clock
	followed := make([]int, len(g))
	for path := []int{0}; len(path) > 0; {
		clock++
		b := path[len(path)-1]
		if followed[b] == len(g[b].to) {
			g[b].left = clock
			path = path[:len(path)-1]
			continue
		}
		next := g[b].to[followed[b]]
		followed[b]++
		if g[next].entered == 0 {
			g[next].entered = clock
			path = append(path, next)
		}
	}
}

// maxLoopDepth bounds the work for a tangle of jumps.
const maxLoopDepth = 32

// countLoops sets the depths. A loop has a header, and those of the blocks that the search
// reached through the header which lead back to it.
func (g flowGraph) countLoops() {
	lastLoop := slices.Repeat([]int{-1}, len(g))
	for h, header := range g {
		todo := slices.Clone(header.from)
		for len(todo) > 0 {
			b := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			isBelow := header.entered != 0 && header.entered <= g[b].entered && g[b].left <= header.left
			if isBelow && lastLoop[b] != h && g[b].depth < maxLoopDepth {
				lastLoop[b] = h
				g[b].depth++
				todo = append(todo, g[b].from...)
			}
		}
	}
}
