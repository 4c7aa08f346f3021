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

	contexts := c.unwoundContexts(edges, spans)
	if len(flat) > 0 {
		contexts = append(contexts, &Context{items: itemCounts{sorted: sortEntries(flat)}})
	}
	if len(contexts) > 0 {
		counts.contexts = newContextSet(append(contexts, counts.contexts.list...))
	}
	return counts
}

// unwoundContexts returns the contexts of the table byContext, given the edges and
// the spans by id.
func (c *Counter) unwoundContexts(edges []Branch, spans []Range) []*Context {
	// All entries lie in one slice, in the order of their nodes. starts first counts
	// each node's, then marks where they end, and so ends up where they start.
	starts := make([]uint32, c.stack.contexts.len()+1)
	numContexts := 0
	for s := range c.byContext.all() {
		node, _ := splitContextKey(s.a)
		if starts[node] == 0 {
			numContexts++
		}
		starts[node]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	entries := make([]entry, c.byContext.used)
	for s := range c.byContext.all() {
		node, k := splitContextKey(s.a)
		var it item
		if k == branchKind {
			it = item{k, edges[s.b].From, edges[s.b].To}
		} else {
			it = item{k, spans[s.b].Start, spans[s.b].End}
		}
		starts[node]--
		entries[starts[node]] = entry{it, s.value}
	}

	contexts := make([]*Context, 0, numContexts+1)
	keys := keyMaker{trie: &c.stack.contexts}
	for node := c.stack.contexts.len() - 1; node >= 0; node-- {
		if own := entries[starts[node]:starts[node+1]]; len(own) > 0 {
			x := &Context{callers: keys.of(nodeID(node)), items: itemCounts{sorted: sortEntries(own)}}
			contexts = append(contexts, x)
		}
	}
	return contexts
}
