package callstacks

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// routes are the ways out of the functions that can own the frame under one call.
type routes struct {
	// calls are by the functions that they are known to lead to, tail calls included.
	calls map[*elfload.Func][]call
	// tails are the direct tail calls, by callee.
	tails                   map[*elfload.Func][]call
	indirect, indirectTails []call
}

func (s *Survey) routesUnder(top *symtab.Site) *routes {
	if r := s.routes[top.Addr]; r != nil {
		return r
	}
	r := &routes{tails: make(map[*elfload.Func][]call)}
	for _, owner := range s.reachedBy(top.Addr).all() {
		calls := s.callsOf(owner)
		addByCallee(r.tails, calls.directTails)
		r.indirect = append(r.indirect, calls.indirect...)
		r.indirectTails = append(r.indirectTails, calls.indirectTails...)
	}
	s.routes[top.Addr] = r
	return r
}

// skippedCalls returns the calls that may stand between the last call on a stack
// and a function that was sampled without its frame. They are sure to lead there,
// or else they are indirect and nothing is known against them.
func (s *Survey) skippedCalls(top *symtab.Site, leaf *elfload.Func) (calls []call, areSure bool) {
	r := s.routesUnder(top)
	if r.calls == nil {
		s.findCalls(r, top)
	}
	if calls := r.calls[leaf]; len(calls) > 0 {
		return calls, true
	}
	// A function with a frame has other samples to tell which indirect calls lead
	// to it. A guess would credit it to calls that never do.
	isOnlyWay := top.Kind == elfload.Call && len(r.indirect) == 1
	if isOnlyWay || s.table.NeverHasFrame(leaf) {
		return r.indirect, isOnlyWay
	}
	return nil, false
}

// findCalls fills in r.calls, which only samples without a frame need.
func (s *Survey) findCalls(r *routes, top *symtab.Site) {
	r.calls = make(map[*elfload.Func][]call)
	for _, owner := range s.reachedBy(top.Addr).all() {
		for _, list := range [][]call{s.callsOf(owner).direct, s.callsOf(owner).indirect} {
			for _, c := range list {
				for _, fn := range s.reachedBy(c.addr).all() {
					r.calls[fn] = append(r.calls[fn], c)
				}
			}
		}
	}
}

// reachedBy returns the functions that the call at addr is known to lead to, at
// once or by tail calls.
func (s *Survey) reachedBy(addr uint64) *functionSet {
	if site := s.table.Site(addr); site.Kind == elfload.Call {
		if callee := s.table.Callee(site.Target); callee != nil {
			return s.withTailCallees(callee)
		}
		return nil
	}
	if s.reached[addr] == nil {
		s.reached[addr] = new(functionSet)
		for _, callee := range s.callees[addr].all() {
			for _, fn := range s.withTailCallees(callee).all() {
				s.reached[addr].add(fn)
			}
		}
	}
	return s.reached[addr]
}

// tailCalls returns the jumps that may have entered a function which a stack has
// right under a call. It returns none if the call itself is the likelier.
func (s *Survey) tailCalls(top *symtab.Site, inner *elfload.Func) []call {
	if top.Kind == elfload.Call && s.table.Callee(top.Target) == inner {
		return nil
	}
	r := s.routesUnder(top)
	if jumps := r.tails[inner]; len(jumps) > 0 || top.Kind != elfload.Call {
		return jumps
	}
	return r.indirectTails
}
