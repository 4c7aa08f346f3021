package profgen

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
)

// Unsymbolized is the sum of some stored counts and unsymbolized texts of one
// binary, in any of their forms. Contexts that a text gives as function names cannot be
// turned back into addresses, so it is more than an [lbr.Counts].
//
// The zero value is empty and ready to use. Only Read changes it; the other
// methods are safe for concurrent use.
type Unsymbolized struct {
	counts      lbr.Counts
	named       []build.NamedCounts
	hasContexts bool // some text had contexts, if only the one with no callers
}

// Read adds what [lbr.Counts.MarshalBinary], [WriteUnsymbolized] or llvm-profgen wrote
// for bin. The content tells which. With any error nothing is added.
//
// Bad input is an [*lbr.FormatError], and counts of another kind or unit than those
// before are an [lbr.ErrKindMismatch]. Counts that name another build are an
// [ErrOtherBuild], and others that do not fit the binary an [ErrMismatch]. If a text
// fits with other options, that is an [ErrWrongBase] which names those.
func (u *Unsymbolized) Read(r io.Reader, bin *elfload.File, opts *TextOptions) error {
	opts = cmp.Or(opts, new(TextOptions))
	head, r, err := peek(r, filetype.HeadSize)
	if err != nil {
		return &lbr.FormatError{Line: 1, Err: err}
	}
	if lbr.IsStored(head) {
		return u.readStored(r, bin, opts)
	}
	return u.readText(r, bin, opts)
}

func (u *Unsymbolized) readStored(r io.Reader, bin *elfload.File, opts *TextOptions) error {
	counts, err := lbr.Read(r, nil)
	if err != nil {
		return err
	}
	switch {
	case opts.AllowMismatch:
		err = nameBuild(counts, bin, baseName(bin))
	case counts.Origin().Build != "":
		err = symtab.CheckOrigin(counts, bin)
	default:
		err = checkStoredFits(counts.Total(), bin)
	}
	if err != nil {
		return err
	}
	return u.add(&Unsymbolized{counts: *counts})
}

// checkStoredFits refuses counts that name no build, and are not of bin's code.
func checkStoredFits(counts *lbr.Context, bin *elfload.File) error {
	readError := bin.Watch()
	fit := measureTextFit(counts, bin, 0)
	if err := readError(); err != nil || fit.problem() == "" {
		return err
	}
	return fmt.Errorf("%w: the counts name no build, and %s of %s", ErrMismatch, fit.problem(), bin.Name())
}

func (u *Unsymbolized) add(more *Unsymbolized) error {
	if len(u.named) > 0 && more.counts.AddressesOnly() || len(more.named) > 0 && u.counts.AddressesOnly() {
		return lbr.ErrKindMismatch
	}
	if err := u.counts.Merge(&more.counts); err != nil {
		return err
	}
	u.named = append(u.named, more.named...)
	u.hasContexts = u.hasContexts || more.hasContexts
	return nil
}

func (u *Unsymbolized) readText(r io.Reader, bin *elfload.File, opts *TextOptions) error {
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
	return u.add(&text)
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

// Counts returns a copy of the counts that have been read. An [lbr.Counts] cannot hold a
// context that the text gave as function names. If there was such a context, the copy is
// flat: it has no contexts at all.
func (u *Unsymbolized) Counts() *lbr.Counts {
	counts := u.counts.Clone()
	if len(u.named) > 0 {
		counts = build.Flatten(&u.counts, u.named)
		counts.SetOrigin(u.counts.Origin())
	}
	return counts
}

// Flat is [Unsymbolized.Counts] without the contexts. A text does not say how long the
// recording was, so the [lbr.Sampling] is then what so many ranges would have with perf's defaults.
func (u *Unsymbolized) Flat() *lbr.Counts {
	counts := u.Counts()
	counts.Flatten()
	if counts.Sampling() == (lbr.Sampling{}) && !counts.AddressesOnly() {
		counts.SetSampling(count.UsualSampling(counts))
	}
	return counts
}

// Symbolize is [Symbolize] of what was read. Contexts of names stay as they
// are, and make the profile go by source lines.
func (u *Unsymbolized) Symbolize(
	ctx context.Context, sym Symbolizer, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	opts = cmp.Or(opts, new(ProfileOptions))
	in := input{counts: u.counts.Clone(), named: u.named, hasContexts: u.hasContexts}
	return symbolizeAndNote(ctx, in, sym, opts)
}
