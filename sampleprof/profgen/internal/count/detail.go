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
	// sampled says of each sampled address whether it begins an instruction.
	sampled map[uint64]bool
	// sources has the first few different sources of branches.
	sources map[uint64]bool
	returns match.Check
}

func newDetail(file *elfload.File) *detail {
	return &detail{file: file, sampled: make(map[uint64]bool), sources: make(map[uint64]bool)}
}

func (d *detail) add(s *translatedSample) {
	if _, isKnown := d.sampled[s.ip]; !isKnown && s.ip != lbr.External {
		d.sampled[s.ip] = d.file.IsInstruction(s.ip)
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

func sumDetails(details []*detail) match.Detail {
	var sum match.Detail
	sampled := make(map[uint64]bool)
	sources := make(map[uint64]bool)
	for _, d := range details {
		maps.Copy(sampled, d.sampled)
		maps.Copy(sources, d.sources)
		sum.Returns.All += d.returns.All
		sum.Returns.False += d.returns.False
	}
	for _, isInstruction := range sampled {
		sum.Distinct.All++
		if !isInstruction {
			sum.Distinct.False++
		}
	}
	sum.HasManySources = len(sources) >= match.MinSources
	return sum
}
