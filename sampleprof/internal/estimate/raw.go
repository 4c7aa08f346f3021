package estimate

import (
	"iter"
	"maps"
	"math"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// RawWeights is like [Executions], but takes the weight of each sampled address for
// its count, and the weight of the samples under each call for that of the call.
func RawWeights(survey *callstacks.Survey) *lbr.Counts {
	table := survey.Table()
	samples := survey.Counts().Total()
	ranges := samples.Ranges()
	if table.ByProbes() {
		ranges = spreadOverBlocks(table, ranges)
	}
	weights := new(lbr.Counts)
	for r, n := range ranges {
		weights.AddRange(nil, r, n)
	}
	for call, n := range limitCalls(table, survey.Calls(), samples) {
		weights.AddBranch(nil, call, max(n, 1))
	}
	return weights
}

// spreadOverBlocks gives each basic block the count of its hottest sampled
// address, since a block's probe is seldom at the address that was sampled.
func spreadOverBlocks(table *symtab.Table, samples iter.Seq2[lbr.Range, uint64]) iter.Seq2[lbr.Range, uint64] {
	blocks := make(map[lbr.Range]uint64)
	for r, n := range samples {
		fn := table.Site(r.Start).Func
		if fn == nil {
			continue
		}
		if block := table.Graph(fn).BlockAt(r.Start); block != nil {
			whole := rangeOf(block)
			blocks[whole] = max(blocks[whole], n)
		}
	}
	return maps.All(blocks)
}

// limitCalls yields the calls with their weights as counts. A call stack tells how
// long a call took, and not how often it was made. But no function is entered more
// often than its hottest instruction runs, so its calls are scaled down to that.
func limitCalls(table *symtab.Table, calls []*callstacks.Call, samples *lbr.Context) iter.Seq2[lbr.Branch, uint64] {
	hottest := make(map[*symtab.Function]uint64)
	smallest := uint64(math.MaxUint64)
	for r, n := range samples.Ranges() {
		f := table.FunctionAt(r.Start)
		hottest[f] = max(hottest[f], n)
		smallest = min(smallest, n)
	}
	entries := make(map[uint64]uint64)
	for _, call := range calls {
		entry := call.Callee.Spans[0].Start
		entries[entry] = sat.Add(entries[entry], call.Total)
	}
	return func(yield func(lbr.Branch, uint64) bool) {
		for _, call := range calls {
			entry := call.Callee.Spans[0].Start
			n := call.Total
			if n == 0 {
				continue
			}
			if limit := max(hottest[table.FunctionAt(entry)], smallest); limit < entries[entry] {
				n = sat.Scale(n, limit, entries[entry])
			}
			if !yield(lbr.Branch{From: call.From, To: entry}, n) {
				return
			}
		}
	}
}
