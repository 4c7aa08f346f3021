package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// shortenCalls applies the limits to contexts of addresses.
func (o *ContextOptions) shortenCalls(counts *lbr.Counts) {
	counts.CompressRecursion(or(o.MaxCycle, unlimited))
	counts.LimitDepth(or(o.MaxDepth, unlimited))
	counts.LimitDepth(or(o.MaxCallDepth, unlimited))
}

// A probeCounter makes a context-sensitive profile by pseudo probes.
type probeCounter struct {
	p     *program
	opts  *ContextOptions
	root  *contextTree
	index probeIndex
	tails *tailCalls

	inliners   map[*elfload.ProbeNode][]frame
	functionOf map[*elfload.ProbeNode]*function

	// The context at hand.
	calls   []uint64
	callers map[*function][]frame // which depend on the callee, through tail calls
	nodes   map[*elfload.ProbeNode]*contextTree
	zeroed  map[*elfload.ProbeNode]bool
	scratch []frame
}

// countProbes files counts, whose sum is total, under root.
func countProbes(p *program, counts *lbr.Counts, total *lbr.Context, index probeIndex, opts *ContextOptions, root *contextTree) {
	c := probeCounter{
		p: p, opts: opts, root: root, index: index,
		tails:      newTailCalls(p, total.Branches(), or(opts.MaxTailCalls, unlimited)),
		inliners:   make(map[*elfload.ProbeNode][]frame),
		functionOf: make(map[*elfload.ProbeNode]*function),
		callers:    make(map[*function][]frame),
		nodes:      make(map[*elfload.ProbeNode]*contextTree),
		zeroed:     make(map[*elfload.ProbeNode]bool),
	}
	for x := range counts.Contexts() {
		if p.ok() {
			c.add(x)
		}
	}
}

func (c *probeCounter) add(x *lbr.Context) {
	c.calls = x.Callers()
	clear(c.callers)
	clear(c.nodes)
	clear(c.zeroed)
	for r, n := range lbr.Disjoint(x.Ranges()) {
		for _, probe := range c.index.in(r) {
			if probe.Kind == elfload.ProbeBlock && n > 0 {
				c.addBlock(probe, n)
			}
		}
	}
	for b, n := range x.Branches() {
		probe := c.index.callAt(b.From)
		if probe == nil {
			continue
		}
		f := c.nodeOf(probe).value.Function
		addSamples(f, sampleprof.Location{Line: probe.Index}, n)
		if callee := c.p.calleeAt(b.To); callee != "" {
			f.AddCall(probeLocation(probe), callee, n)
		}
	}
}

func (c *probeCounter) addBlock(probe *elfload.Probe, n uint64) {
	node := c.nodeOf(probe)
	f := node.value.Function
	addSamples(f, probeLocation(probe), n)
	if !c.zeroed[probe.Node] {
		// A probe that did not run is cold. One that is missing was optimized
		// away, and the compiler infers its count.
		c.zeroed[probe.Node] = true
		for i := range probe.Node.Probes {
			f.AddSamples(probeLocation(&probe.Node.Probes[i]), 0)
		}
	}
	if probe.Index != entryProbe {
		return
	}
	f.Head = sat.Add(f.Head, n)
	if inliner := probe.Node.Parent; inliner != nil && !node.isBase() {
		caller := samplesOf(node.parent)
		caller.Checksum = inliner.Checksum
		addCall(caller, node.site, f.Name(), n)
	}
}

// nodeOf returns the context of a probe's function, with samples.
func (c *probeCounter) nodeOf(probe *elfload.Probe) *contextTree {
	node := c.nodes[probe.Node]
	if node != nil {
		return node
	}
	c.scratch = c.appendInliners(append(c.scratch[:0], c.callersOf(probe)...), probe.Node)
	node = c.root.path(c.opts.shorten(c.scratch), c.p.name(probe.Node.Func))
	f := samplesOf(node)
	f.Checksum = probe.Node.Checksum
	if probe.Node.Parent != nil {
		f.Attributes |= sampleprof.WasInlined
	}
	c.nodes[probe.Node] = node
	return node
}

// callersOf returns the frames of the calls that led to a probe's code. A call
// without a probe, as merging calls leaves them, cuts the context.
func (c *probeCounter) callersOf(probe *elfload.Probe) []frame {
	callee, known := c.functionOf[probe.Node]
	if !known {
		callee = c.p.functionAt(probe.Addr)
		c.functionOf[probe.Node] = callee
	}
	frames, known := c.callers[callee]
	if known {
		return frames
	}
	for _, call := range c.tails.complete(c.calls, callee) {
		if site := c.index.callAt(call); site == nil {
			frames = frames[:0]
		} else {
			frames = append(c.appendInliners(frames, site.Node), frame{c.p.name(site.Node.Func), sampleprof.Location{Line: site.Index}})
		}
	}
	c.callers[callee] = frames
	return frames
}

// appendInliners appends the frames that node was inlined through. An inlined
// call that has lost its probe cuts the context too.
func (c *probeCounter) appendInliners(frames []frame, node *elfload.ProbeNode) []frame {
	for _, f := range c.inlinersOf(node) {
		if frames = append(frames, f); f.loc.Line == 0 {
			frames = frames[:0]
		}
	}
	return frames
}

func (c *probeCounter) inlinersOf(node *elfload.ProbeNode) []frame {
	if node.Parent == nil {
		return nil
	}
	frames := c.inliners[node]
	if frames == nil {
		outer := c.inlinersOf(node.Parent)
		frames = slices.Concat(outer, []frame{{c.p.name(node.Parent.Func), sampleprof.Location{Line: node.CallIndex}}})
		c.inliners[node] = frames
	}
	return frames
}
