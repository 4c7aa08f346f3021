package profgen

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// Unsymbolized is the sum of some unsymbolized texts of one binary, in any of
// their forms. Contexts that a text gives as function names cannot be turned
// back into addresses, so it is more than an [lbr.Counts].
//
// The zero value is empty and ready to use. Only Read changes it; the other
// methods are safe for concurrent use.
type Unsymbolized struct {
	counts   lbr.Counts
	named    []namedBlock
	labelled bool // some text had contexts, if only the one with no callers
}

// A namedBlock is the counts of a context of names.
type namedBlock struct {
	context          []sampleprof.Frame
	ranges, branches []countstext.Entry
}

// Read adds a text that [WriteUnsymbolized] or llvm-profgen wrote for bin. Bad
// text is an [*lbr.FormatError], and counts that do not fit the binary, as with
// the wrong base, are an [ErrMismatch]. With any error nothing is added.
func (u *Unsymbolized) Read(r io.Reader, bin *elfload.File, opts *TextOptions) error {
	opts = orZero(opts)
	base := opts.BaseOf(bin)
	var text Unsymbolized
	fault := countstext.Read(r, base, countstext.Limits{LineLength: opts.MaxLineLength, Depth: opts.MaxDepth}, func(block *countstext.Block) error {
		text.labelled = text.labelled || block.Labelled
		if callers, ok := countstext.Callers(block.Label, base); ok {
			addEntries(&text.counts, callers, block.Ranges, block.Branches)
			return nil
		}
		context, ok := parseContext(block.Label)
		if !ok {
			return fmt.Errorf("%w: expected a context such as [main:1 @ foo], found %.60q", lbr.ErrMalformed, block.Label)
		}
		text.named = append(text.named, namedBlock{context, slices.Clone(block.Ranges), slices.Clone(block.Branches)})
		return nil
	})
	if fault != nil {
		return &lbr.FormatError{Line: fault.Line, Err: fault.Err}
	}
	if !opts.AllowMismatch {
		if err := checkFit(totalOf(&text.counts, text.named), bin); err != nil {
			return err
		}
	}
	u.named, u.labelled = append(u.named, text.named...), u.labelled || text.labelled
	return u.counts.Merge(&text.counts)
}

func addEntries(counts *lbr.Counts, callers []uint64, ranges, branches []countstext.Entry) {
	for _, e := range ranges {
		counts.AddRange(callers, lbr.Range{Start: e.A, End: e.B}, e.Count)
	}
	for _, e := range branches {
		counts.AddBranch(callers, lbr.Branch{From: e.A, To: e.B}, e.Count)
	}
}

func checkFit(counts *lbr.Context, bin *elfload.File) error {
	var sources, bad uint64
	for b, n := range counts.Branches() {
		if b.From != lbr.External {
			if sources = sat.Add(sources, n); !bin.IsBranch(b.From) {
				bad = sat.Add(bad, n)
			}
		}
	}
	if err := bin.Err(); err != nil || bad <= sources/2 {
		return err
	}
	return fmt.Errorf("%w: %d of %d branch sources are no branch instructions of %s. The counts are of another build, or from another base: "+
		"check --offset-base (llvm-profgen up to 22 writes --offset-base=page), --use-offset and --use-first-loadable-segment-as-base",
		ErrMismatch, bad, sources, bin.Name())
}

// Flat returns the counts without their contexts.
func (u *Unsymbolized) Flat() *lbr.Counts { return flatten(&u.counts, u.named) }

// Symbolize is [Symbolize] of what was read. Contexts of names stay as they
// are, and make the profile go by source lines.
func (u *Unsymbolized) Symbolize(ctx context.Context, sym Symbolizer, opts *ProfileOptions) (*sampleprof.Profile, error) {
	return symbolize(ctx, input{u.counts.Clone(), u.named, u.labelled}, sym, orZero(opts))
}

// totalOf returns the sum over all contexts, of addresses and of names.
func totalOf(counts *lbr.Counts, named []namedBlock) *lbr.Context {
	if len(named) > 0 {
		counts = flatten(counts, named)
	}
	return counts.Total()
}

func flatten(counts *lbr.Counts, named []namedBlock) *lbr.Counts {
	flat := new(lbr.Counts)
	total := counts.Total()
	for r, n := range total.Ranges() {
		flat.AddRange(nil, r, n)
	}
	for b, n := range total.Branches() {
		flat.AddBranch(nil, b, n)
	}
	for _, block := range named {
		addEntries(flat, nil, block.ranges, block.branches)
	}
	return flat
}

// fileNamed files counts under root, as pending counts.
func fileNamed(p *program, named []namedBlock, root *contextTree) {
	for _, block := range named {
		c := pendingOf(p.nodeOf(root, block.context))
		c.ranges, c.branches = append(c.ranges, block.ranges...), append(c.branches, block.branches...)
	}
}

// nodeOf returns the node of a context, which it creates if need be.
func (p *program) nodeOf(root *contextTree, context []sampleprof.Frame) *contextTree {
	var site sampleprof.Location
	for _, f := range context {
		root, site = root.child(site, p.name(f.Func)), f.Location
	}
	return root
}
