package ctxtree

import "github.com/pgokit/pgokit/sampleprof"

// AddSamples adds a copy of a function's samples to a context, which takes its attributes.
// Two functions have one context if one is named by the hash of the other's name.
func AddSamples(node *Node, f *sampleprof.Function, names *Names) error {
	copied, err := copySamples(f, names)
	if err != nil {
		return err
	}
	s := SamplesOf(node)
	s.Attributes = f.Attributes
	return s.Merge(copied, node.Func)
}

func copySamples(f *sampleprof.Function, names *Names) (*Samples, error) {
	s := &Samples{Total: f.Total, Head: f.Head, Checksum: f.Checksum}
	for loc, n := range f.Lines() {
		s.Line(loc).Count = n
		for callee, calls := range f.Calls(loc) {
			s.AddCall(loc, names.Of(callee), calls)
		}
	}
	rest := func() *sampleprof.Function {
		if s.rest == nil {
			s.rest = sampleprof.NewFunction(f.Name())
		}
		return s.rest
	}
	for loc := range f.VTableSites() {
		for vtable, n := range f.VTables(loc) {
			rest().AddVTable(loc, vtable, n)
		}
	}
	for loc, inlinee := range f.Inlinees() {
		copied := rest().AddInlinee(loc, inlinee.Name())
		copied.Attributes = inlinee.Attributes
		if err := copied.Merge(inlinee, 1); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// CopyTo gives a function that has no samples a copy of these.
func (s *Samples) CopyTo(f *sampleprof.Function) error {
	if s.rest != nil {
		if err := f.Merge(s.rest, 1); err != nil {
			return err
		}
	}
	f.Total = s.Total
	f.Head = s.Head
	f.Checksum = s.Checksum
	f.Attributes = s.Attributes
	for _, line := range s.Lines {
		f.AddSamples(line.Location, line.Count)
	}
	for _, c := range s.calls {
		f.AddCall(c.site, c.callee.Text, c.count)
	}
	return nil
}
