package mmap

import "cmp"

// An overlay is one tree of every live piece of many spaces. Its pieces
// overlap, and at each address the latest one shows. What a piece hides is
// worked out by each look-up, so adding or removing one takes logarithmic time
// however many others it covers.
//
// Spaces share nodes, with each other after a fork and with their own past.
// Counting each node's users finds the pieces that a change brought or took
// away without visiting the shared part.
type overlay struct{ root *node }

// retain adds a user to the tree of a space.
func (o *overlay) retain(n *node) {
	if n == nil {
		return
	}
	if n.users++; n.users > 1 {
		return
	}
	if n.piece.users++; n.piece.users == 1 {
		o.root = o.root.insert(n.piece)
	}
	o.retain(n.left)
	o.retain(n.right)
}

// release undoes retain.
func (o *overlay) release(n *node) {
	if n == nil {
		return
	}
	if n.users--; n.users > 0 {
		return
	}
	if n.piece.users--; n.piece.users == 0 {
		o.root = o.root.remove(n.piece)
	}
	o.release(n.left)
	o.release(n.right)
}

// compare orders an overlay. Pieces that tie are the same part of the same
// event, so either can stand for the other.
func (p *piece) compare(q *piece) int {
	if p.Start != q.Start {
		return cmp.Compare(p.Start, q.Start)
	}
	return cmp.Or(cmp.Compare(p.Size, q.Size), cmp.Compare(p.serial, q.serial))
}

func (n *node) insert(p *piece) *node {
	switch {
	case n == nil:
		return newNode(nil, p, nil)
	case p.compare(n.piece) < 0:
		return join(n.left.insert(p), n.piece, n.right)
	}
	return join(n.left, n.piece, n.right.insert(p))
}

// remove returns the tree without p, which it must hold.
func (n *node) remove(p *piece) *node {
	switch p.compare(n.piece) {
	case -1:
		return join(n.left.remove(p), n.piece, n.right)
	case +1:
		return join(n.left, n.piece, n.right.remove(p))
	}
	return concat(n.left, n.right)
}

// hides reports whether p shows where it overlaps q, which may be nil. Among
// pieces of one event any fixed order will do, but the tree's shape must not
// decide: that depends on the order in which the spaces were retained.
func (p *piece) hides(q *piece) bool {
	return q == nil || p.serial > q.serial || p.serial == q.serial && p.compare(q) > 0
}

// top returns the piece that shows at addr, among the tree's and best, which
// may be nil.
func (n *node) top(addr Addr, best *piece) *piece {
	if n == nil || n.reach < addr || best != nil && n.latest < best.serial {
		return best
	}
	if addr < n.piece.Start {
		return n.left.top(addr, best)
	}
	if addr <= n.piece.last() && n.piece.hides(best) {
		best = n.piece
	}
	// Trying the later side first usually rules out the other.
	if latest(n.left) > latest(n.right) {
		return n.right.top(addr, n.left.top(addr, best))
	}
	best = n.right.top(addr, best)
	if best != nil && latest(n.left) == best.serial && n.piece.compare(best) <= 0 {
		return best // the left side can only tie, and then loses
	}
	return n.left.top(addr, best)
}

func latest(n *node) uint64 {
	if n == nil {
		return 0
	}
	return n.latest
}

// A clearing is a stretch around addr that no piece from a given serial on
// reaches into. No such piece may hold addr itself.
type clearing struct {
	addr, first, last Addr
	from              uint64
}

// shrink narrows the stretch to exclude the pieces of n.
func (c *clearing) shrink(n *node) {
	if n == nil || n.latest < c.from || n.reach < c.first {
		return
	}
	p := n.piece
	if p.Start <= c.addr {
		if p.serial >= c.from {
			c.first = max(c.first, p.last()+1)
		}
		c.shrink(n.right)
		c.shrink(n.left)
		return
	}
	if p.serial >= c.from {
		c.last = min(c.last, p.Start-1)
	}
	c.shrink(n.left)
	if p.Start <= c.last {
		c.shrink(n.right)
	}
}
