package callstacks

import (
	"slices"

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

func (c call) isUnsampled() bool { return c.nearbyWeight == 0 }

// functionCalls are the ways in which one function enters others, each by address.
type functionCalls struct {
	direct, indirect []call
	// outward are the direct calls of code that is no known function, such as a stub.
	outward []call

	directTails   map[*elfload.Func][]call // by callee
	tailCallees   []*elfload.Func
	indirectTails []call
}

func (s *Survey) callsOf(fn *elfload.Func) *functionCalls {
	if calls := s.callsIn[fn]; calls != nil {
		return calls
	}
	calls := &functionCalls{directTails: make(map[*elfload.Func][]call)}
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
	for _, inst := range block.Insts {
		c := call{addr: inst.Addr, nearbyWeight: weight}
		if inst.Kind == arch.Call {
			c.callee = s.table.Callee(inst.Target)
		}
		switch {
		case c.callee != nil:
			calls.direct = append(calls.direct, c)
		case inst.Kind == arch.Call:
			calls.outward = append(calls.outward, c)
		case inst.Kind == arch.IndirectCall:
			calls.indirect = append(calls.indirect, c)
		}
	}
	jump := call{addr: block.Last().Addr, nearbyWeight: weight}
	if block.Exit == cfg.TailCall {
		jump.callee = s.table.Callee(block.Last().Target)
	}
	switch {
	case jump.callee != nil:
		calls.directTails[jump.callee] = append(calls.directTails[jump.callee], jump)
		calls.tailCallees = append(calls.tailCallees, jump.callee)
	case block.Exit == cfg.IndirectTailCall:
		calls.indirectTails = append(calls.indirectTails, jump)
	}
}

// IsBlockSampled reports whether a sample was taken in the basic block that holds vaddr.
func (s *Survey) IsBlockSampled(vaddr uint64) bool {
	fn := s.table.Site(vaddr).Func
	if fn == nil {
		return false
	}
	block := s.table.Graph(fn).BlockAt(vaddr)
	isSampled := func(inst cfg.Inst) bool { return s.weights[inst.Addr] > 0 }
	return block != nil && slices.ContainsFunc(block.Insts, isSampled)
}

// maxTailCallees bounds the search along tail calls from one function.
const maxTailCallees = 64

// withTailCallees returns fn and the functions that direct tail calls lead to from there.
func (s *Survey) withTailCallees(fn *elfload.Func) *functionSet {
	if set := s.tailCallees[fn]; set != nil {
		return set
	}
	set := new(functionSet)
	set.add(fn)
	for next := 0; next < len(set.list) && next < maxTailCallees; next++ {
		for _, callee := range s.callsOf(set.list[next]).tailCallees {
			set.add(callee)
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
