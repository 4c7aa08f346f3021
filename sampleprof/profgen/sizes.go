package profgen

import (
	"maps"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
)

// A sizeTree tells how many bytes of code a function has, alone and where it
// was inlined. Its paths run from a function out to its inliners, so that a
// walk finds the longest known end of a context.
type sizeTree = tree[codeSize]

type codeSize struct {
	bytes uint64
	known bool
}

// startMeasuring measures functions on another goroutine, if the pre-inliner
// will want their sizes. The result waits for them, and must be called.
func startMeasuring(p *program, functions []*function, opts *PreInlineOptions) (wait func() *sizeTree) {
	if opts.Off || opts.SizeByLines {
		return func() *sizeTree { return nil }
	}
	var spans []elfload.Span
	var probed []*elfload.ProbeNode
	for _, f := range functions {
		spans = slices.AppendSeq(slices.AppendSeq(spans, f.spans()), maps.Values(f.twins))
		if p.byProbes {
			probed = append(probed, slices.DeleteFunc(p.probeRoots(f), func(n *elfload.ProbeNode) bool { return n.Func != f.name })...)
		}
	}
	own, root := p.fork(), new(sizeTree)
	var group sync.WaitGroup
	group.Go(func() {
		for _, span := range spans {
			if own.OK() {
				measureSpan(own, root, span)
			}
		}
		for _, node := range probed {
			markProbed(own, root, node, nil)
		}
	})
	return func() *sizeTree {
		group.Wait()
		p.Fail(own.Err())
		return root
	}
}

func measureSpan(p *program, root *sizeTree, span elfload.Span) {
	siteOf := func(f *elfload.Frame) sampleprof.Location {
		if p.byProbes {
			return sampleprof.Location{Line: discriminator(f.Discriminator).probeIndex()}
		}
		return rawLocation(f)
	}
	var path []frame // of the last instruction, which the next mostly shares
	var node *sizeTree
	for inst := range p.sym.Insts(span.Start, span.End) {
		frames := p.frames(inst.Addr)
		changed := len(frames) != len(path)
		for i := range frames {
			if i >= len(path) || path[i].fn.text != frames[i].Func {
				path, changed = append(path[:i], frame{fn: p.name(frames[i].Func)}), true
			}
			if site := siteOf(&frames[i]); i < len(frames)-1 && path[i].loc != site {
				path[i].loc, changed = site, true
			}
		}
		if path = path[:len(frames)]; len(path) == 0 {
			continue
		}
		if changed {
			node = sizeNode(root, path)
		}
		node.value = codeSize{node.value.bytes + uint64(inst.Size), true}
	}
}

// sizeNode returns the node of the last frame's function, as inlined through
// the others.
func sizeNode(root *sizeTree, path []frame) *sizeTree {
	last := len(path) - 1
	node := root.child(sampleprof.Location{}, path[last].fn)
	for _, inliner := range slices.Backward(path[:last]) {
		node = node.child(inliner.loc, inliner.fn)
	}
	return node
}

// markProbed notes the inlinees that left nothing but probes: their size is
// known to be 0.
func markProbed(p *program, root *sizeTree, probed *elfload.ProbeNode, path []frame) {
	path = append(path, frame{fn: p.name(probed.Func)})
	if len(probed.Probes) > 0 {
		sizeNode(root, path).value.known = true
	}
	for _, child := range probed.Children {
		path[len(path)-1].loc = sampleprof.Location{Line: child.CallIndex}
		markProbed(p, root, child, path)
	}
}

// sizeIn returns a function's size in the longest end of its context that the
// binary has, or else in the first context that it has.
func sizeIn(sizes *sizeTree, context *contextTree) uint64 {
	var size codeSize
	var site sampleprof.Location
	for ; context.fn != nil; site, context = context.site, context.parent {
		outer := sizes.find(site, context.fn)
		if outer == nil {
			break
		}
		if sizes = outer; sizes.value.known {
			size = sizes.value
		}
	}
	for !size.known && len(sizes.children) > 0 {
		sizes = sizes.children[0]
		size = sizes.value
	}
	return size.bytes
}
