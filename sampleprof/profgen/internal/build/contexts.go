package build

import (
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// Contexts are counts by calling context on their way into a tree. Making the
// tree is a step of its own, so that the caller can put the functions that ran to
// use on another goroutine meanwhile.
type Contexts struct {
	builder *Builder
	counts  *lbr.Counts
	named   []NamedCounts
	total   *lbr.Context
	ran     symtab.FunctionSet
}

// Contexts prepares counts by contexts of addresses, which it takes over, and
// more counts by contexts of names. The latter need a table that goes by lines.
func (b *Builder) Contexts(counts *lbr.Counts, named []NamedCounts) *Contexts {
	c := &Contexts{builder: b, counts: counts, named: named, total: Total(counts, named)}
	c.unfold()
	c.ran.AddHit(b.table, c.total)
	if b.table.ByProbes() {
		stop := b.table.Prefetch(c.ran.List())
		defer stop()
		// Recursion alone is compressed on the way into the tree, which saves sorting
		// the contexts again. A limit on the depth also decides which functions are callers.
		if b.limitsDepth() {
			b.ShortenCalls(c.counts)
		}
		c.ran.AddCallers(b.table, c.counts)
		// This decodes the probes from the first function on, while Prefetch works from the last.
		for _, f := range c.ran.List() {
			b.table.ProbeRoots(f)
		}
	}
	return c
}

// unfold moves the counts in folded code to the twins that ran. Contexts of names have
// lost the addresses of their calls, and so the evidence.
func (c *Contexts) unfold() {
	if len(c.named) > 0 {
		return
	}
	if unfolded := c.builder.unfold(c.counts.Contexts(), c.total); unfolded != nil {
		*c.counts = lbr.Counts{}
		c.counts = unfolded
		c.total = unfolded.Total()
	}
}

// ShortenCalls applies the limits to contexts of addresses, as is done before
// they are counted by pseudo probes.
func (b *Builder) ShortenCalls(counts *lbr.Counts) {
	counts.CompressRecursion(b.config.MaxCycle)
	counts.LimitDepth(b.config.MaxDepth)
	counts.LimitDepth(b.config.MaxCallDepth)
}

func (b *Builder) limitsDepth() bool { return b.config.MaxDepth >= 0 || b.config.MaxCallDepth >= 0 }

// Functions returns the functions that ran.
func (c *Contexts) Functions() []*symtab.Function { return c.ran.List() }

// Tree returns the root of the tree of samples. It empties the counts, whose
// memory the next steps can use.
func (c *Contexts) Tree() *ctxtree.Node {
	b := c.builder
	root := new(ctxtree.Node)
	if b.table.ByProbes() {
		b.countProbes(root, c.counts, c.total, b.indexProbes(c.ran.List()))
	} else {
		lines := b.newLineContexts(root, c.total)
		lines.addByAddresses(c.counts)
		lines.addByNames(c.named)
		lines.countLines()
	}
	*c.counts = lbr.Counts{}
	return root
}
