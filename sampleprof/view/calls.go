package view

import "github.com/pgokit/pgokit/sampleprof"

// callCounts are the calls between functions, from all of their call sites.
type callCounts struct {
	made, inlined tally // by the profiled binary
	totalMade     float64
}

func (c *callCounts) add(caller, callee string, n uint64, inlined bool) {
	call := item{function: caller, callee: callee}
	switch {
	case n == 0:
	case inlined:
		c.inlined[call] += float64(n)
	default:
		c.made[call] += float64(n)
		c.totalMade += float64(n)
	}
}

func countCalls(p *sampleprof.Profile, all []instance) callCounts {
	c := callCounts{made: make(tally), inlined: make(tally)}
	for _, in := range all {
		for loc := range in.Lines() {
			for callee, n := range in.Calls(loc) {
				// With contexts, a call is counted even if it was inlined.
				context := in.calleeContext(p, loc, callee)
				c.add(in.Name(), callee, n, context != nil && wasInlined(context))
			}
		}
		for _, callee := range in.Inlinees() {
			// A pre-inliner also nests functions that the binary called.
			inlined := p.Flags&sampleprof.PreInlined == 0 || wasInlined(callee)
			c.add(in.Name(), callee.Name(), callee.EntryEstimate(), inlined)
		}
		hasCallers := !in.inlined && in.caller != nil
		if hasCallers && !isCountedInCaller(p, in) {
			entries := in.Head
			if entries == 0 {
				entries = in.EntryEstimate()
			}
			c.add(in.caller.name, in.Name(), entries, wasInlined(in.Function))
		}
	}
	return c
}

func wasInlined(f *sampleprof.Function) bool { return f.Attributes&sampleprof.WasInlined != 0 }

// isCountedInCaller reports whether the caller's context has the calls that led to a context.
func isCountedInCaller(p *sampleprof.Profile, in instance) bool {
	context := in.Context()
	caller := p.Context(context[:len(context)-1])
	return caller != nil && caller.CallCount(in.caller.loc, in.Name()) > 0
}
