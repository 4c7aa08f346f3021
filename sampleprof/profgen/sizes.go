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
			if own.ok() {
				measureSpan(own, root, span)
			}
		}
		for _, node := range probed {
			markProbed(own, root, node)
		}
	})
	return func() *sizeTree {
		group.Wait()
		p.fail(own.err)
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
	for inst := range p.sym.Insts(span.Start, span.End) {
		frames := p.frames(inst.Addr)
		if len(frames) == 0 {
			continue
		}
		node := root.child(sampleprof.Location{}, p.name(frames[len(frames)-1].Func))
		for i := len(frames) - 2; i >= 0; i-- {
			node = node.child(siteOf(&frames[i]), p.name(frames[i].Func))
		}
		node.value = codeSize{node.value.bytes + uint64(inst.Size), true}
	}
}

// markProbed notes the inlinees that left nothing but probes: their size is
// known to be 0.
func markProbed(p *program, root *sizeTree, probed *elfload.ProbeNode) {
	if len(probed.Probes) > 0 {
		node := root.child(sampleprof.Location{}, p.name(probed.Func))
		for inner := probed; inner.Parent != nil; inner = inner.Parent {
			node = node.child(sampleprof.Location{Line: inner.CallIndex}, p.name(inner.Parent.Func))
		}
		node.value.known = true
	}
	for _, child := range probed.Children {
		markProbed(p, root, child)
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
