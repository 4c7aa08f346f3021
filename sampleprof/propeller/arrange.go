package propeller

import (
	"context"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// presumptionsPerSighting is how much less than a sighting it weighs that the binary has a
// fall-through. So the compiler's order stays where the counts are silent, and yields where not.
const presumptionsPerSighting = 4

// arrange decides which blocks of a function are split off, and in which order the others stay.
func (f *function) arrange(ctx context.Context, g *graph, unit units) {
	stays := f.mayHaveRun(g, unit)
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
		if e.to != none && stays[e.to] && (f.taken[e] > 0 || !unit.isWellSeen(f.nodes[from])) {
			weights.add(e, unit.sighting)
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
