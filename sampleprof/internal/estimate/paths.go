package estimate

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/flow"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// Of returns counts of executions for the optimizers that lay code out, which need
// to know how control passes from block to block. Counts of branch stacks are that
// already, and come back as they are, contexts included.
//
// From sampled addresses it makes flat counts that are shaped like those of branch stacks.
// A range runs across each fall-through, and there is a branch for each call, each direct
// jump and each way through a jump table. Unlike recorded ones, the ranges also run
// through calls, and there are no returns.
func Of(ctx context.Context, table *symtab.Table, counts *lbr.Counts) Estimate {
	if !counts.AddressesOnly() {
		return Estimate{Counts: counts}
	}
	p, scale := solved(ctx, callstacks.NewSurvey(table, counts), CompilerUnit)
	paths := new(lbr.Counts)
	for _, f := range p.live {
		f.addRuns(paths, scale)
		f.addJumps(paths, scale)
		f.addTableJumps(paths, scale)
		f.addEntries(paths, scale)
	}
	return Estimate{Counts: paths, WithoutFlow: p.withoutFlow(), CountPerSample: max(scale.executions(1), 1)}
}

// A run is some executions that have fallen through from block to block since start.
type run struct{ start, count uint64 }

// addRuns adds ranges that cover each live block as often as it runs, and each
// fall-through as often as it is taken. Which of the runs end at a block is not
// known, and changes neither figure.
func (f *function) addRuns(counts *lbr.Counts, scale scale) {
	var open []run
	var fallen uint64 // the sum of the open runs
	for b := range f.liveBlocks() {
		runs := b.runs(scale)
		if runs > fallen {
			open = append(open, run{b.Start(), runs - fallen})
		}
		fallen = min(f.fallThroughs(b, scale), runs)
		for ending := runs - fallen; ending > 0; {
			last := &open[len(open)-1]
			n := min(last.count, ending)
			counts.AddRange(nil, lbr.Range{Start: last.start, End: b.Last().Addr}, n)
			ending -= n
			last.count -= n
			if last.count == 0 {
				open = open[:len(open)-1]
			}
		}
	}
}

// fallThroughs returns how often b falls into the next block, which runs at least as often.
func (f *function) fallThroughs(b *block, scale scale) uint64 {
	for _, edge := range b.Edges {
		next := &f.blocks[edge.To.Index]
		if edge.Kind != cfg.FallThrough || !next.isLive {
			continue
		}
		if f.hasNoFlow {
			return next.runs(scale)
		}
		return min(scale.executions(b.fallCount), next.runs(scale))
	}
	return 0
}

// leastTargetShare is the least share of a jump table's flow for which a target
// gets a branch from every jump. It bounds the branches of an interpreter that has
// a jump in each of its handlers.
const leastTargetShare = 0.001

// addTableJumps divides the flow of each indirect jump among the targets of its table.
// Jumps that share a table are taken to choose alike.
func (f *function) addTableJumps(counts *lbr.Counts, scale scale) {
	jumps := make(map[*cfg.Table][]*block)
	for b := range f.liveBlocks() {
		if b.tableCount > 0 && !b.Table.Guessed {
			jumps[b.Table] = append(jumps[b.Table], b)
		}
	}
	for table, from := range jumps {
		var total float64
		for _, b := range from {
			total += b.tableCount
		}
		busiest := slices.MaxFunc(from, func(a, b *block) int { return cmp.Compare(a.tableCount, b.tableCount) })
		for _, target := range f.tableTargets[table] {
			add := func(b *block, count float64) {
				if n := scale.executions(count); n > 0 {
					counts.AddBranch(nil, lbr.Branch{From: b.Last().Addr, To: target.block.Start()}, n)
				}
			}
			share := target.count / total
			if share < leastTargetShare {
				add(busiest, target.count)
				continue
			}
			for _, b := range from {
				add(b, flow.Mul(b.tableCount, share))
			}
		}
	}
}
