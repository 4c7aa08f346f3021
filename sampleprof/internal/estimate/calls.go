package estimate

import (
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
)

// A call is an instruction that enters a function.
type call struct {
	addr uint64
	// nearbyWeight is that of the samples in the straight code before and after it.
	nearbyWeight uint64
}

// functionCalls are the ways in which one function calls others.
type functionCalls struct {
	direct   map[uint64][]call // calls and tail calls, by target
	indirect []call
}

func (s *Survey) callsOf(fn *elfload.Func) *functionCalls {
	if calls := s.callsIn[fn]; calls != nil {
		return calls
	}
	calls := &functionCalls{direct: make(map[uint64][]call)}
	for _, span := range fn.Spans {
		s.addCalls(calls, span)
	}
	s.callsIn[fn] = calls
	return calls
}

func (s *Survey) addCalls(calls *functionCalls, span elfload.Span) {
	// The straight code of weight runs[i] ends with branches[i].
	var branches []elfload.Inst
	runs := []uint64{0}
	for inst := range s.table.Insts(span) {
		last := len(runs) - 1
		runs[last] = sat.Add(runs[last], s.weights[inst.Addr])
		if inst.Kind != elfload.Plain {
			branches = append(branches, inst)
			runs = append(runs, 0)
		}
	}
	for i, inst := range branches {
		aroundCall := call{inst.Addr, sat.Add(runs[i], runs[i+1])}
		leavesSpan := inst.Target < span.Start || inst.Target >= span.End
		switch {
		case inst.Kind == elfload.IndirectCall:
			calls.indirect = append(calls.indirect, aroundCall)
		case inst.Kind == elfload.Call:
			calls.direct[inst.Target] = append(calls.direct[inst.Target], aroundCall)
		case inst.Kind == elfload.Jump && leavesSpan:
			calls.direct[inst.Target] = append(calls.direct[inst.Target], call{inst.Addr, runs[i]})
		}
	}
}

// share divides a weight among calls by the weight near each or, if none has
// any, evenly. It yields their addresses, with shares that add up to the weight
// and of which none is 0.
func share(calls []call, weight uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		var partsLeft uint64
		for _, c := range calls {
			partsLeft = sat.Add(partsLeft, c.nearbyWeight)
		}
		var leastPart uint64
		if partsLeft == 0 {
			leastPart = 1
			partsLeft = uint64(len(calls))
		}
		weightLeft := weight
		for _, c := range calls {
			part := min(max(c.nearbyWeight, leastPart), partsLeft)
			if part == 0 {
				continue
			}
			n := scale(weightLeft, part, partsLeft)
			weightLeft -= n
			partsLeft -= part
			if n > 0 && !yield(c.addr, n) {
				return
			}
		}
	}
}
