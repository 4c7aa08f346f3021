package layout

import (
	"cmp"
	"math/bits"

	"github.com/pgokit/pgokit/internal/sat"
)

// A Node is a block or a function. It is known by its index in a slice.
type Node struct {
	// Size is in bytes.
	Size uint64
	// Weight is the work that was done in it, in any unit.
	Weight uint64
}

// An Edge is a way from one node to another.
type Edge struct {
	From, To int
	// Count is how often it was taken.
	Count uint64
	// Kind matters only between blocks.
	Kind EdgeKind
}

// An EdgeKind says what is saved if the target of an edge directly follows its source.
type EdgeKind uint8

const (
	// Conditional is one of several ways out of a block. Its jump is then not taken.
	Conditional EdgeKind = iota
	// Unconditional is the only way out of a block. Its jump is then not needed at all.
	Unconditional
	// AlwaysTaken is a jump that no order saves, such as one through a table.
	AlwaysTaken
)

// plus returns the node that is n and other together.
func (n Node) plus(other Node) Node {
	return Node{Size: sat.Add(n.Size, other.Size), Weight: sat.Add(n.Weight, other.Weight)}
}

// densestFirst orders nodes by their weight per byte, from the most to the least.
func densestFirst(a, b Node) int {
	aHigh, aLow := bits.Mul64(a.Weight, max(b.Size, 1))
	bHigh, bLow := bits.Mul64(b.Weight, max(a.Size, 1))
	return cmp.Or(cmp.Compare(bHigh, aHigh), cmp.Compare(bLow, aLow))
}
