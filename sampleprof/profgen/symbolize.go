package profgen

import (
	"context"
	"fmt"
	"sync"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// Symbolize makes a profile from a binary's counts, which it leaves as they
// are. The profile is context-sensitive if branch stacks were counted with
// contexts, and goes by pseudo probes if the binary has them. It shares nothing
// with the counts or the binary.
//
// A binary without debug information is an [elfload.ErrNoDebugInfo], and counts
// that fall in no function are an [ErrNoSamples], unless zero fill was asked for.
func Symbolize(ctx context.Context, counts *lbr.Counts, sym Symbolizer, opts *ProfileOptions) (*sampleprof.Profile, error) {
	return symbolize(ctx, input{counts: counts.Clone()}, sym, orZero(opts))
}

// An input is what a profile is made from.
type input struct {
	counts     *lbr.Counts  // by contexts of addresses; they are used up
	named      []namedBlock // more, by contexts of names
	contextual bool         // even if counts do not say so
}

func symbolize(ctx context.Context, in input, sym Symbolizer, opts *ProfileOptions) (*sampleprof.Profile, error) {
	counts, named := in.counts, in.named
	p := newProgram(ctx, sym, opts)
	p.byProbes = p.byProbes && len(named) == 0 // names come with lines
	if err := p.checkDebugInfo(); err != nil {
		return nil, err
	}
	if counts.Len() == 0 && len(named) == 0 && !opts.ZeroFill {
		return nil, fmt.Errorf("%w: the counts are empty", ErrNoSamples)
	}
	if !counts.HasContexts() && !in.contextual || counts.AddressesOnly() {
		var total *lbr.Context
		if counts.AddressesOnly() {
			total = estimate(p, counts)
		} else {
			total = counts.Total()
		}
		profile := flatProfile(p, total, opts)
		if profile.Len() == 0 {
			p.failEmpty()
		}
		return finishProfile(p, trimFlat(profile, opts), opts)
	}

	total := totalOf(counts, named)
	var hit functionSet
	hit.addHit(p, total)
	if p.byProbes {
		var group sync.WaitGroup
		group.Go(func() { opts.Contexts.shortenCalls(counts) })
		for _, f := range hit.list {
			p.probeRoots(f) // which decodes them meanwhile
		}
		group.Wait()
		hit.addCallers(p, counts)
	}
	root, sizes := new(contextTree), startMeasuring(p, hit.list, &opts.PreInline)
	if p.byProbes {
		countProbes(p, counts, total, p.probeIndex(hit.list), &opts.Contexts, root)
	} else {
		table := newInstTable(p, total)
		sortByLines(table, counts, &opts.Contexts, root)
		fileNamed(p, named, root)
		countLines(table, root, opts)
	}
	*counts = lbr.Counts{}
	if len(root.children) == 0 {
		p.failEmpty()
	}
	return finishProfile(p, refineContexts(p, root, p.flags(), sizes, opts), opts)
}

func (p *program) failEmpty() {
	if p.Finish(p.file) != nil {
		return
	}
	name, needed := "the program", "debug information; build the code that runs with -g"
	if p.file != nil {
		name = p.file.Name()
	}
	if p.byProbes {
		needed = "pseudo probes; build the code that runs with -fpseudo-probe-for-profiling, or ignore the probes (--use-dwarf-correlation)"
	}
	p.Fail(fmt.Errorf("%w: nothing was counted in a function of %s that has %s", ErrNoSamples, name, needed))
}
