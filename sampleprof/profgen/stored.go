package profgen

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
)

// Unsymbolized is the sum of some unsymbolized texts of one binary, in any of
// their forms. Contexts that a text gives as function names cannot be turned
// back into addresses, so it is more than an [lbr.Counts].
//
// The zero value is empty and ready to use. Only Read changes it; the other
// methods are safe for concurrent use.
type Unsymbolized struct {
	counts      lbr.Counts
	named       []build.NamedCounts
	hasContexts bool // some text had contexts, if only the one with no callers
}

// Read adds a text that [WriteUnsymbolized] or llvm-profgen wrote for bin. Bad
// text is an [*lbr.FormatError], and counts that do not fit the binary are an
// [ErrMismatch]. If they fit with other options, that is an [ErrWrongBase] which
// names those. With any error nothing is added.
func (u *Unsymbolized) Read(r io.Reader, bin *elfload.File, opts *TextOptions) error {
	opts = cmp.Or(opts, new(TextOptions))
	base := opts.BaseOf(bin)
	var text Unsymbolized
	addBlock := func(block *countstext.Block) error { return text.addBlock(block, base) }
	fault := countstext.Read(r, base, opts.limits(), addBlock)
	if fault != nil {
		return &lbr.FormatError{Line: fault.Line, Err: fault.Err}
	}
	if !opts.AllowMismatch {
		if err := checkTextFits(build.Total(&text.counts, text.named), bin, opts); err != nil {
			return err
		}
	}
	u.named = append(u.named, text.named...)
	u.hasContexts = u.hasContexts || text.hasContexts
	return u.counts.Merge(&text.counts)
}

func (u *Unsymbolized) addBlock(block *countstext.Block, base uint64) error {
	u.hasContexts = u.hasContexts || block.Labelled
	if callers, ok := countstext.Callers(block.Label, base); ok {
		build.AddEntries(&u.counts, callers, block.Ranges, block.Branches)
		return nil
	}
	frames, ok := parseContext(block.Label)
	if !ok {
		return fmt.Errorf("%w: expected a context such as [main:1 @ foo], found %.60q", lbr.ErrMalformed, block.Label)
	}
	u.named = append(u.named, build.NamedCounts{
		Context:  frames,
		Ranges:   slices.Clone(block.Ranges),
		Branches: slices.Clone(block.Branches),
	})
	return nil
}

// Flat returns the counts without their contexts. The text does not say how long
// the recording was, so their [lbr.Sampling] is what so many ranges would have
// with perf's defaults.
func (u *Unsymbolized) Flat() *lbr.Counts {
	counts := build.Flatten(&u.counts, u.named)
	counts.SetSampling(count.UsualSampling(counts))
	return counts
}

// Symbolize is [Symbolize] of what was read. Contexts of names stay as they
// are, and make the profile go by source lines.
func (u *Unsymbolized) Symbolize(
	ctx context.Context, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	opts = cmp.Or(opts, new(ProfileOptions))
	profile, _, err := symbolize(ctx, input{u.counts.Clone(), u.named, u.hasContexts}, sym, opts)
	return profile, err
}
