package profgen

import (
	"context"
	"fmt"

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
	return symbolize(ctx, counts, nil, sym, orZero(opts))
}

// symbolize takes counts by contexts of addresses, and more by contexts of names.
func symbolize(ctx context.Context, counts *lbr.Counts, named []namedBlock, sym Symbolizer, opts *ProfileOptions) (*sampleprof.Profile, error) {
	p := newProgram(ctx, sym, opts)
	p.byProbes = p.byProbes && len(named) == 0 // names come with lines
	if err := p.checkDebugInfo(); err != nil {
		return nil, err
	}
	if !counts.HasContexts() && len(named) == 0 || counts.AddressesOnly() {
		total := counts.Total()
		if counts.AddressesOnly() {
			total = estimate(p, counts)
		}
		profile := flatProfile(p, total, opts)
		if profile.Len() == 0 {
			p.failEmpty()
		}
		return finishProfile(p, trimFlat(profile, opts), opts)
	}

	root := new(contextTree)
	var hit functionSet
	if p.byProbes {
		hit.list = countProbes(p, counts, &opts.Contexts, root)
	} else {
		total := flatten(counts, named).Total()
		hit.addHit(p, total)
		table := newInstTable(p, total)
		sortByLines(table, counts, &opts.Contexts, root)
		fileNamed(p, named, root)
		countLines(table, root, opts)
	}
	if len(root.children) == 0 {
		p.failEmpty()
	}
	return finishProfile(p, refineContexts(p, root, p.flags(), hit.list, opts), opts)
}

func (p *program) failEmpty() {
	if p.finish() != nil {
		return
	}
	name, needed := "the program", "debug information; build the code that runs with -g"
	if p.file != nil {
		name = p.file.Name()
	}
	if p.byProbes {
		needed = "pseudo probes; build the code that runs with -fpseudo-probe-for-profiling, or ignore the probes (--use-dwarf-correlation)"
	}
	p.fail(fmt.Errorf("%w: nothing was counted in a function of %s that has %s", ErrNoSamples, name, needed))
}
