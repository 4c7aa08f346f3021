package profgen

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// entryProbe is the index of the probe in a function's first block.
const entryProbe = 1

// probeRoots returns the top-level probe records of f.
func (p *program) probeRoots(f *function) []*elfload.ProbeNode {
	var roots []*elfload.ProbeNode
	for _, part := range f.parts {
		more, err := p.file.Probes(part)
		p.Fail(err)
		for _, root := range more {
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// probeName returns the name that f's probes go by. DWARF keeps the old name of
// a function that the compiler renamed.
func (p *program) probeName(f *function) string {
	roots := p.probeRoots(f)
	names := func(name string) bool {
		return slices.ContainsFunc(roots, func(n *elfload.ProbeNode) bool { return n.Func == name })
	}
	if !p.bySymbols || names(f.name) {
		return f.name
	}
	for span := range f.spans() {
		for sym := range p.file.SymbolsIn(span.Start, span.Start+1) {
			if name := withoutCloneSuffix(sym.Name); names(name) {
				return name
			}
		}
	}
	return f.name
}

// A probeIndex is the probes of some functions, by address.
type probeIndex []indexedProbe

type indexedProbe struct {
	addr uint64
	*elfload.Probe
	*instance
}

func (p *program) probeIndex(functions []*function) probeIndex {
	var index probeIndex
	seen := make(map[*elfload.ProbeNode]bool)
	var add func(*elfload.ProbeNode, *instance)
	add = func(n *elfload.ProbeNode, inliner *instance) {
		in := &instance{node: n, inliner: inliner}
		for i := range n.Probes {
			index = append(index, indexedProbe{n.Probes[i].Addr, &n.Probes[i], in})
		}
		for _, child := range n.Children {
			add(child, in)
		}
	}
	// Code that was inlined without a trace of its call has a record of its own.
	// It would seem to have been called by its inliner's caller, and is left out
	// unless the function also ran under its own name.
	ran := make(map[string]bool)
	for _, f := range functions {
		ran[p.probeName(f)] = true
	}
	for _, f := range functions {
		for _, root := range p.probeRoots(f) {
			if ran[root.Func] && !seen[root] && p.OK() {
				seen[root] = true
				add(root, nil)
			}
		}
	}
	slices.SortStableFunc(index, func(a, b indexedProbe) int { return cmp.Compare(a.addr, b.addr) })
	return index
}

// in returns the probes in r.
func (x probeIndex) in(r lbr.Range) probeIndex {
	return within(x, r, func(p indexedProbe) uint64 { return p.addr })
}

// within returns the items in r, of a slice that is sorted by address.
func within[T any](items []T, r lbr.Range, addr func(T) uint64) []T {
	first, _ := slices.BinarySearchFunc(items, r.Start, func(item T, start uint64) int { return cmp.Compare(addr(item), start) })
	end := first
	for end < len(items) && addr(items[end]) <= r.End {
		end++
	}
	return items[first:end]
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

// addProbes fills a flat profile. Copies of a probe add up.
func addProbes(p *program, profile *sampleprof.Profile, index probeIndex, ranges iter.Seq2[lbr.Range, uint64], branches iter.Seq2[lbr.Branch, uint64]) {
	for r, n := range ranges {
		for _, probe := range index.in(r) {
			f := probeInlinee(profile, probe.Node, n)
			f.AddSamples(probeLocation(probe.Probe), n)
			if probe.Index == entryProbe {
				f.Head = sat.Add(f.Head, n)
			}
		}
	}
	for b, n := range branches {
		probe, ok := index.callAt(b.From)
		if callee := p.calleeAt(b.To); ok && callee != "" {
			probeInlinee(profile, probe.Node, 0).AddCall(sampleprof.Location{Line: probe.Index}, callee, n)
		}
	}
}

// probeInlinee returns the samples of an inlined instance, and adds n to its
// total and its inliners'. An instance whose call has lost its probe stands at
// the top level.
func probeInlinee(profile *sampleprof.Profile, node *elfload.ProbeNode, n uint64) *sampleprof.Function {
	var f *sampleprof.Function
	if node.Parent == nil || node.CallIndex == 0 {
		f = profile.AddFunction(node.Func)
	} else {
		f = probeInlinee(profile, node.Parent, n).AddInlinee(sampleprof.Location{Line: node.CallIndex}, node.Func)
	}
	f.Total, f.Checksum = sat.Add(f.Total, n), node.Checksum
	return f
}
