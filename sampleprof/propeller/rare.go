package propeller

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/minheap"
)

// Counts are a sample, so a count of 0 need not mean that something is rare. How much they prove is
// measured in sightings: how often a block was in fact seen, whatever the unit of the counts.
const (
	// enoughSightings is how often control must have been seen to leave a block before a way
	// out of it that was never taken counts as rare.
	enoughSightings = 8
	// blocksPerStack is about the most that one branch stack shows.
	blocksPerStack = 64
)

// Time samples see no branch. They show a way to be rare only if it would else have taken samples,
// which a short one need not, however often the block before it was seen.
const (
	// unseenInsts is how many instructions may run often and yet take no sample, since a processor
	// ends several at once.
	unseenInsts = 4
	// A way is rare if, were it taken one time in rareOdds, it should have had enoughSightings samples.
	rareOdds = 16
)

// units say how much a count proves.
type units struct {
	// sighting is the count that stands for one sighting of a block.
	sighting uint64
	// sample is the count at which an instruction takes one time sample. It is 0 for branch stacks.
	sample uint64
}

func (u units) isWellSeen(n node) bool { return n.left >= sat.Mul(enoughSightings, u.sighting) }

// wouldShow reports whether time samples would show a way of some instructions that is not rare,
// if it is one of those that are taken count times in all.
func (u units) wouldShow(count uint64, insts int) bool {
	if insts == endless {
		return true
	}
	visible := uint64(max(insts-unseenInsts, 0))
	return sat.Mul(count, visible) >= sat.Mul(enoughSightings*rareOdds, u.sample)
}

// countPerSighting returns the count that stands for one sighting of a block.
func (p *program) countPerSighting(counts *lbr.Counts) uint64 {
	var total uint64
	for _, f := range p.hot {
		for _, n := range f.nodes {
			total = sat.Add(total, n.count)
		}
	}
	sightings := counts.Sampling().Samples
	switch {
	case !counts.AddressesOnly():
		sightings = sat.Mul(sightings, blocksPerStack)
	case sightings == 0:
		sightings = fewestSamples(counts.Total())
	}
	if sightings == 0 {
		return 1
	}
	return max(total/sightings, 1)
}

// fewestSamples returns how many samples it takes to give some addresses their weights, if all weigh alike.
func fewestSamples(sampled *lbr.Context) uint64 {
	var total uint64
	least := uint64(math.MaxUint64)
	for _, weight := range sampled.Ranges() {
		total = sat.Add(total, weight)
		least = min(least, max(weight, 1))
	}
	return total / least
}

// mayHaveRun marks the entry, the nodes that were seen, and those to which they lead by ways that
// the counts do not show to be rare.
func (f *function) mayHaveRun(g *graph, unit units) []bool {
	marked := make([]bool, len(f.nodes))
	var pending []int
	mark := func(nodes ...int) {
		for _, n := range nodes {
			if !marked[n] {
				marked[n] = true
				pending = append(pending, n)
			}
		}
	}
	mark(entryNode)
	for i, n := range f.nodes {
		if n.count > 0 {
			mark(i)
		}
	}
	if unit.sample > 0 {
		mark(f.tooShortToShow(g, unit)...)
	}
	isTableMarked := make([]bool, len(g.tables))
	for len(pending) > 0 {
		from := pending[0]
		pending = pending[1:]
		if unit.isWellSeen(f.nodes[from]) {
			continue
		}
		out := g.exits[from]
		mark(out.direct...)
		if out.table != none && !isTableMarked[out.table] {
			isTableMarked[out.table] = true
			mark(g.tables[out.table]...)
		}
	}
	return marked
}

// tooShortToShow returns the nodes to which those that ran may often have led, without a time sample to show it.
func (f *function) tooShortToShow(g *graph, unit units) (nodes []int) {
	lengths := f.detourLengths(g)
	add := func(count uint64, targets []int) {
		for _, to := range targets {
			if count > 0 && !unit.wouldShow(count, lengths[to]) {
				nodes = append(nodes, to)
			}
		}
	}
	tableCounts := make([]uint64, len(g.tables))
	for from, out := range g.exits {
		add(f.nodes[from].count, out.direct)
		if out.table != none {
			tableCounts[out.table] = sat.Add(tableCounts[out.table], f.nodes[from].count)
		}
	}
	for table, targets := range g.tables {
		add(tableCounts[table], targets)
	}
	return nodes
}

// endless is the length of a way that never comes back, such as that to a call of abort.
const endless = math.MaxInt

// detourLengths returns, for each node, the fewest instructions that run from its start until
// control is back in a node that ran, or has left the function.
func (f *function) detourLengths(g *graph) []int {
	// The search runs backwards. Jump tables are numbered after the nodes, and have no instructions.
	sources := make([][]int, len(f.nodes)+len(g.tables))
	insts := append(slices.Clone(g.insts), make([]int, len(g.tables))...)
	var waiting minheap.Heap[int]
	for from, out := range g.exits {
		for _, to := range out.direct {
			sources[to] = append(sources[to], from)
		}
		if out.table != none {
			table := len(f.nodes) + out.table
			sources[table] = append(sources[table], from)
		}
		if f.nodes[from].count > 0 {
			waiting.Push(from, 0)
		} else if out.returns {
			waiting.Push(from, insts[from])
		}
	}
	for table, targets := range g.tables {
		for _, to := range targets {
			sources[to] = append(sources[to], len(f.nodes)+table)
		}
	}
	lengths := slices.Repeat([]int{endless}, len(sources))
	for waiting.Len() > 0 {
		to, length := waiting.Pop()
		if lengths[to] != endless {
			continue
		}
		lengths[to] = length
		for _, from := range sources[to] {
			if lengths[from] == endless {
				waiting.Push(from, length+insts[from])
			}
		}
	}
	return lengths
}
