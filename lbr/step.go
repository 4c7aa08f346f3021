package lbr

import (
	"github.com/pgokit/pgokit/internal/grow"
	"github.com/pgokit/pgokit/internal/sat"
)

// A step is a branch inside the binary, with the valid range that follows it. Nearly
// every entry of every sample is one that has been seen before. One look-up then finds
// all that it adds to, where its edge and its span would take one each.
type step struct {
	// n is the latest counts, for as long as they have the same contexts.
	n        uint64
	contexts stepContexts
	id       uint32 // from 1
	effect   effect
}

// stepContexts are the contexts of a step's branch and of its range. A call or a return
// makes them differ.
type stepContexts struct{ ofBranch, ofRange nodeID }

// key packs the two into a word, and splitStepContexts unpacks them.
func (c stepContexts) key() uint64 { return uint64(c.ofBranch)<<32 | uint64(c.ofRange) }

func splitStepContexts(key uint64) stepContexts { return stepContexts{nodeID(key >> 32), nodeID(key)} }

// stepFacts are what a step is not asked for at every entry.
type stepFacts struct {
	count      uint64 // not yet added to its edge and its span
	edge, span uint32 // their ids
}

// sourceBias makes the distance to a step's source positive, on whichever side that lies.
const sourceBias = 1 << 31

// The key of a step is the branch's target, and a word with the distances from there to
// its source and to the end of its range. A step that reaches further has no key.
func stepKey(b Branch, end uint64) (distances uint64, ok bool) {
	source := b.From - b.To + sourceBias
	length := end - b.To
	return source<<32 | length, (source|length)>>32 == 0
}

// splitStepKey is the inverse of stepKey.
func splitStepKey(target, distances uint64) (Branch, Range) {
	source := target + distances>>32 - sourceBias
	return Branch{source, target}, Range{target, target + uint64(uint32(distances))}
}

// addStep remembers an entry that has just been counted by its edge and its span,
// if it is a step.
func (c *Counter) addStep(b Branch, end uint64, e *edge, s *span) {
	if distances, ok := stepKey(b, end); ok && !e.unusual {
		c.stepFacts = grow.Append(c.stepFacts, stepFacts{edge: e.id, span: s.id})
		*c.steps.add(b.To, distances) = step{id: uint32(len(c.stepFacts)), effect: e.effect}
	}
}

// countSteps counts the first branches for as long as they are known steps, and returns
// their number. The branch before them is newer.
func (c *Counter) countSteps(branches []Branch, newer Branch, weight uint64) int {
	if c.opts.Contexts {
		return c.unwindSteps(branches, newer, weight)
	}
	end := newer.From
	for i, b := range branches {
		distances, ok := stepKey(b, end)
		s := c.steps.find(b.To, distances)
		if s == nil || !ok {
			return i
		}
		s.n = sat.Add(s.n, weight)
		end = b.From
	}
	return len(branches)
}

// unwindSteps is countSteps for [Options.Contexts].
func (c *Counter) unwindSteps(branches []Branch, newer Branch, weight uint64) int {
	context := c.stack.context()
	for i, b := range branches {
		distances, ok := stepKey(b, newer.From)
		s := c.steps.find(b.To, distances)
		if s == nil || !ok {
			return i
		}
		contexts := stepContexts{ofBranch: context, ofRange: context}
		if s.effect != jumps {
			c.stack.undo(b, s.effect, newer)
			context = c.stack.context()
			contexts.ofBranch = context
		}
		if s.contexts != contexts {
			c.endStep(s)
			s.contexts = contexts
		}
		s.n = sat.Add(s.n, weight)
		newer = b
	}
	return len(branches)
}

// endStep moves the latest counts of a step to its contexts.
func (c *Counter) endStep(s *step) {
	if s.n == 0 {
		return
	}
	facts := &c.stepFacts[s.id-1]
	facts.count = sat.Add(facts.count, s.n)
	if c.opts.Contexts {
		n, _ := c.stepsByContext.at(s.contexts.key(), uint64(s.id))
		*n = sat.Add(*n, s.n)
	}
	s.n = 0
}

// settleSteps moves the counts of the steps to their contexts, edges and spans.
func (c *Counter) settleSteps() {
	for slot := range c.steps.all() {
		c.endStep(&slot.value)
		facts := &c.stepFacts[slot.value.id-1]
		b, r := splitStepKey(slot.a, slot.b)
		e := c.edges.find(b.From, b.To)
		e.count = sat.Add(e.count, facts.count)
		s := c.spans.find(r.Start, r.End)
		s.count = sat.Add(s.count, facts.count)
		facts.count = 0
	}
}
