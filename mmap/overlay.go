package mmap

import (
	"cmp"
	"math/bits"
)

// An overlay holds every live piece of many spaces. Its pieces overlap, and at
// each address the latest one shows. What a piece hides is worked out by each
// look-up, so adding or removing one takes logarithmic time however many others
// it covers.
//
// Both trees hold all the pieces, grouped by center. Of the pieces that hold an
// address, those with a center above it lead their groups in byFirst, and the
// others end theirs in byLast. So however many they are, they form at most one
// run for each bit of the address, and a search can take each run as a whole.
// The one tree of an ordinary space is in both orders.
type overlay struct{ byFirst, byLast *node }

// center returns the most aligned address in the piece, after its first if it
// has more than one.
func (p *piece) center() Addr {
	last := p.last()
	low := bits.Len64(uint64(p.Start^last) >> 1)
	return last >> low << low
}

// An order compares pieces. Those that tie are the same part of the same event,
// so either can stand for the other.
type order func(p, q *piece) int

func byFirst(p, q *piece) int {
	if a, b := p.center(), q.center(); a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Or(cmp.Compare(p.Start, q.Start), cmp.Compare(p.Size, q.Size), cmp.Compare(p.serial, q.serial))
}

func byLast(p, q *piece) int {
	if a, b := p.last(), q.last(); a != b && p.center() == q.center() {
		return cmp.Compare(a, b)
	}
	return byFirst(p, q)
}

// retain adds a user to the tree of a space.
//
// Spaces share nodes, with each other after a fork and with their own past.
// Counting each node's users finds the pieces that a change brought or took
// away without visiting the shared part.
func (o *overlay) retain(n *node) {
	if n == nil {
		return
	}
	n.users++
	if n.users > 1 {
		return
	}
	n.piece.users++
	if n.piece.users == 1 {
		o.byFirst = o.byFirst.insert(n.piece, byFirst)
		o.byLast = o.byLast.insert(n.piece, byLast)
	}
	o.retain(n.left)
	o.retain(n.right)
}

// release undoes retain.
func (o *overlay) release(n *node) {
	if n == nil {
		return
	}
	n.users--
	if n.users > 0 {
		return
	}
	n.piece.users--
	if n.piece.users == 0 {
		o.byFirst = o.byFirst.remove(n.piece, byFirst)
		o.byLast = o.byLast.remove(n.piece, byLast)
	}
	o.release(n.left)
	o.release(n.right)
}

func (n *node) insert(p *piece, compare order) *node {
	switch {
	case n == nil:
		return newNode(nil, p, nil)
	case compare(p, n.piece) < 0:
		return join(n.left.insert(p, compare), n.piece, n.right)
	}
	return join(n.left, n.piece, n.right.insert(p, compare))
}

// remove returns the tree without p, which it must hold.
func (n *node) remove(p *piece, compare order) *node {
	switch compare(p, n.piece) {
	case -1:
		return join(n.left.remove(p, compare), n.piece, n.right)
	case +1:
		return join(n.left, n.piece, n.right.remove(p, compare))
	}
	return concat(n.left, n.right)
}

// top returns the piece that shows at addr, or nil.
func (o overlay) top(addr Addr) *piece {
	return o.byFirst.top(addr, true, o.byLast.top(addr, false, nil))
}

// top returns the latest of best, which may be nil, and the pieces that hold
// addr and have their center above it, or else not above it.
func (n *node) top(addr Addr, above bool, best *piece) *piece {
	if n == nil || addr < n.floor || addr > n.reach {
		return best
	}
	if best != nil && n.latest <= best.serial {
		return best // The tree has nothing later.
	}
	switch p := n.piece; {
	case above && p.center() <= addr:
		return n.right.top(addr, above, best)
	case !above && p.center() > addr:
		return n.left.top(addr, above, best)
	case p.Contains(addr) && (best == nil || p.serial > best.serial):
		best = p
	}
	// Within a run, the side with the latest piece rules out the other.
	if n.left != nil && n.left.latest == n.latest {
		return n.right.top(addr, above, n.left.top(addr, above, best))
	}
	return n.left.top(addr, above, n.right.top(addr, above, best))
}

// freeStretch returns the stretch around addr, within first to last, that no
// piece from a given serial on reaches into. No such piece may hold addr itself.
func (o overlay) freeStretch(addr, first, last Addr, from uint64) (Addr, Addr) {
	return o.byLast.freeFrom(addr, first, from), o.byFirst.freeTo(addr, last, from)
}

// freeFrom returns the first address of a free stretch, from a tree in the order byLast.
func (n *node) freeFrom(addr, first Addr, from uint64) Addr {
	if n == nil || n.latest < from || n.reach < first {
		return first
	}
	if p := n.piece; p.center() <= addr {
		first = n.right.freeFrom(addr, first, from)
		if p.serial >= from {
			first = max(first, p.last()+1)
		}
	}
	return n.left.freeFrom(addr, first, from)
}

// freeTo returns the last address of a free stretch, from a tree in the order byFirst.
func (n *node) freeTo(addr, last Addr, from uint64) Addr {
	if n == nil || n.latest < from || n.floor > last {
		return last
	}
	if p := n.piece; p.center() > addr {
		last = n.left.freeTo(addr, last, from)
		if p.serial >= from {
			last = min(last, p.Start-1)
		}
	}
	return n.right.freeTo(addr, last, from)
}
