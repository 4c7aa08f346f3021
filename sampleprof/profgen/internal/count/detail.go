package count

import (
	"maps"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A detail gathers one worker's part of a [match.Detail].
type detail struct {
	file *elfload.File
	// isModule allows for the instructions that a patch has put at sampled addresses.
	isModule bool
	// sampled says of each sampled address whether it begins an instruction.
	sampled map[uint64]bool
	// sources has the first few different sources of branches.
	sources          map[uint64]bool
	samples, returns match.Check
}

func newDetail(file *elfload.File) *detail {
	_, isModule := file.Module()
	return &detail{file: file, isModule: isModule, sampled: make(map[uint64]bool), sources: make(map[uint64]bool)}
}

func (d *detail) add(s *translatedSample) {
	if s.ip != lbr.External {
		d.addSampled(s.ip)
	}
	for i := 0; i < len(s.branches) && len(d.sources) < match.MinSources; i++ {
		if from := s.branches[i].From; from != lbr.External {
			d.sources[from] = true
		}
	}
	for _, frame := range s.stack[1:] {
		if frame == lbr.External {
			continue
		}
		d.returns.All++
		if _, ok := d.file.CallBefore(frame); !ok {
			d.returns.False++
		}
	}
}

func (d *detail) addSampled(vaddr uint64) {
	fits, isKnown := d.sampled[vaddr]
	if !isKnown {
		fits = d.mayBeSampled(vaddr)
		d.sampled[vaddr] = fits
	}
	d.samples.All++
	if !fits {
		d.samples.False++
	}
}

func (d *detail) mayBeSampled(vaddr uint64) bool {
	if d.isModule && !d.file.IsInstruction(vaddr) {
		_, patched, _ := d.file.FitBranch(lbr.External, vaddr)
		return patched != vaddr
	}
	return d.file.IsInstruction(vaddr)
}

func sumDetails(details []*detail) match.Detail {
	var sum match.Detail
	sampled := make(map[uint64]bool)
	sources := make(map[uint64]bool)
	for _, d := range details {
		maps.Copy(sampled, d.sampled)
		maps.Copy(sources, d.sources)
		sum.Samples.All += d.samples.All
		sum.Samples.False += d.samples.False
		sum.Returns.All += d.returns.All
		sum.Returns.False += d.returns.False
	}
	for vaddr, isInstruction := range sampled {
		sum.AddressSum += vaddr
		sum.Distinct.All++
		if !isInstruction {
			sum.Distinct.False++
		}
	}
	sum.HasManySources = len(sources) >= match.MinSources
	return sum
}
