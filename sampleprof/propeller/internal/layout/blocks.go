package layout

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
)

// entry is the block at which a function is called.
const entry = 0

// These bound the work of one merge, which is large where blocks have hundreds of edges, as in an
// interpreter. Each spends the work on the highest counts.
const (
	// maxEagerLinks is how many neighbours a merged chain may have for all its next merges to be
	// found at once. Beyond that, its old ones are found again only as they come up in the queue.
	maxEagerLinks = 256
	// maxCutLinks is for how many of the neighbours cuts are tried.
	maxCutLinks = 32
	// maxCuts is at how many places a chain is cut for one neighbour.
	maxCuts = 8
	// maxCutEdges is how many edges a chain or a link may have for a cut to be tried, which passes over them.
	maxCutEdges = 512
)

// Blocks returns an order of a function's blocks that has a high extended-TSP score. Block 0 is
// the entry, and stays first. The order is valid but poor if ctx ends.
//
// Each block begins as a chain of its own. Then the two chains whose merge gains the most are
// merged, until no merge gains anything. What is left is sorted by density.
func Blocks(ctx context.Context, blocks []Node, edges []Edge) []int {
	p := newPlacer(blocks, scorable(edges))
	for m := range p.merges {
		if ctx.Err() != nil {
			break
		}
		p.apply(m)
	}
	var chains []*chain
	for block, at := range p.places {
		if at.chain.blocks[0] == block {
			chains = append(chains, at.chain)
		}
	}
	if len(chains) == 0 {
		return nil
	}
	slices.SortStableFunc(chains[1:], func(a, b *chain) int { return densestFirst(a.Node, b.Node) })
	order := make([]int, 0, len(blocks))
	for _, c := range chains {
		order = append(order, c.blocks...)
	}
	return order
}

// A placer is the state of [Blocks].
type placer struct {
	places []place // by block
	queue  mergeQueue
}

// A place says where a block is.
type place struct {
	chain        *chain
	index        int   // in chain.blocks
	offset, size int64 // in bytes
}

// A chain is blocks that will lie side by side.
type chain struct {
	Node   // its blocks together
	blocks []int
	links  map[*chain]*link // to its neighbours
	// numInner is the number of edges between its own blocks. They are listed while it may be cut.
	numInner int
	inner    []*Edge
}

// A link is the edges between two chains, in both directions.
type link struct {
	id    int // settles ties
	edges []*Edge
	count uint64 // of all the edges
	// version changes when the link's merge in the queue is replaced or withdrawn.
	version int
}

func newPlacer(blocks []Node, edges []Edge) *placer {
	p := &placer{places: make([]place, len(blocks))}
	for i, b := range blocks {
		// A block of no size would let two others fall through to one place.
		b.Size = min(max(b.Size, 1), math.MaxInt32)
		c := &chain{Node: b, blocks: []int{i}, links: make(map[*chain]*link)}
		p.places[i] = place{chain: c, size: int64(b.Size)}
	}
	var links []*link
	for i := range edges {
		e := &edges[i]
		from, to := p.chainsOf(e)
		l := from.links[to]
		if l == nil {
			l = &link{id: len(links)}
			links = append(links, l)
			from.links[to] = l
			to.links[from] = l
		}
		l.edges = append(l.edges, e)
		l.count += e.Count
	}
	for _, l := range links {
		p.propose(l, withoutCuts)
	}
	return p
}

// merges yields the merge that gains the most, for as long as there is one. The loop must apply each.
func (p *placer) merges(yield func(merge) bool) {
	for len(p.queue) > 0 {
		best := heap.Pop(&p.queue).(merge)
		switch {
		case best.version != best.link.version: // It has been replaced.
		case best.length != len(best.cut.blocks)+len(best.whole.blocks):
			p.propose(best.link, withCuts)
		case !yield(best):
			return
		}
	}
}

func (p *placer) chainsOf(e *Edge) (from, to *chain) {
	return p.places[e.From].chain, p.places[e.To].chain
}

// apply makes one chain of a merge's two, and proposes the next merges of that.
func (p *placer) apply(m merge) {
	blocks := m.blocks()
	// The chain with more neighbours takes over those of the other.
	kept, gone := m.cut, m.whole
	if len(kept.links) < len(gone.links) {
		kept, gone = gone, kept
	}
	kept.Node = kept.plus(gone.Node)
	kept.blocks = blocks
	var offset int64
	for i, block := range blocks {
		at := &p.places[block]
		at.chain = kept
		at.index = i
		at.offset = offset
		offset += at.size
	}
	kept.numInner += gone.numInner + len(m.link.edges)
	if kept.numInner <= maxCutEdges {
		kept.inner = slices.Concat(kept.inner, gone.inner, m.link.edges)
	} else {
		kept.inner = nil
	}
	m.link.version++
	kept.takeLinks(gone)

	neighbours := kept.links
	if len(neighbours) > maxEagerLinks {
		neighbours = gone.links
	}
	var changed []*link
	for neighbour := range neighbours {
		changed = append(changed, kept.links[neighbour])
	}
	slices.SortFunc(changed, func(a, b *link) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.id, b.id))
	})
	for i, l := range changed {
		p.propose(l, i < maxCutLinks)
	}
}

// takeLinks gives c the neighbours of a chain that has been merged into it.
func (c *chain) takeLinks(gone *chain) {
	delete(c.links, gone)
	delete(gone.links, c)
	for neighbour, l := range gone.links {
		delete(neighbour.links, gone)
		existing := c.links[neighbour]
		if existing == nil {
			c.links[neighbour] = l
			neighbour.links[c] = l
			continue
		}
		existing.edges = append(existing.edges, l.edges...)
		existing.count += l.count
		l.version++
	}
}

// propose replaces a link's merge in the queue.
func (p *placer) propose(l *link, cuts cutPolicy) {
	l.version++
	if best := p.bestMerge(l, cuts); best.gain > 0 {
		heap.Push(&p.queue, best)
	}
}

// A mergeQueue is a [heap.Interface] that yields the merge with the highest gain first.
type mergeQueue []merge

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(m any)   { *q = append(*q, m.(merge)) }

func (q mergeQueue) Less(i, j int) bool {
	if q[i].gain != q[j].gain {
		return q[i].gain > q[j].gain
	}
	return q[i].link.id < q[j].link.id
}

func (q *mergeQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
