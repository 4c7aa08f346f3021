package profgen

import (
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

// An instance is a function, or an inlined copy of one, that has probes.
type instance struct {
	node    *elfload.ProbeNode
	inliner *instance

	// What a probeCounter has looked up.
	name    *name
	holder  *function // of its code
	visit   int       // the context for which the rest holds
	context *contextTree
	zeroed  bool
}

// A probeCounter makes a context-sensitive profile by pseudo probes.
type probeCounter struct {
	p     *program
	tree  cursor
	index probeIndex
	tails *tailCalls

	// The context at hand.
	visit   int
	calls   []uint64
	callee  *function // for which callers holds, as tail calls depend on it
	callers []frame
	stale   bool // callers is of an earlier context
	scratch []frame
}

// countProbes files counts, whose sum is total, under root.
func countProbes(p *program, counts *lbr.Counts, total *lbr.Context, index probeIndex, opts *ContextOptions, root *contextTree) {
	c := probeCounter{
		p: p, tree: cursor{root: root, opts: opts}, index: index,
		tails: newTailCalls(p, total.Branches(), or(opts.MaxTailCalls, unlimited)),
	}
	for x := range counts.Contexts() {
		if p.OK() {
			c.add(x)
		}
	}
}

func (c *probeCounter) add(x *lbr.Context) {
	c.visit, c.calls, c.stale = c.visit+1, x.Callers(), true
	for r, n := range lbr.Disjoint(x.Ranges()) {
		for _, probe := range c.index.in(r) {
			if probe.Kind == elfload.ProbeBlock && n > 0 {
				c.addBlock(probe, n)
			}
		}
	}
	for b, n := range x.Branches() {
		probe, ok := c.index.callAt(b.From)
		if !ok {
			continue
		}
		f := c.contextOf(probe).value.Function
		addSamples(f, sampleprof.Location{Line: probe.Index}, n)
		if callee := c.p.calleeAt(b.To); callee != "" {
			f.AddCall(probeLocation(probe.Probe), callee, n)
		}
	}
}

func (c *probeCounter) addBlock(probe indexedProbe, n uint64) {
	node := c.contextOf(probe)
	f := node.value.Function
	if !probe.zeroed {
		// A probe that did not run is cold. One that is missing was optimized
		// away, and the compiler infers its count.
		probe.zeroed = true
		for i := range probe.Node.Probes {
			f.AddSamples(probeLocation(&probe.Node.Probes[i]), 0)
		}
	}
	addSamples(f, probeLocation(probe.Probe), n)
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

// contextOf returns the context of a probe's function, with samples.
func (c *probeCounter) contextOf(probe indexedProbe) *contextTree {
	in := probe.instance
	if in.visit == c.visit {
		return in.context
	}
	if in.visit == 0 {
		in.holder = c.p.functionAt(probe.addr)
	}
	c.scratch = c.appendInliners(append(c.scratch[:0], c.callersOf(in.holder)...), in)
	in.visit, in.zeroed, in.context = c.visit, false, c.tree.find(c.scratch, c.nameOf(in))
	f := samplesOf(in.context)
	f.Checksum = in.node.Checksum
	if in.inliner != nil {
		f.Attributes |= sampleprof.WasInlined
	}
	return in.context
}

func (c *probeCounter) nameOf(in *instance) *name {
	if in.name == nil {
		in.name = c.p.name(in.node.Func)
	}
	return in.name
}

// callersOf returns the frames of the calls that led to callee. A call without
// a probe, as merging calls leaves them, cuts the context.
func (c *probeCounter) callersOf(callee *function) []frame {
	if !c.stale && callee == c.callee {
		return c.callers
	}
	c.callee, c.callers, c.stale = callee, c.callers[:0], false
	for _, call := range c.tails.complete(c.calls, callee) {
		if site, ok := c.index.callAt(call); ok {
			c.callers = append(c.appendInliners(c.callers, site.instance), frame{c.nameOf(site.instance), sampleprof.Location{Line: site.Index}})
		} else {
			c.callers = c.callers[:0]
		}
	}
	return c.callers
}

// appendInliners appends the frames that an instance was inlined through. An
// inlined call that has lost its probe cuts the context too.
func (c *probeCounter) appendInliners(frames []frame, in *instance) []frame {
	switch {
	case in.inliner == nil:
		return frames
	case in.node.CallIndex == 0:
		return frames[:0]
	}
	return append(c.appendInliners(frames, in.inliner), frame{c.nameOf(in.inliner), sampleprof.Location{Line: in.node.CallIndex}})
}
