package sampleprof

import "github.com/pgokit/pgokit/internal/sat"

// Flatten leaves one top-level function for each name.
//
// In a [ContextSensitive] profile it adds up each function's contexts, without
// their attributes, and clears that flag. In any other it turns each inlinee
// into a call, moves its samples to the top level unless they are there already
// ([DuplicatedIntoBase]), and sets each Head to the [Function.EntryEstimate].
//
// Functions obtained earlier must no longer be used. The only error is
// [ErrChecksumMismatch].
func (p *Profile) Flatten() error {
	m := merger{weight: 1}
	if p.Flags&ContextSensitive != 0 {
		m.byName(p, p.takeContexts())
		return m.err()
	}
	old := p.takeContexts()
	// A top-level function's checksum and attributes win over its inlined copies'.
	preorder(old, func(f *Function) bool {
		p.addLike(f)
		return true
	})
	preorder(old, func(f *Function) bool {
		m.outline(p, f)
		return true
	})
	for f := range p.Functions() {
		f.Head = f.EntryEstimate()
	}
	return m.err()
}

// byName adds each of the contexts to p's top-level function of its name.
func (m *merger) byName(p *Profile, contexts *nodes) {
	base := memoize(p.AddFunction)
	preorder(contexts, func(f *Function) bool {
		m.function(base(f.name), f)
		return true
	})
}

// addLike returns the top-level function with f's name. If that is new, it gets
// f's checksum and attributes.
func (p *Profile) addLike(f *Function) *Function {
	top := p.Function(f.name)
	if top == nil {
		top = p.AddFunction(f.name)
		top.Checksum = f.Checksum
		top.Attributes = f.Attributes
	}
	return top
}

// outline adds f and each of its inlinees to p's top-level function of its name.
func (m *merger) outline(p *Profile, f *Function) {
	top := p.addLike(f)
	if f.Checksum != 0 {
		if agreed := m.matchChecksums(top, f); !agreed {
			top = NewFunction(f.name) // to be discarded; the inlinees may still be good
		}
	}
	m.body(top, f)
	total := f.Total
	for loc, callee := range f.Inlinees() {
		calls := callee.EntryEstimate()
		top.AddSamples(loc, calls)
		top.AddCall(loc, callee.name, calls)
		total = sat.Add(sat.Sub(total, callee.Total), calls)
		if callee.Attributes&DuplicatedIntoBase == 0 {
			m.outline(p, callee)
		}
	}
	top.Total = sat.Add(top.Total, total)
}
