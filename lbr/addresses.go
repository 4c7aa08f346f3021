package lbr

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// addAddress counts a sample for [Options.AddressesOnly].
func (c *Counter) addAddress(stack []uint64, weight uint64) Outcome {
	if len(stack) == 0 || stack[0] <= External {
		return Outside
	}
	sampled := Range{stack[0], stack[0]}
	s := c.span(sampled)
	if !s.valid {
		return Outside
	}
	s.count = sat.Add(s.count, weight)
	if c.opts.Contexts {
		if c.untrusted(stack) {
			stack = stack[:1] // the next frame may not be the caller
		}
		c.sampled.add(sampled, stack[1:], weight)
	}
	return Counted
}

// sampledStacks counts sampled addresses under their call stacks.
type sampledStacks struct {
	code      Outline
	maxFrames int // [Options.MaxStackFrames]

	counts Counts
	frames int // in counts

	calls   table[uint64] // by return address; External where there is none
	callers []uint64      // the memory behind the results of callersOf
}

func (s *sampledStacks) add(sampled Range, returnAddrs []uint64, weight uint64) {
	s.counts.addressesOnly = true
	callers := s.callersOf(returnAddrs)
	if s.counts.folding != nil {
		callers = s.counts.folding.fold(callers, weight)
	}
	x := s.counts.context(callers)
	if isNew := x.items.addOften(item{rangeKind, sampled.Start, sampled.End}, weight); isNew {
		s.frames += x.framesPerItem()
	}

	canFold := s.counts.folding == nil || s.counts.folding.depth > 0
	if s.maxFrames > 0 && s.frames > s.maxFrames && canFold {
		s.counts.FoldStacks(s.maxFrames)
		s.frames = s.counts.frames()
	}
}

// callersOf returns the calls before some return addresses, outermost first. They
// end at the first address that follows no call of the binary.
func (s *sampledStacks) callersOf(returnAddrs []uint64) []uint64 {
	s.callers = s.callers[:0]
	for _, addr := range returnAddrs {
		call := s.callBefore(addr)
		if call == External {
			break
		}
		s.callers = append(s.callers, call)
	}
	slices.Reverse(s.callers)
	return s.callers
}

func (s *sampledStacks) callBefore(returnAddr uint64) uint64 {
	if returnAddr <= External {
		return External
	}
	call, added := s.calls.at(returnAddr, 0)
	if added {
		*call = External
		if before, ok := s.code.CallBefore(returnAddr); ok && s.code.IsInstruction(returnAddr) {
			*call = before
		}
	}
	return *call
}

// reset forgets the samples.
func (s *sampledStacks) reset() {
	s.counts = Counts{}
	s.frames = 0
}
