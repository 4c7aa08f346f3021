package ctxtree

import (
	"github.com/pgokit/pgokit/internal/prefix"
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

	compressor recursion.Compressor[Frame]
	last       prefix.Memory[Frame] // the last context,
	lastNodes  []*Node              // and the node of each of its frames
}

// Find returns the node of fn under callers, which it creates if need be. It
// changes callers in place.
func (f *Finder) Find(callers []Frame, fn *Name) *Node {
	f.compressor.MaxCycle = f.MaxCycle
	callers = f.compressor.Compress(callers)
	if f.MaxDepth >= 0 {
		callers = callers[max(0, len(callers)-f.MaxDepth):]
	}
	context := append(callers, Frame{Func: fn}) //nolint:gocritic // The callers' memory is ours to change.
	// The node of a frame does not depend on where that frame calls the next.
	shared := f.last.Replace(context)
	if shared < min(len(f.lastNodes), len(context)) && f.lastNodes[shared].Func == context[shared].Func {
		shared++
	}
	f.lastNodes = f.lastNodes[:shared]
	for i := shared; i < len(context); i++ {
		if i == 0 {
			f.lastNodes = append(f.lastNodes, f.Root.Child(sampleprof.Location{}, context[i].Func))
		} else {
			f.lastNodes = append(f.lastNodes, f.lastNodes[i-1].Child(context[i-1].Site, context[i].Func))
		}
	}
	return f.lastNodes[len(context)-1]
}
