package build

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// addProbes fills a flat profile from disjoint ranges. Copies of a probe add up.
func (b *Builder) addProbes(profile *sampleprof.Profile, index probeIndex, ranges rangeCounts, branches branchCounts) {
	for r, n := range ranges {
		for _, probe := range index.in(r) {
			f := probeInlinee(profile, probe.Node, n)
			f.AddSamples(probeLocation(probe.Probe), n)
			if probe.Index == entryProbe {
				addHead(f, n)
			}
		}
	}
	for branch, n := range branches {
		probe, hasProbe := index.callAt(branch.From)
		callee := b.table.CalleeAt(branch.To)
		if hasProbe && callee != "" {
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
		inliner := probeInlinee(profile, node.Parent, n)
		f = inliner.AddInlinee(sampleprof.Location{Line: node.CallIndex}, node.Func)
	}
	f.Total = sat.Add(f.Total, n)
	f.Checksum = node.Checksum
	return f
}
