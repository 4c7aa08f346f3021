package callstacks

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/internal/sat"
)

// A call is an instruction that enters a function.
type call struct {
	addr uint64
	// callee is nil for an indirect call.
	callee *elfload.Func
	// nearbyWeight is that of the samples in the call's block.
	nearbyWeight uint64
}

// functionCalls are the ways in which one function enters others, each by address.
type functionCalls struct {
	direct, indirect           []call
	directTails, indirectTails []call
}

func (s *Survey) callsOf(fn *elfload.Func) *functionCalls {
	if calls := s.callsIn[fn]; calls != nil {
		return calls
	}
	calls := new(functionCalls)
	for _, block := range s.table.Graph(fn).Blocks {
		s.addCalls(calls, block)
	}
	s.callsIn[fn] = calls
	return calls
}

func (s *Survey) addCalls(calls *functionCalls, block *cfg.Block) {
	var weight uint64
	for _, inst := range block.Insts {
		weight = sat.Add(weight, s.weights[inst.Addr])
	}
	addDirect := func(list *[]call, inst cfg.Inst) {
		if callee := s.table.Callee(inst.Target); callee != nil {
			*list = append(*list, call{inst.Addr, callee, weight})
		}
	}
	for _, inst := range block.Insts {
		switch inst.Kind {
		case arch.Call:
			addDirect(&calls.direct, inst)
		case arch.IndirectCall:
			calls.indirect = append(calls.indirect, call{inst.Addr, nil, weight})
		default:
		}
	}
	switch block.Exit {
	case cfg.TailCall:
		addDirect(&calls.directTails, block.Last())
	case cfg.IndirectTailCall:
		calls.indirectTails = append(calls.indirectTails, call{block.Last().Addr, nil, weight})
	default:
	}
}

// maxTailCallees bounds the search along tail calls from one function.
const maxTailCallees = 64

// withTailCallees returns fn and the functions that direct tail calls lead to from
// there. Any of them can own the frame that a call of fn began.
func (s *Survey) withTailCallees(fn *elfload.Func) *functionSet {
	if set := s.tailCallees[fn]; set != nil {
		return set
	}
	set := new(functionSet)
	set.add(fn)
	for next := 0; next < len(set.list) && next < maxTailCallees; next++ {
		for _, c := range s.callsOf(set.list[next]).directTails {
			set.add(c.callee)
		}
	}
	s.tailCallees[fn] = set
	return set
}

// A functionSet keeps the order in which its functions were added. A nil one is empty.
type functionSet struct {
	list    []*elfload.Func
	members map[*elfload.Func]bool
}

func (set *functionSet) add(fn *elfload.Func) {
	if set.has(fn) {
		return
	}
	if set.members == nil {
		set.members = make(map[*elfload.Func]bool)
	}
	set.members[fn] = true
	set.list = append(set.list, fn)
}

func (set *functionSet) has(fn *elfload.Func) bool { return set != nil && set.members[fn] }

func (set *functionSet) all() []*elfload.Func {
	if set == nil {
		return nil
	}
	return set.list
}
