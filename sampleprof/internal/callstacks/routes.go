package callstacks

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// maxGuesses is the most indirect calls among which a guess is shared.
const maxGuesses = 64

// A gap is what a stack lacks between a call and the next frame. The zero value is none.
type gap struct {
	// calls are those that fit, if any.
	calls []call
	// isUnknown says that none of them need be the one.
	isUnknown bool
}

// A gapKey is a call on a stack, and the function of the next frame.
type gapKey struct {
	top   uint64
	inner *elfload.Func
}

// missingCalls returns what a stack lacks between a call and an address inside it,
// which must have a function.
func (s *Survey) missingCalls(top, inner *symtab.Site) gap {
	target := s.directCallee(top)
	switch {
	case target == inner.Func:
		return gap{}
	case !s.exact && inner.Frameless():
		return s.skippedCalls(top, inner.Func)
	case target == nil:
		return gap{}
	}
	if jumps := s.tailCalls(top, inner.Func); len(jumps) > 0 {
		return gap{calls: jumps}
	}
	return s.skippedCalls(top, inner.Func) // The frame is gone in a way that is not known.
}

// directCallee returns the function that a call names. It is nil for an indirect call,
// and for one of a stub, which may lead anywhere too.
func (s *Survey) directCallee(call *symtab.Site) *elfload.Func {
	if call.Kind != elfload.Call {
		return nil
	}
	return s.table.Callee(call.Target)
}

// skippedCalls returns the calls that may stand between the last call on a stack and
// a function that was sampled without its frame.
func (s *Survey) skippedCalls(top *symtab.Site, leaf *elfload.Func) gap {
	key := gapKey{top.Addr, leaf}
	if _, isKnown := s.gaps[key]; !isKnown {
		s.gaps[key] = s.findSkippedCalls(top, leaf)
	}
	return s.gaps[key]
}

func (s *Survey) findSkippedCalls(top *symtab.Site, leaf *elfload.Func) gap {
	var known, possible []call
	callsOut := false
	for _, owner := range s.reachedBy(top).all() {
		r := s.routesFrom(owner)
		known = append(known, r.known[leaf]...)
		if len(possible) <= maxGuesses {
			possible = append(possible, r.open[:min(len(r.open), maxGuesses+1)]...)
		}
		callsOut = callsOut || len(s.callsOf(owner).outward) > 0
	}
	if len(known) > 0 {
		return gap{calls: known}
	}
	// A function with a frame has other samples to tell which indirect calls lead to
	// it. A guess would credit it to calls that never do.
	isOnlyWay := len(possible) == 1 && s.directCallee(top) != nil
	if len(possible) > maxGuesses || !isOnlyWay && !s.table.NeverHasFrame(leaf) {
		return gap{isUnknown: true}
	}
	if callsOut {
		// Another binary may have called it back, so it proves no call to have run.
		return gap{calls: slices.DeleteFunc(possible, call.isUnsampled), isUnknown: true}
	}
	return gap{calls: possible, isUnknown: !isOnlyWay}
}

// routes are the ways from a function to others that need not show on a stack.
type routes struct {
	// known are its calls, by the functions that they lead to, tail calls included.
	known map[*elfload.Func][]call
	// open are its indirect calls, and the indirect tail calls of its direct callees.
	open []call
}

func (s *Survey) routesFrom(owner *elfload.Func) *routes {
	if r := s.routes[owner]; r != nil {
		return r
	}
	calls := s.callsOf(owner)
	r := &routes{known: make(map[*elfload.Func][]call), open: slices.Clone(calls.indirect)}
	var callees functionSet
	for _, c := range slices.Concat(calls.direct, calls.indirect, calls.outward) {
		for _, fn := range s.reachedBy(s.table.Site(c.addr)).all() {
			r.known[fn] = append(r.known[fn], c)
			if c.callee != nil {
				callees.add(fn)
			}
		}
	}
	for _, fn := range callees.all() {
		r.open = append(r.open, s.callsOf(fn).indirectTails...)
	}
	s.routes[owner] = r
	return r
}

// reachedBy returns the functions that a call is known to lead to, at once or by
// tail calls. Any of them can own the frame that the call began.
func (s *Survey) reachedBy(call *symtab.Site) *functionSet {
	if callee := s.directCallee(call); callee != nil {
		return s.withTailCallees(callee)
	}
	if s.reached[call.Addr] == nil {
		reached := new(functionSet)
		for _, callee := range s.callees[call.Addr].all() {
			for _, fn := range s.withTailCallees(callee).all() {
				reached.add(fn)
			}
		}
		s.reached[call.Addr] = reached
	}
	return s.reached[call.Addr]
}

// tailCalls returns the jumps by which a call can have led to a function other than
// the one that it entered.
func (s *Survey) tailCalls(top *symtab.Site, inner *elfload.Func) []call {
	target := s.directCallee(top)
	if target == inner {
		return nil
	}
	key := gapKey{top.Addr, inner}
	if jumps, isKnown := s.jumps[key]; isKnown {
		return jumps
	}
	var direct, indirect []call
	for _, fn := range s.reachedBy(top).all() {
		direct = append(direct, s.callsOf(fn).directTails[inner]...)
		if target != nil && len(indirect) < maxGuesses {
			tails := s.callsOf(fn).indirectTails
			indirect = append(indirect, tails[:min(len(tails), maxGuesses)]...)
		}
	}
	s.jumps[key] = direct
	if len(direct) == 0 {
		s.jumps[key] = indirect
	}
	return s.jumps[key]
}
