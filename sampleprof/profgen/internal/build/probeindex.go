package build

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// entryProbe is the index of the probe in a function's first block.
const entryProbe = 1

// A probeIndex is the probes of some functions, by address.
type probeIndex []indexedProbe

type indexedProbe struct {
	addr uint64 // a copy of the probe's, which keeps the search in one slice
	*elfload.Probe
	*instance
}

// An instance is a function, or an inlined copy of one, that has probes.
type instance struct {
	node    *elfload.ProbeNode
	inliner *instance

	// The rest is what a probeCounter has looked up.
	name     *ctxtree.Name
	isPlaced bool             // the next two fields are set
	function *symtab.Function // that holds its code
	role     symname.Role     // of that code
	visit    int              // the number of the context for which the last two fields hold
	context  *ctxtree.Node
	zeroed   bool
}

// hasLostInliners reports whether one of the calls that the instance was inlined
// through has lost its probe.
func (in *instance) hasLostInliners() bool {
	return in.inliner != nil && (in.node.CallIndex == 0 || in.inliner.hasLostInliners())
}

func (b *Builder) indexProbes(functions []*symtab.Function) probeIndex {
	// Code that was inlined without a trace of its call has a record of its own.
	// It would seem to have been called by its inliner's caller, and is left out
	// unless the function also ran under its own name.
	ran := make(map[string]bool)
	for _, f := range functions {
		ran[f.Name] = true
	}
	var roots []*elfload.ProbeNode
	size := 0
	seen := make(map[*elfload.ProbeNode]bool)
	for _, f := range functions {
		for _, root := range b.table.ProbeRoots(f) {
			if ran[root.Func] && !seen[root] && b.table.OK() {
				seen[root] = true
				roots = append(roots, root)
				size += numProbes(root)
			}
		}
	}
	index := make(probeIndex, 0, size)
	for _, root := range roots {
		index.add(root, nil)
	}
	slices.SortStableFunc(index, func(a, b indexedProbe) int { return cmp.Compare(a.addr, b.addr) })
	return index
}

func numProbes(node *elfload.ProbeNode) int {
	n := len(node.Probes)
	for _, child := range node.Children {
		n += numProbes(child)
	}
	return n
}

func (x *probeIndex) add(node *elfload.ProbeNode, inliner *instance) {
	in := &instance{node: node, inliner: inliner}
	for i := range node.Probes {
		*x = append(*x, indexedProbe{node.Probes[i].Addr, &node.Probes[i], in})
	}
	for _, child := range node.Children {
		x.add(child, in)
	}
}

// in returns the probes in r.
func (x probeIndex) in(r lbr.Range) probeIndex {
	return within(x, r, func(p indexedProbe) uint64 { return p.addr })
}

// callAt returns the probe of the call at vaddr.
func (x probeIndex) callAt(vaddr uint64) (indexedProbe, bool) {
	for _, probe := range x.in(lbr.Range{Start: vaddr, End: vaddr}) {
		if probe.Kind != elfload.ProbeBlock {
			return probe, true
		}
	}
	return indexedProbe{}, false
}

func probeLocation(probe *elfload.Probe) sampleprof.Location {
	return sampleprof.Location{Line: probe.Index, Discriminator: probe.Discriminator}
}
