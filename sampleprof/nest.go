package sampleprof

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// NestOptions says what [Profile.Nest] does. Nil and the zero value give what
// llvm-profgen and llvm-profdata do by default.
type NestOptions struct {
	_ [0]func()

	// DuplicateIntoBase also adds each new inlinee to the top-level function
	// of its name, and marks it [DuplicatedIntoBase]. That gives ThinLTO a
	// profile for functions that are inlined only at link time. It is LLVM's
	// -generate-merged-base-profiles.
	DuplicateIntoBase bool
}

// Nest turns the contexts of a [ContextSensitive] profile into inlinees, and
// clears that flag. It leaves other profiles alone.
//
// Each context becomes an inlinee of its caller's, where it replaces the calls
// to it. One whose caller has no samples is added to the top-level function of
// its name. Functions obtained earlier must no longer be used. The only error is
// [ErrChecksumMismatch].
func (p *Profile) Nest(opts *NestOptions) error {
	opts = cmp.Or(opts, new(NestOptions))
	if p.Flags&ContextSensitive == 0 {
		return nil
	}
	n := nester{
		merger:    merger{weight: 1},
		profile:   p,
		guid:      memoize(p.guid),
		duplicate: opts.DuplicateIntoBase,
	}
	n.nest(nil, p.takeContexts())
	return n.err()
}

// takeContexts empties the profile, leaves it no longer context-sensitive, and
// returns what it held.
func (p *Profile) takeContexts() *nodes {
	roots := p.roots
	p.roots = nodes{}
	p.len = 0
	p.Flags &^= ContextSensitive
	return &roots
}

// A nester holds the settings of one call of [Profile.Nest].
type nester struct {
	merger
	profile   *Profile
	guid      func(name string) uint64
	duplicate bool
}

// nest moves the callees, with theirs, into caller, or to the top level if
// caller is nil.
func (n *nester) nest(caller *Function, callees *nodes) {
	for _, callee := range n.inHashOrder(callees) {
		f := callee.fn
		n.nest(f, &callee.callees)
		if f == nil {
			continue
		}
		f.node = nil
		if caller == nil || n.duplicate {
			n.addToBase(f, caller == nil)
		}
		if caller != nil {
			n.inline(caller, callee.loc, f)
		}
	}
}

// inHashOrder sorts callees as LLVM visits them. The order shows in the result,
// since a top-level function gets the attributes of the first context to reach it.
func (n *nester) inHashOrder(callees *nodes) []*node {
	hash := func(c *node) uint64 { // LLVM's hash of a call site
		location := uint64(c.loc.Discriminator)<<32 | uint64(c.loc.Line)
		return n.guid(c.name) + 33*location
	}
	list := slices.AppendSeq(make([]*node, 0, callees.Len()), callees.All())
	slices.SortFunc(list, func(a, b *node) int { return cmp.Compare(hash(a), hash(b)) })
	return list
}

// addToBase adds f to the top-level function of its name, which may be f itself
// if nothing else is to hold it.
func (n *nester) addToBase(f *Function, mayKeep bool) {
	base := n.profile.callee(nil, site{name: f.name})
	if base.fn == nil {
		if mayKeep {
			n.profile.attach(base, f)
			return
		}
		n.profile.function(base).Attributes = f.Attributes
	}
	n.function(base.fn, f)
}

// inline makes f an inlinee of caller, in place of the calls to it.
func (n *nester) inline(caller *Function, loc Location, f *Function) {
	s := site{loc, f.name}
	in, found := caller.inlinees.Slot(s)
	if found {
		n.function(in.fn, f)
	} else {
		*in = inlinee{loc, f}
	}
	if n.duplicate {
		in.fn.Attributes |= DuplicatedIntoBase
	}
	callSamples := caller.removeCall(s)
	caller.Total = sat.Sub(sat.Add(caller.Total, f.Total), callSamples)
}

// removeCall removes a call and takes its count from that of its line, which goes
// too if nothing remains of it. It returns how much the line lost.
func (f *Function) removeCall(s site) uint64 {
	l := f.lines.Find(s.loc)
	if l == nil {
		return 0
	}
	lost := min(l.count, f.CallCount(s.loc, s.name))
	f.calls.Delete(s)
	l.count -= lost
	if l.count == 0 {
		f.lines.Delete(s.loc)
		for _, t := range f.calls.appendAt(nil, s.loc) {
			f.calls.Delete(t.site)
		}
	}
	return lost
}
