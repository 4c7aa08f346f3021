package estimate

import (
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// spreadOverBlocks gives each basic block the count of its hottest sampled
// address, since a block's probe is seldom at the address that was sampled.
func spreadOverBlocks(table *symtab.Table, samples iter.Seq2[lbr.Range, uint64]) iter.Seq2[lbr.Range, uint64] {
	blocks := make(map[lbr.Range]uint64)
	boundsOf := make(map[*symtab.Function][]uint64)
	for r, n := range samples {
		f := table.FunctionAt(r.Start)
		if f == nil {
			continue
		}
		if boundsOf[f] == nil {
			boundsOf[f] = blockBounds(table, f)
		}
		bounds := boundsOf[f]
		next, _ := slices.BinarySearch(bounds, r.Start+1)
		if next > 0 && next < len(bounds) {
			block := lbr.Range{Start: bounds[next-1], End: bounds[next] - 1}
			blocks[block] = max(blocks[block], n)
		}
	}
	return maps.All(blocks)
}

// blockBounds returns the sorted addresses at which f's blocks begin or end.
func blockBounds(table *symtab.Table, f *symtab.Function) []uint64 {
	var bounds []uint64
	for span := range f.Spans() {
		bounds = append(bounds, span.Start, span.End)
		for inst := range table.Insts(span) {
			switch inst.Kind {
			case elfload.Jump, elfload.CondJump:
				bounds = append(bounds, inst.Target, inst.Addr+uint64(inst.Size))
			case elfload.IndirectJump, elfload.Return:
				bounds = append(bounds, inst.Addr+uint64(inst.Size))
			default:
			}
		}
	}
	slices.Sort(bounds)
	return slices.Compact(bounds)
}
