package gccbuild

import (
	"slices"

	"github.com/pgokit/pgokit/internal/cfg"
)

// avoidZerosInLoops gives the count 1 to the lines that never ran in a loop that did, if GCC
// may vectorize that loop. That keeps the older releases from crashing. They take a count of 1
// for cold, as they do 0.
func (b *builder) avoidZerosInLoops(body *body) {
	if body.weight == 0 {
		return
	}
	graph := b.table.Graph(body.code)
	isInLoop := loopsWithoutCalls(graph)
	isSeen := make([]bool, len(graph.Blocks))
	var pending []*cfg.Block
	for _, block := range graph.Blocks {
		if isInLoop[block.Index] && b.executions(block.Start()) > 0 {
			isSeen[block.Index] = true
			pending = append(pending, block)
		}
	}
	for len(pending) > 0 {
		block := pending[0]
		pending = pending[1:]
		b.raiseZeros(body, block)
		for _, edge := range block.Edges {
			if isInLoop[edge.To.Index] && !isSeen[edge.To.Index] {
				isSeen[edge.To.Index] = true
				pending = append(pending, edge.To)
			}
		}
	}
}

func (b *builder) raiseZeros(body *body, block *cfg.Block) {
	for _, inst := range block.Insts {
		if path := b.pathAt(body, inst.Addr); len(path) > 0 {
			_, l := body.root.follow(path)
			l.count = max(l.count, 1)
		}
	}
}

// loopsWithoutCalls tells of each block whether it is in a loop that makes no call, or on a
// way between two such loops. Those are left once the blocks with calls are taken away, and
// then, again and again, each block to which no way leads or from which none does.
func loopsWithoutCalls(graph *cfg.Graph) []bool {
	waysIn := make([]int, len(graph.Blocks))
	waysOut := make([]int, len(graph.Blocks))
	sources := make([][]*cfg.Block, len(graph.Blocks))
	for _, block := range graph.Blocks {
		for _, edge := range block.Edges {
			waysOut[block.Index]++
			waysIn[edge.To.Index]++
			sources[edge.To.Index] = append(sources[edge.To.Index], block)
		}
	}
	isLeft := slices.Repeat([]bool{true}, len(graph.Blocks))
	var taken []*cfg.Block
	takeIf := func(block *cfg.Block, should bool) {
		if should && isLeft[block.Index] {
			isLeft[block.Index] = false
			taken = append(taken, block)
		}
	}
	for _, block := range graph.Blocks {
		hasCall := slices.ContainsFunc(block.Insts, cfg.Inst.IsCall)
		takeIf(block, hasCall || waysIn[block.Index] == 0 || waysOut[block.Index] == 0)
	}
	for len(taken) > 0 {
		block := taken[0]
		taken = taken[1:]
		for _, edge := range block.Edges {
			waysIn[edge.To.Index]--
			takeIf(edge.To, waysIn[edge.To.Index] == 0)
		}
		for _, source := range sources[block.Index] {
			waysOut[source.Index]--
			takeIf(source, waysOut[source.Index] == 0)
		}
	}
	return isLeft
}
