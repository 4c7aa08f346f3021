package estimate

import (
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// counts returns the estimate in whole numbers. It has a range for each live block,
// and a branch for each direct jump and each call.
func (p *program) counts(scale scale) *lbr.Counts {
	counts := new(lbr.Counts)
	for _, f := range p.live {
		for b := range f.liveBlocks() {
			counts.AddRange(nil, rangeOf(b.Block), b.runs(scale))
		}
		f.addJumps(counts, scale)
		f.addEntries(counts, scale)
	}
	return counts
}

// runs returns how often a live block runs, which is at least once.
func (b *block) runs(scale scale) uint64 { return max(scale.executions(b.count), 1) }

// addJumps adds the direct jumps inside the function.
func (f *function) addJumps(counts *lbr.Counts, scale scale) {
	for b := range f.liveBlocks() {
		if n := scale.executions(b.takenCount); n > 0 {
			counts.AddBranch(nil, lbr.Branch{From: b.Last().Addr, To: b.Last().Target}, n)
		}
	}
}

// addEntries adds the calls of the function.
func (f *function) addEntries(counts *lbr.Counts, scale scale) {
	entry := f.entry().Start()
	var called uint64
	for _, c := range f.callers {
		n := scale.executions(c.count)
		if n == 0 && c.isGuess {
			continue
		}
		n = max(n, 1)
		counts.AddBranch(nil, lbr.Branch{From: c.inst.Addr, To: entry}, n)
		called = sat.Add(called, n)
	}
	if entries := max(scale.executions(f.entries), 1); entries > called {
		counts.AddBranch(nil, lbr.Branch{From: lbr.External, To: entry}, entries-called)
	}
}

func rangeOf(b *cfg.Block) lbr.Range { return lbr.Range{Start: b.Start(), End: b.Last().Addr} }
