package propeller

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// An edge leads from one node of a function to another, or from one function to another.
type edge struct{ from, to int }

// edgeCounts say how often some edges were taken.
type edgeCounts map[edge]uint64

func (c edgeCounts) add(e edge, n uint64) {
	if n > 0 {
		c[e] = sat.Add(c[e], n)
	}
}

func (c edgeCounts) sorted() []layout.Edge {
	edges := make([]layout.Edge, 0, len(c))
	for e, n := range c {
		edges = append(edges, layout.Edge{From: e.from, To: e.to, Count: n})
	}
	slices.SortFunc(edges, func(a, b layout.Edge) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return edges
}

// A tally is what the counts say of one function's blocks, each of which it knows by its index.
type tally struct {
	// ranges are the function's, by address.
	ranges map[lbr.Range]uint64
	// crossed has, for the ranges that leave their first block, the blocks that they run out of.
	crossed map[lbr.Range]uint64
	// called and resumed are how often a call that ends a block was seen to be made, and to return.
	called, resumed []uint64
	// branched is the count of the commonest branch of any kind that has an end in a block.
	branched []uint64
}

// count gives the functions that ran their counts, and returns the calls between them.
func (p *program) count(executed *lbr.Context) (calls edgeCounts) {
	tallies := make([]tally, len(p.hot))
	for i, f := range p.hot {
		n := len(f.blocks)
		tallies[i] = tally{
			ranges: make(map[lbr.Range]uint64), crossed: make(map[lbr.Range]uint64),
			called: make([]uint64, n), resumed: make([]uint64, n), branched: make([]uint64, n),
		}
	}
	for r, n := range executed.Ranges() {
		// A range that leaves its part cannot have run.
		if in := p.partAt(r.Start); in.fn != nil && n > 0 && r.Start <= r.End && r.End < in.End {
			p.countRange(in.fn, &tallies[in.fn.index], r, n)
		}
	}
	calls = make(edgeCounts)
	for b, n := range executed.Branches() {
		if n > 0 {
			p.countBranch(tallies, calls, b, n)
		}
	}
	for i, f := range p.hot {
		if len(tallies[i].ranges) == 0 {
			// Filtered branch stacks show jumps, but never the fall-throughs to weigh them against.
			clear(f.taken)
		} else {
			f.addFallThroughs(&tallies[i])
		}
		f.countNodes(&tallies[i])
	}
	return calls
}

func (p *program) countRange(f *function, t *tally, r lbr.Range, n uint64) {
	t.ranges[r] = n
	first, last := f.blockAt(r.Start), f.blockAt(r.End)
	if first < last {
		blocks := lbr.Range{Start: uint64(first), End: uint64(last - 1)}
		t.crossed[blocks] = sat.Add(t.crossed[blocks], n)
	}
	if p.endsWithCallAt(f.blocks[last], r.End) {
		t.called[last] = sat.Add(t.called[last], n)
	}
}

// endsWithCallAt reports whether the last instruction of a block is a call at vaddr.
func (p *program) endsWithCallAt(b block, vaddr uint64) bool {
	inst, _ := p.bin.InstAt(vaddr)
	return isCall(inst) && inst.Addr+uint64(inst.Size) == b.End
}

func isCall(i elfload.Inst) bool { return i.Kind == elfload.Call || i.Kind == elfload.IndirectCall }

func isJump(i elfload.Inst) bool {
	return i.Kind == elfload.Jump || i.Kind == elfload.CondJump || i.Kind == elfload.IndirectJump
}

func (p *program) countBranch(tallies []tally, calls edgeCounts, b lbr.Branch, n uint64) {
	source, target := p.partAt(b.From).fn, p.partAt(b.To).fn
	if source != nil {
		t, from := &tallies[source.index], source.blockAt(b.From)
		t.branched[from] = max(t.branched[from], n)
	}
	if target == nil {
		return
	}
	t, to := &tallies[target.index], target.blockAt(b.To)
	t.branched[to] = max(t.branched[to], n)

	inst, _ := p.bin.InstAt(b.From)
	switch {
	case source == target && isJump(inst):
		source.taken.add(edge{source.nodeAt(b.From), target.blocks[to].node}, n)
	case b.To == target.entry():
		if source != nil && inst.Kind != elfload.Return {
			calls.add(edge{source.index, target.index}, n)
		}
	default:
		call, isAfterCall := p.bin.CallBefore(b.To)
		before := target.blockAt(call)
		if isAfterCall && target.blocks[before].End == b.To {
			t.resumed[before] = sat.Add(t.resumed[before], n)
		}
	}
}

// addFallThroughs counts the edges on which no jump was taken. A recorded range ends at each call,
// so none shows the fall-through after a call that ends its block. The call and its return do.
func (f *function) addFallThroughs(t *tally) {
	fallen := make([]uint64, len(f.blocks))
	for blocks, n := range lbr.Disjoint(maps.All(t.crossed)) {
		for i := blocks.Start; i <= blocks.End; i++ {
			fallen[i] = n
		}
	}
	for i, b := range f.blocks[:len(f.blocks)-1] {
		if b.fallsThrough {
			fallen[i] = max(fallen[i], t.called[i], t.resumed[i])
		}
		f.taken.add(edge{b.node, f.blocks[i+1].node}, fallen[i])
	}
}

// countNodes finds how often each node ran. A branch stack begins and ends anywhere, so the signs
// of that differ a little. The highest is taken.
func (f *function) countNodes(t *tally) {
	ran := make([]uint64, len(f.blocks))
	for r, n := range lbr.Disjoint(maps.All(t.ranges)) {
		last := f.blockAt(r.End)
		for i := f.blockAt(r.Start); i <= last; i++ {
			ran[i] = max(ran[i], n)
		}
	}
	for i, b := range f.blocks {
		n := &f.nodes[b.node]
		n.count = sat.Add(n.count, max(ran[i], t.branched[i]))
	}
	in := make([]uint64, len(f.nodes))
	for e, n := range f.taken {
		f.nodes[e.from].left = sat.Add(f.nodes[e.from].left, n)
		in[e.to] = sat.Add(in[e.to], n)
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		n.count = max(n.count, in[i], n.left)
	}
}
