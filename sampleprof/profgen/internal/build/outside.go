package build

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// An OutsideCall is of a function in another part of the same kernel. Its head
// samples are that part's to count.
type OutsideCall struct {
	From   uint64
	Callee string
	Count  uint64
}

// An importer is a binary that may be a kernel module.
type importer interface {
	Module() (elfload.Module, bool)
	ImportedCallee(vaddr uint64) (string, bool)
}

var _ importer = (*elfload.File)(nil)

// outsideCalls returns the calls that a module's relocations name, and those that were given.
func (b *Builder) outsideCalls(counts *lbr.Context) []OutsideCall {
	calls := slices.Clone(b.config.OutsideCalls)
	file, ok := b.table.File().(importer)
	if !ok {
		return calls
	}
	if _, isModule := file.Module(); !isModule {
		return calls
	}
	// Counts have no branches that leave the binary, but a call is made whenever it runs.
	for r, n := range lbr.Disjoint(counts.Ranges()) {
		for inst := range b.table.InstsOf(r) {
			if n == 0 || inst.Kind != elfload.Call && inst.Kind != elfload.Jump {
				continue
			}
			if callee, ok := file.ImportedCallee(inst.Addr); ok {
				calls = append(calls, OutsideCall{inst.Addr, callee, n})
			}
		}
	}
	return calls
}

func (b *Builder) addOutsideCallsByLines(profile *sampleprof.Profile, counts *lbr.Context) {
	path := inlinePath{builder: b, profile: profile}
	for _, call := range b.outsideCalls(counts) {
		if frames := b.table.Frames(call.From); len(frames) > 0 {
			site := b.location(rawLocation(&frames[len(frames)-1]))
			path.follow(frames, 0).AddCall(site, call.Callee, call.Count)
		}
	}
}

func (b *Builder) addOutsideCallsByProbes(profile *sampleprof.Profile, index probeIndex, counts *lbr.Context) {
	for _, call := range b.outsideCalls(counts) {
		if probe, ok := index.callAt(call.From); ok {
			caller := probeInlinee(profile, probe.Node, 0)
			caller.AddCall(sampleprof.Location{Line: probe.Index}, call.Callee, call.Count)
		}
	}
}
