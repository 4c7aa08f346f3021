package propeller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// ErrNoSamples reports that nothing was counted in a function that can be laid out.
// It is the same error as package profgen's.
var ErrNoSamples = symtab.ErrNoSamples

// Options configure [Layout]. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// Note, if set, is called with each remark on what the profile had to leave out, such
	// as static functions that share a name. The wording may change.
	Note func(text string)
}

// Layout chooses an order of a binary's blocks and functions from its counts. From counts
// of sampled addresses it first estimates how often each branch was taken. It does not
// change the counts. The same counts always give the same profile, which shares no memory
// with them or with the binary.
//
// The error is [elfload.ErrNoBlockMap] if the binary lacks the basic-block address map,
// [ErrNoSamples] if nothing was counted in a function that can be laid out, and
// [lbr.ErrOtherBuild] if the [lbr.Origin] of the counts names another build.
func Layout(ctx context.Context, counts *lbr.Counts, bin *elfload.File, opts *Options) (*Profile, error) {
	opts = cmp.Or(opts, new(Options))
	if err := symtab.CheckOrigin(counts, bin); err != nil {
		return nil, err
	}
	p, err := newProgram(ctx, bin)
	if err != nil {
		return nil, err
	}
	estimated := estimate.Of(ctx, p.table, counts)
	executed := estimated.Counts.Total()
	if err := p.loadBlocks(executed); err != nil {
		return nil, err
	}
	calls := p.count(executed)
	unit := units{sighting: p.countPerSighting(counts), sample: estimated.CountPerSample}
	for _, f := range p.hot {
		if !p.table.OK() {
			break
		}
		f.arrange(ctx, p.graphOf(f), unit)
	}
	prof, omitted := p.profile(p.orderFunctions(calls))
	if err := p.table.Err(); err != nil {
		return nil, err
	}
	if len(prof.clusters) == 0 {
		return nil, p.explainEmpty(omitted)
	}
	if opts.Note != nil {
		for _, note := range append(p.notesOnCoverage(counts), omitted.notes()...) {
			opts.Note(note)
		}
	}
	return prof, nil
}

// orderFunctions returns the functions that ran, in their new order.
func (p *program) orderFunctions(calls edgeCounts) []*function {
	nodes := make([]layout.Node, len(p.hot))
	for i, f := range p.hot {
		nodes[i] = f.hotPart
	}
	ordered := make([]*function, 0, len(p.hot))
	for _, i := range layout.Functions(nodes, calls.sorted()) {
		ordered = append(ordered, p.hot[i])
	}
	return ordered
}

func (p *program) explainEmpty(omitted omissions) error {
	if notes := omitted.notes(); len(notes) > 0 {
		return fmt.Errorf("%w in %s: %s", ErrNoSamples, p.table.Name(), strings.Join(notes, "; "))
	}
	return fmt.Errorf("%w: nothing was counted in a function of %s that is in its basic-block address map; "+
		"compile the code that runs with -fbasic-block-address-map", ErrNoSamples, p.table.Name())
}
