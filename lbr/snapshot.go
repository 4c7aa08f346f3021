package lbr

import "github.com/pgokit/pgokit/internal/sat"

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
	c.stack.forgetContexts()
	c.sampled.reset()
	return counts
}

// Stats returns how well the samples so far fit the code.
func (c *Counter) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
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
	counts := c.sampled.counts.Clone()
	counts.contextual = c.opts.Contexts
	counts.addressesOnly = c.opts.AddressesOnly
	edges := make([]Branch, c.edges.used+1) // by id
	for s := range c.edges.all() {
		e := &s.value
		b := c.ends(e, Branch{s.a, s.b})
		edges[e.id] = b
		c.addDetails(counts, e, Branch{s.a, s.b})
		c.endStreak(&e.streak, branchKind)
		// Nothing is known of the callers of external code.
		hasNoContext := e.fromOut || !c.opts.Contexts
		if e.count > 0 && !e.toOut && e.verdict != impossible && hasNoContext {
			counts.AddBranch(nil, b, e.count)
		}
	}
	spans := make([]Range, c.spans.used+1)
	for s := range c.spans.all() {
		r := Range{s.a, s.b}
		spans[s.value.id] = r
		c.endStreak(&s.value.streak, rangeKind)
		if s.value.count > 0 && s.value.valid && !c.opts.Contexts {
			counts.AddRange(nil, r, s.value.count)
		}
	}

	contexts := make([]*Context, len(c.stack.nodes)+1)
	var callers []uint64
	for t := range c.byContext.all() {
		node, k := splitContextKey(t.a)
		if contexts[node] == nil {
			callers = c.stack.appendCallers(callers[:0], node)
			contexts[node] = counts.context(callers)
		}
		if k == branchKind {
			contexts[node].add(item{k, edges[t.b].From, edges[t.b].To}, t.value)
		} else {
			contexts[node].add(item{k, spans[t.b].Start, spans[t.b].End}, t.value)
		}
	}
	return counts
}
