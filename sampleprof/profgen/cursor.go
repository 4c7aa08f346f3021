package profgen

import (
	"github.com/pgokit/pgokit/internal/recursion"
	"github.com/pgokit/pgokit/sampleprof"
)

// A frame is a caller in a context: a function, and where it calls the next.
type frame struct {
	fn  *name
	loc sampleprof.Location
}

// A cursor finds contexts in a tree. One context mostly begins as the last did,
// so it remembers that one.
type cursor struct {
	root *contextTree
	opts *ContextOptions
	last []*contextTree
}

// find returns the node of fn under callers, which it creates if need be. The
// limits on recursion and depth apply, and change callers in place.
func (c *cursor) find(callers []frame, fn *name) *contextTree {
	callers = recursion.Compress(callers, or(c.opts.MaxCycle, unlimited))
	if depth := or(c.opts.MaxDepth, unlimited); depth >= 0 {
		callers = callers[max(0, len(callers)-depth):]
	}
	node := c.root
	var site sampleprof.Location
	for i, next := range append(callers, frame{fn: fn}) {
		if i >= len(c.last) || c.last[i].fn != next.fn || c.last[i].site != site {
			c.last = append(c.last[:i], node.child(site, next.fn))
		}
		node, site = c.last[i], next.loc
	}
	return node
}
