package ctxtree

import (
	"github.com/pgokit/pgokit/internal/recursion"
	"github.com/pgokit/pgokit/sampleprof"
)

// A Frame is a caller in a context: a function, and where it calls the next.
type Frame struct {
	Func *Name
	Site sampleprof.Location
}

// A Finder finds contexts in a tree, within limits. One context mostly begins as
// the last one did, so it remembers that one.
type Finder struct {
	Root *Node

	// MaxCycle is the longest run of frames whose repetition is removed, and
	// MaxDepth the most callers that a context keeps. A negative number is no limit.
	MaxCycle, MaxDepth int

	last []*Node
}

// Find returns the node of fn under callers, which it creates if need be. It
// changes callers in place.
func (f *Finder) Find(callers []Frame, fn *Name) *Node {
	callers = recursion.Compress(callers, f.MaxCycle)
	if f.MaxDepth >= 0 {
		callers = callers[max(0, len(callers)-f.MaxDepth):]
	}
	node := f.Root
	var site sampleprof.Location
	for i, next := range append(callers, Frame{Func: fn}) {
		asLast := i < len(f.last) && f.last[i].Func == next.Func && f.last[i].Site == site
		if !asLast {
			f.last = append(f.last[:i], node.Child(site, next.Func))
		}
		node = f.last[i]
		site = next.Site
	}
	return node
}
