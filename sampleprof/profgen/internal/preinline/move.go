package preinline

import (
	"cmp"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// addToBase adds a context, with all that it calls, to its function's base.
func (in *Inliner) addToBase(node *ctxtree.Node) {
	parent := node.Parent
	in.addSubtree(in.root, sampleprof.Location{}, node)
	// In direct recursion the node's own recursive call has just been added to
	// the node, and goes with it. LLVM's profiles lack those samples too.
	parent.Remove(node.Site, node.Func)
}

// addSubtree adds from and all below it to the child of parent at site.
func (in *Inliner) addSubtree(parent *ctxtree.Node, site sampleprof.Location, from *ctxtree.Node) {
	to := parent.Find(site, from.Func)
	if to == nil {
		to = parent.Child(site, from.Func)
		in.addSamples(to, from)
		to.TakeChildren(from)
		return
	}
	in.addSamples(to, from)
	for i := 0; i < len(from.Children); i++ {
		child := from.Children[i]
		in.addSubtree(to, child.Site, child)
		i, _ = from.Search(child.Site, child.Func) // Recursion may have added siblings.
	}
	from.Children = nil
}

// addSamples adds the samples of one node to those of another.
func (in *Inliner) addSamples(to, from *ctxtree.Node) {
	samples := from.Value
	switch {
	case samples == nil:
	case to.Value == nil:
		to.Value = from.Value
		samples.Node = to
	default:
		in.err = cmp.Or(in.err, to.Value.Merge(samples, to.Func))
		to.Value.Attributes |= samples.Attributes & sampleprof.ShouldBeInlined
		samples.Node = nil
	}
}
