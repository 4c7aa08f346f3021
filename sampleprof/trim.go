package sampleprof

import "cmp"

// TrimCold removes the top-level functions whose Total is below threshold, which
// is usually [Summary.ColdThreshold].
func (p *Profile) TrimCold(threshold uint64) {
	p.remove(&p.roots, func(f *Function) bool { return f.Total < threshold })
}

// TrimOptions says what [Profile.TrimContexts] does. Nil and the zero value do
// nothing.
type TrimOptions struct {
	_ [0]func()

	// Threshold makes a context cold if its Total is lower.
	Threshold uint64
	// Merge cuts each cold context down to its last Depth frames, and adds up
	// those that become the same. They lose their attributes.
	Merge bool
	// Depth is the number of frames that Merge keeps. Less than 1 means 1: the
	// base context.
	Depth int
	// Drop removes cold contexts: with Merge, those that are still cold after it.
	Drop bool
	// BaseOnly makes Drop spare the contexts that have callers, as a
	// pre-inliner has chosen to keep them. Merge overrides it.
	BaseOnly bool
}

// TrimContexts makes a [ContextSensitive] profile smaller by merging or dropping
// its cold contexts. Its only error is [ErrChecksumMismatch].
func (p *Profile) TrimContexts(opts *TrimOptions) error {
	opts = cmp.Or(opts, new(TrimOptions))
	switch {
	case opts.Merge:
		return p.mergeCold(opts)
	case opts.Drop:
		p.remove(&p.roots, func(f *Function) bool {
			spared := opts.BaseOnly && f.node.caller != nil
			return f.Total < opts.Threshold && !spared
		})
	}
	return nil
}

func (p *Profile) mergeCold(opts *TrimOptions) error {
	var merged Profile
	var frames []Frame
	m := merger{weight: 1}
	depth := max(opts.Depth, 1)
	p.remove(&p.roots, func(f *Function) bool {
		if f.Total >= opts.Threshold {
			return false
		}
		frames = f.node.appendFrames(frames[:0])
		innermost := frames[max(0, len(frames)-depth):]
		m.function(merged.AddContext(innermost), f)
		return true
	})
	for f := range merged.Functions() {
		frames = f.node.appendFrames(frames[:0])
		if hot := p.Context(frames); hot != nil {
			m.function(hot, f)
		} else if !opts.Drop || f.Total >= opts.Threshold {
			p.attach(p.path(frames), f)
		}
	}
	return m.err()
}
