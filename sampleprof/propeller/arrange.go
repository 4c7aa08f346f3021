package propeller

import (
	"context"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// Counts are a sample, so a count of 0 need not mean that something is rare. How much they prove is
// measured in sightings: how often a block was in fact seen, whatever the unit of the counts.
const (
	// enoughSightings is how often control must have been seen to leave a block before a way
	// out of it that was never taken counts as rare.
	enoughSightings = 8
	// presumptionsPerSighting is how much less than a sighting it weighs that the binary has a
	// fall-through. So the compiler's order stays where the counts are silent, and yields where not.
	presumptionsPerSighting = 4

	// blocksPerStack is about the most that one branch stack shows.
	blocksPerStack = 64
)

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
	least := uint64(math.MaxUint64)
	for _, weight := range sampled.Ranges() {
		least = min(least, max(weight, 1))
	}
	return sat.Sum(sampled.Ranges()) / least
}

// arrange decides which blocks of a function are split off, and in which order the others stay.
func (f *function) arrange(ctx context.Context, g *graph, sighting uint64) {
	isWellSeen := func(n int) bool { return f.nodes[n].left >= sat.Mul(enoughSightings, sighting) }
	stays := f.mayHaveRun(g, isWellSeen)
	f.keepUnsplittable(g, stays)

	var kept []int // the nodes that stay
	var nodes []layout.Node
	indexOf := make([]int, len(f.nodes)) // in kept
	for i, n := range f.nodes {
		if stays[i] {
			indexOf[i] = len(kept)
			kept = append(kept, i)
			nodes = append(nodes, layout.Node{Size: n.size, Weight: sat.Mul(n.count, n.size)})
		}
	}
	weights := make(edgeCounts, len(f.taken))
	for e, n := range f.taken {
		weights.add(e, sat.Mul(n, presumptionsPerSighting))
	}
	for _, from := range kept {
		e := edge{from, g.exits[from].next}
		if e.to != none && stays[e.to] && (f.taken[e] > 0 || !isWellSeen(from)) {
			weights.add(e, sighting)
		}
	}
	edges := weights.sorted()
	for i, e := range edges {
		edges[i] = layout.Edge{From: indexOf[e.From], To: indexOf[e.To], Count: e.Count, Kind: g.kindOf(e.From, e.To)}
	}

	for _, i := range layout.Blocks(ctx, nodes, edges) {
		f.cluster = append(f.cluster, f.nodes[kept[i]].ids...)
		f.hotPart.Size += nodes[i].Size
		f.hotPart.Weight = sat.Add(f.hotPart.Weight, nodes[i].Weight)
	}
	f.isSplit = len(kept) < len(f.nodes)
}

// mayHaveRun marks the entry, the nodes that were seen, and those to which they lead by ways that
// the counts do not show to be rare.
func (f *function) mayHaveRun(g *graph, isWellSeen func(node int) bool) []bool {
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
	isTableMarked := make([]bool, len(g.tables))
	for len(pending) > 0 {
		from := pending[0]
		pending = pending[1:]
		if isWellSeen(from) {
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

// keepUnsplittable marks the nodes that must stay, cold as they are, for the compiler to do as it is told.
func (f *function) keepUnsplittable(g *graph, stays []bool) {
	if g.pinsTables {
		// If they were left out, it would put them right after the entry.
		for _, n := range slices.Concat(g.tables...) {
			stays[n] = true
		}
		for n, out := range g.exits {
			stays[n] = stays[n] || out.table != none
		}
	}
	// A function's landing pads must share a section. If only some stayed, it would move all to a third.
	keepsPads := false
	for i, n := range f.nodes {
		keepsPads = keepsPads || stays[i] && n.hasLandingPad
	}
	for i, n := range f.nodes {
		stays[i] = stays[i] || keepsPads && n.hasLandingPad
	}
	// If no code is cold, a second section would only cost its unwinding table.
	var coldSize uint64
	for i, n := range f.nodes {
		if !stays[i] {
			coldSize += n.size
		}
	}
	for i := range stays {
		stays[i] = stays[i] || coldSize == 0
	}
}
