package lbr

import "github.com/pgokit/pgokit/internal/sat"

// A step is a branch inside the binary, with the valid range that follows it. Nearly
// every entry of every sample is one that has been seen before. One look-up then finds
// all that it adds to, where its edge and its span would take one each.
type step struct {
	count      uint64 // not yet added to its edge and its span
	edge, span streak
	effect     effect
}

// The key of a step is the branch's target, and a word with the distances from there to
// its source and to the end of its range. A step that reaches further has no key.
func stepKey(b Branch, end uint64) (distances uint64, ok bool) {
	const bias = 1 << 31
	source := b.From - b.To + bias
	length := end - b.To
	return source<<32 | length, (source|length)>>32 == 0
}

// splitStepKey is the inverse of stepKey.
func splitStepKey(target, distances uint64) (Branch, Range) {
	const bias = 1 << 31
	source := target + distances>>32 - bias
	return Branch{source, target}, Range{target, target + uint64(uint32(distances))}
}

// addStep remembers an entry that has just been counted by its edge and its span.
func (c *Counter) addStep(b Branch, end uint64, e *edge, s *span) {
	if distances, ok := stepKey(b, end); ok {
		known, _ := c.steps.at(b.To, distances)
		*known = step{edge: streak{id: e.id}, span: streak{id: s.id}, effect: e.effect}
	}
}

// countSteps counts the first branches for as long as they are known steps, and returns
// their number. The branch before them is newer.
func (c *Counter) countSteps(branches []Branch, newer Branch, weight uint64) int {
	for i, b := range branches {
		distances, ok := stepKey(b, newer.From)
		s := c.steps.find(b.To, distances)
		if s == nil || !ok {
			return i
		}
		s.count = sat.Add(s.count, weight)
		if c.opts.Contexts {
			c.extend(&s.span, rangeKind, weight)
			if s.effect != jumps {
				c.stack.undo(b, s.effect, newer)
			}
			c.extend(&s.edge, branchKind, weight)
		}
		newer = b
	}
	return len(branches)
}

// settleSteps moves the counts of the steps to their edges, spans and contexts.
func (c *Counter) settleSteps() {
	for slot := range c.steps.all() {
		s := &slot.value
		if s.count == 0 {
			continue
		}
		b, r := splitStepKey(slot.a, slot.b)
		e := c.edges.find(b.From, b.To)
		e.count = sat.Add(e.count, s.count)
		ran := c.spans.find(r.Start, r.End)
		ran.count = sat.Add(ran.count, s.count)
		s.count = 0
		c.endStreak(&s.edge, branchKind)
		c.endStreak(&s.span, rangeKind)
	}
}
