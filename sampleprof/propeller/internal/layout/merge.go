package layout

import (
	"cmp"
	"slices"
)

// A merge is a way to make one chain of two. One of them stays whole. The other is cut into a
// head and a tail, and the three pieces are put in some order.
type merge struct {
	cut, whole *chain
	// at is the number of blocks in the head. If it is 0, the chains are simply joined.
	at    int
	order [numPieces]piece
	gain  score

	link    *link
	version int // of the link
	length  int // of both chains, which tells whether one has grown since
}

// A piece is one of the three parts of a merge.
type piece uint8

const (
	head piece = iota
	tail
	whole
	numPieces
)

// ordersOfCut are the orders of the pieces that do not just join two chains.
var ordersOfCut = [...][numPieces]piece{
	{head, whole, tail},
	{tail, whole, head},
	{whole, tail, head},
	{tail, head, whole},
}

// A cutPolicy says whether a merge may cut a chain.
type cutPolicy bool

const (
	withCuts    cutPolicy = true
	withoutCuts cutPolicy = false
)

func (m *merge) pieces() [numPieces][]int {
	return [...][]int{head: m.cut.blocks[:m.at], tail: m.cut.blocks[m.at:], whole: m.whole.blocks}
}

// blocks returns the merged chain.
func (m *merge) blocks() []int {
	pieces := m.pieces()
	return slices.Concat(pieces[m.order[0]], pieces[m.order[1]], pieces[m.order[2]])
}

// displacesEntry reports whether the merge would put other blocks before the entry.
func (m *merge) displacesEntry() bool {
	if m.whole.blocks[0] == entry {
		return m.order[0] != whole
	}
	return m.cut.blocks[0] == entry && m.order[0] != head
}

// bestMerge returns the merge of a link's chains that gains the most. Its gain is 0 if none gains.
func (p *placer) bestMerge(l *link, cuts cutPolicy) (best merge) {
	try := func(m merge) {
		if m.displacesEntry() {
			return
		}
		m.link = l
		m.version = l.version
		m.length = len(m.cut.blocks) + len(m.whole.blocks)
		m.gain = p.gain(&m)
		if m.gain > best.gain {
			best = m
		}
	}
	a, b := p.chainsOf(l.edges[0])
	for _, pair := range [...][2]*chain{{a, b}, {b, a}} {
		m := merge{cut: pair[0], whole: pair[1], order: [...]piece{head, tail, whole}}
		try(m)
		if cuts == withoutCuts || max(m.cut.numInner, len(l.edges)) > maxCutEdges {
			continue
		}
		for _, m.at = range p.cutsOf(m.cut, l) {
			for _, m.order = range ordersOfCut {
				try(m)
			}
		}
	}
	return best
}

// cutsOf returns where to try cutting a chain: at the places where one of the link's commonest edges
// could then fall through, which is after its source or before its target.
func (p *placer) cutsOf(c *chain, l *link) []int {
	if len(c.blocks) == 1 {
		return nil
	}
	slices.SortStableFunc(l.edges, func(a, b *Edge) int { return cmp.Compare(b.Count, a.Count) })
	cuts := make([]int, 0, maxCuts)
	for _, e := range l.edges {
		at := p.places[e.To].index
		if p.places[e.From].chain == c {
			at = p.places[e.From].index + 1
		}
		if at > 0 && at < len(c.blocks) && len(cuts) < maxCuts && !slices.Contains(cuts, at) {
			cuts = append(cuts, at)
		}
	}
	return cuts
}

// gain returns by how much a merge raises the score.
func (p *placer) gain(m *merge) (gain score) {
	headSize := p.places[m.cut.blocks[m.at]].offset
	sizes := [...]int64{head: headSize, tail: int64(m.cut.Size) - headSize, whole: int64(m.whole.Size)}
	var moves [numPieces]int64 // how far the offsets of each piece's blocks change
	var offset int64
	for _, next := range m.order {
		moves[next] = offset
		offset += sizes[next]
	}
	moves[tail] -= headSize

	scoreAfter := func(e *Edge, from, to *place) score {
		return e.score(from.offset+from.size+moves[m.pieceOf(from)], to.offset+moves[m.pieceOf(to)])
	}
	for _, e := range m.link.edges {
		gain += scoreAfter(e, &p.places[e.From], &p.places[e.To])
	}
	if m.at == 0 {
		return gain
	}
	for _, e := range m.cut.inner {
		from, to := &p.places[e.From], &p.places[e.To]
		if m.pieceOf(from) != m.pieceOf(to) {
			gain += scoreAfter(e, from, to) - e.score(from.offset+from.size, to.offset)
		}
	}
	return gain
}

func (m *merge) pieceOf(block *place) piece {
	switch {
	case block.chain == m.whole:
		return whole
	case block.index < m.at:
		return head
	}
	return tail
}
