package build

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/recursion"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A probeCounter makes a context-sensitive profile by pseudo probes.
type probeCounter struct {
	builder *Builder
	tree    ctxtree.Finder
	index   probeIndex
	tails   *tailCalls

	sites map[uint64]*callSite // by address

	visit int // the number of the context of addresses at hand, from 1

	// callers are its calls as frames. The tail calls after a call depend on the
	// function that they lead to, so those after the last hold only for callee.
	callers callerStack
	callee  *symtab.Function

	scratch []ctxtree.Frame
}

// countProbes files counts, whose sum is total, under root.
func (b *Builder) countProbes(root *ctxtree.Node, counts *lbr.Counts, total *lbr.Context, index probeIndex) {
	c := probeCounter{
		builder: b,
		tree:    b.newFinder(root),
		index:   index,
		tails:   newTailCalls(b.table, total.Branches(), b.config.MaxTailCalls),
		sites:   make(map[uint64]*callSite),
	}
	compressor := recursion.Compressor[uint64]{MaxCycle: b.config.MaxCycle}
	var calls []uint64
	for x, callers := range counts.ContextsWithCallers() {
		if !b.table.OK() {
			return
		}
		calls = append(calls[:0], callers...)
		if !b.limitsDepth() { // Otherwise the counts have been shortened already.
			calls = compressor.Compress(calls)
		}
		c.add(x, calls)
	}
}

func (c *probeCounter) add(x *lbr.Context, calls []uint64) {
	shared := c.callers.calls.Replace(calls)
	c.callers.rewind(max(0, shared-1)) // The tail calls after the last shared call depend on the next.
	c.visit++
	for r, n := range x.Ranges() {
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
		f := c.contextOf(probe).Value
		f.Add(sampleprof.Location{Line: probe.Index}, n)
		if callee := c.builder.calleeAt(b.To); callee != nil {
			f.AddCall(probeLocation(probe.Probe), callee, n)
		}
	}
}

func (c *probeCounter) addBlock(probe indexedProbe, n uint64) {
	node := c.contextOf(probe)
	f := node.Value
	if !probe.zeroed {
		// A probe that did not run is cold. One that is missing was optimized
		// away, and the compiler infers its count.
		probe.zeroed = true
		f.Lines = slices.Grow(f.Lines, max(0, len(probe.Node.Probes)-len(f.Lines)))
		for i := range probe.Node.Probes {
			f.Line(probeLocation(&probe.Node.Probes[i]))
		}
	}
	f.Add(probeLocation(probe.Probe), n)
	if probe.Index != entryProbe {
		return
	}
	f.Head = sat.Add(f.Head, n)
	if inliner := probe.Node.Parent; inliner != nil && !node.IsBase() {
		caller := ctxtree.SamplesOf(node.Parent)
		caller.Checksum = inliner.Checksum
		addCall(caller, node, n)
	}
}

// contextOf returns the context of a probe's function, with samples.
func (c *probeCounter) contextOf(probe indexedProbe) *ctxtree.Node {
	in := probe.instance
	if in.visit == c.visit {
		return in.context
	}
	c.place(probe)
	c.scratch = append(c.scratch[:0], c.callersOf(in.function).of(in.role)...)
	c.scratch = c.appendInliners(c.scratch, in)
	in.context = c.tree.Find(c.scratch, c.nameOf(in))
	in.visit = c.visit
	in.zeroed = false

	f := ctxtree.SamplesOf(in.context)
	f.Checksum = in.node.Checksum
	if in.inliner != nil {
		f.Attributes |= sampleprof.WasInlined
	}
	return in.context
}

// place looks up the code that holds a probe's instance, if that is yet to be done.
func (c *probeCounter) place(probe indexedProbe) {
	if !probe.isPlaced {
		probe.isPlaced = true
		probe.function = c.builder.table.FunctionAt(probe.addr)
		probe.role = c.builder.table.RoleAt(probe.addr)
	}
}

func (c *probeCounter) nameOf(in *instance) *ctxtree.Name {
	if in.name == nil {
		in.name = c.builder.names.Of(in.node.Func)
	}
	return in.name
}

// callersOf returns the frames of the calls that led to callee.
func (c *probeCounter) callersOf(callee *symtab.Function) *callerStack {
	callers := &c.callers
	if c.tails.mayBeMissing() && callee != c.callee {
		callers.rewind(max(0, len(callers.calls)-1))
	}
	c.callee = callee
	for i := callers.numDone(); i < len(callers.calls); i++ {
		call := callers.calls[i]
		c.enter(call)
		if c.tails.mayBeMissing() {
			next := callee
			if i+1 < len(callers.calls) {
				next = c.callSiteAt(callers.calls[i+1]).function
			}
			for _, jump := range c.tails.between(call, next) {
				c.enter(jump)
			}
		}
		callers.endCall()
	}
	return callers
}

// A callSite is what a call, or a tail call, adds to a context.
type callSite struct {
	function *symtab.Function // that holds it
	role     symname.Role     // of its code

	cuts   bool // the callers before it are lost
	frames []ctxtree.Frame
}

// enter adds a call to the callers.
func (c *probeCounter) enter(call uint64) {
	site := c.callSiteAt(call)
	c.callers.enter(site.role)
	if site.cuts {
		c.callers.cut()
	}
	c.callers.push(site.frames...)
}

// callSiteAt looks a call up. One without a probe, as the merging of calls leaves
// them, cuts the context.
func (c *probeCounter) callSiteAt(call uint64) *callSite {
	if site := c.sites[call]; site != nil {
		return site
	}
	site := &callSite{function: c.builder.table.FunctionAt(call)}
	c.sites[call] = site
	probe, ok := c.index.callAt(call)
	switch {
	case ok:
		c.place(probe)
		site.role = probe.role
		site.cuts = probe.hasLostInliners()
		site.frames = append(c.appendInliners(nil, probe.instance), c.frame(probe.instance, probe.Index))
	case c.callsOwnPiece(call):
		site.role = c.builder.table.RoleAt(call)
	default:
		site.cuts = true
	}
	return site
}

// callsOwnPiece reports whether a function calls code that was outlined from it.
// That call was made after the probes were, and has none.
func (c *probeCounter) callsOwnPiece(call uint64) bool {
	table := c.builder.table
	target := table.InstAt(call).Target
	if target == 0 || table.RoleAt(target) != symname.Outlined {
		return false
	}
	caller := table.FunctionAt(call)
	return caller != nil && caller == table.FunctionAt(target)
}

// appendInliners appends the frames that an instance was inlined through. An
// inlined call that has lost its probe cuts the context too.
func (c *probeCounter) appendInliners(frames []ctxtree.Frame, in *instance) []ctxtree.Frame {
	switch {
	case in.inliner == nil:
		return frames
	case in.node.CallIndex == 0:
		return frames[:0]
	}
	frames = c.appendInliners(frames, in.inliner)
	return append(frames, c.frame(in.inliner, in.node.CallIndex))
}

// frame returns the frame of the call with the given probe.
func (c *probeCounter) frame(caller *instance, callProbe uint32) ctxtree.Frame {
	return ctxtree.Frame{Func: c.nameOf(caller), Site: sampleprof.Location{Line: callProbe}}
}
