package lbr

import (
	"iter"

	"github.com/pgokit/pgokit/internal/sat"
)

// Snapshot returns the counts so far, which share nothing with c.
func (c *Counter) Snapshot() *Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot()
}

// Drain returns the counts so far and resets them and the [Stats] in one step,
// so that each sample is in exactly one result.
func (c *Counter) Drain() *Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.snapshot()
	for e := range c.edges.all() {
		e.value.count = 0
	}
	for s := range c.spans.all() {
		s.value.count = 0
	}
	clear(c.details)
	c.repeats = Stats{}
	c.byContext.reset()
	c.stepsByContext.reset()
	c.stack.forgetContexts()
	c.sampled.reset()
	return counts
}

// Stats returns how well the samples so far fit the code.
func (c *Counter) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settleSteps()
	stats := c.repeats
	for s := range c.edges.all() {
		e := &s.value
		stats.addSource(s.a, e, e.count)
		switch e.verdict {
		case impossible:
			stats.Impossible = sat.Add(stats.Impossible, e.count)
		case doubtful:
			stats.Doubtful = sat.Add(stats.Doubtful, e.count)
		case possible:
		}
	}
	for s := range c.spans.all() {
		if s.value.valid {
			stats.Ranges = sat.Add(stats.Ranges, s.value.count)
		} else {
			stats.BadRanges = sat.Add(stats.BadRanges, s.value.count)
		}
	}
	return stats
}

// addSource adds n entries of an edge, whose source was recorded as from.
func (s *Stats) addSource(from uint64, e *edge, n uint64) {
	if from > External {
		s.Sources = sat.Add(s.Sources, n)
	}
	if e.isJump {
		s.Jumps = sat.Add(s.Jumps, n)
	}
	if e.falseSource {
		s.FalseSources = sat.Add(s.FalseSources, n)
	}
}

func (c *Counter) snapshot() *Counts {
	c.settleSteps()
	counts := c.sampled.counts.Clone()
	counts.contextual = c.opts.Contexts
	counts.addressesOnly = c.opts.AddressesOnly

	var flat, details []entry // which have no callers, and no context
	if !c.opts.Contexts {
		flat = make([]entry, 0, c.edges.used+c.spans.used)
	}
	edges := make([]Branch, c.edges.used+1) // by id
	for s := range c.edges.all() {
		e := &s.value
		b := c.ends(e, Branch{s.a, s.b})
		edges[e.id] = b
		details = c.appendDetails(details, e, Branch{s.a, s.b})
		c.endStreak(&e.streak, branchKind)
		// Nothing is known of the callers of external code.
		hasNoContext := e.fromOut || !c.opts.Contexts
		if e.count > 0 && !e.toOut && e.verdict != impossible && hasNoContext {
			flat = append(flat, entry{item{branchKind, b.From, b.To}, e.count})
		}
	}
	spans := make([]Range, c.spans.used+1)
	for s := range c.spans.all() {
		spans[s.value.id] = Range{s.a, s.b}
		c.endStreak(&s.value.streak, rangeKind)
		if s.value.count > 0 && s.value.valid && !c.opts.Contexts {
			flat = append(flat, entry{item{rangeKind, s.a, s.b}, s.value.count})
		}
	}
	counts.details.items.sorted = sortEntries(details)

	contexts := c.stack.contexts.contextsOf(c.unwoundEntries(edges, spans))
	if len(flat) > 0 {
		contexts = append(contexts, &Context{items: itemCounts{sorted: sortEntries(flat)}})
	}
	if len(contexts) > 0 {
		counts.contexts = newContextSet(append(contexts, counts.contexts.list...))
	}
	return counts
}

// unwoundEntries yields what has been counted by context, given the edges and the spans
// by id. An item may come more than once for a context.
func (c *Counter) unwoundEntries(edges []Branch, spans []Range) iter.Seq2[nodeID, entry] {
	entryOf := func(k kind, id uint32, n uint64) entry {
		if k == branchKind {
			return entry{item{k, edges[id].From, edges[id].To}, n}
		}
		return entry{item{k, spans[id].Start, spans[id].End}, n}
	}
	return func(yield func(nodeID, entry) bool) {
		for s := range c.byContext.all() {
			context, k := splitContextKey(s.a)
			if !yield(context, entryOf(k, uint32(s.b), s.value)) {
				return
			}
		}
		for s := range c.stepsByContext.all() {
			contexts := splitStepContexts(s.a)
			facts := &c.stepFacts[s.b-1]
			if !yield(contexts.ofBranch, entryOf(branchKind, facts.edge, s.value)) ||
				!yield(contexts.ofRange, entryOf(rangeKind, facts.span, s.value)) {
				return
			}
		}
	}
}
