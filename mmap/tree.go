package mmap

// A piece is what is left of one mapping event.
type piece struct {
	Mapping
	// covered is, for anonymous memory that was put over a file's text, that
	// text. It may reach beyond the piece.
	covered *Mapping
	// serial orders the events of a Processes, from 1.
	serial uint64
	// users belongs to the overlay, and nothing else reads it. The other fields
	// never change.
	users int32
}

func (p *piece) cut(first, last Addr) *piece {
	return &piece{Mapping: p.Mapping.cut(first, last), covered: p.covered, serial: p.serial}
}

// A node is the root of a persistent AVL tree of pieces, ordered by address.
// Nil is the empty tree. A change copies the nodes on its path and shares all
// others.
type node struct {
	left, right *node
	piece       *piece
	floor       Addr   // the lowest address in the tree
	reach       Addr   // the highest address in the tree
	latest      uint64 // the highest serial in the tree
	height      int32
	users       int32 // as in piece
}

func height(n *node) int32 {
	if n == nil {
		return 0
	}
	return n.height
}

func newNode(left *node, p *piece, right *node) *node {
	n := &node{left: left, right: right, piece: p, floor: p.Start, reach: p.last(), latest: p.serial, height: 1}
	for _, child := range [...]*node{left, right} {
		if child != nil {
			n.floor = min(n.floor, child.floor)
			n.reach = max(n.reach, child.reach)
			n.latest = max(n.latest, child.latest)
			n.height = max(n.height, child.height+1)
		}
	}
	return n
}

// join returns a balanced tree of left's pieces, then p, then right's.
func join(left *node, p *piece, right *node) *node {
	switch lean := height(left) - height(right); {
	case lean > 1:
		return balance(left.left, left.piece, join(left.right, p, right))
	case lean < -1:
		return balance(join(left, p, right.left), right.piece, right.right)
	}
	return newNode(left, p, right)
}

// balance is join for trees whose heights differ by at most two.
func balance(left *node, p *piece, right *node) *node {
	switch lean := height(left) - height(right); {
	case lean > 1:
		if inner := left.right; height(inner) > height(left.left) {
			return newNode(newNode(left.left, left.piece, inner.left), inner.piece, newNode(inner.right, p, right))
		}
		return newNode(left.left, left.piece, newNode(left.right, p, right))
	case lean < -1:
		if inner := right.left; height(inner) > height(right.right) {
			return newNode(newNode(left, p, inner.left), inner.piece, newNode(inner.right, right.piece, right.right))
		}
		return newNode(newNode(left, p, right.left), right.piece, right.right)
	}
	return newNode(left, p, right)
}

// concat is join with nothing in the middle.
func concat(left, right *node) *node {
	if right == nil {
		return left
	}
	p, rest := right.popFirst()
	return join(left, p, rest)
}

func (n *node) popFirst() (*piece, *node) {
	if n.left == nil {
		return n.piece, n.right
	}
	p, rest := n.left.popFirst()
	return p, join(rest, n.piece, n.right)
}

// The methods below are for trees whose pieces do not overlap.

// replace returns the tree with p, or nothing if p is nil, from first to last.
func (n *node) replace(first, last Addr, p *piece) *node {
	switch {
	case n != nil && last < n.piece.Start:
		return join(n.left.replace(first, last, p), n.piece, n.right)
	case n != nil && first > n.piece.last():
		return join(n.left, n.piece, n.right.replace(first, last, p))
	case p == nil:
		return concat(n.below(first), n.above(last))
	}
	return join(n.below(first), p, n.above(last))
}

// below returns what the tree holds at lower addresses than addr.
func (n *node) below(addr Addr) *node {
	switch {
	case n == nil || n.reach < addr:
		return n
	case n.piece.Start >= addr:
		return n.left.below(addr)
	case n.piece.last() >= addr:
		return join(n.left, n.piece.cut(n.piece.Start, addr-1), nil)
	}
	return join(n.left, n.piece, n.right.below(addr))
}

// above returns what the tree holds at higher addresses than addr.
func (n *node) above(addr Addr) *node {
	switch {
	case n == nil || n.floor > addr:
		return n
	case n.piece.last() <= addr:
		return n.right.above(addr)
	case n.piece.Start <= addr:
		return join(nil, n.piece.cut(addr+1, n.piece.last()), n.right)
	}
	return join(n.left.above(addr), n.piece, n.right)
}

// find returns the piece that holds addr, or nil.
func (n *node) find(addr Addr) *piece {
	for n != nil {
		switch p := n.piece; {
		case addr < p.Start:
			n = n.left
		case uint64(addr-p.Start) >= p.Size:
			n = n.right
		default:
			return p
		}
	}
	return nil
}

// visit yields, in order, the pieces with an address from first to last. It
// reports whether yield wanted them all.
func (n *node) visit(first, last Addr, yield func(*piece) bool) bool {
	switch {
	case n == nil || n.reach < first:
		return true
	case last < n.piece.Start:
		return n.left.visit(first, last, yield)
	case first > n.piece.last():
		return n.right.visit(first, last, yield)
	}
	return n.left.visit(first, last, yield) && yield(n.piece) && n.right.visit(first, last, yield)
}
