package profgen

import (
	"cmp"
	"context"
	"debug/elf"
	"io"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// An OffsetBase says what the addresses in unsymbolized text count from. The
// text does not record it, so reader and writer must agree. Values may be added.
type OffsetBase uint8

// The bases. The segment is the first executable one, unless
// [TextOptions.FirstSegment] is set.
const (
	// FileBase is the segment's p_vaddr - p_offset, so that addresses are file
	// offsets; for a kernel it is its p_vaddr.
	FileBase OffsetBase = iota
	// PageBase is the segment's p_vaddr rounded down to 4 KiB, as in LLVM up
	// to 22.
	PageBase
	// NoBase leaves virtual addresses as they are.
	NoBase
)

// TextOptions say how unsymbolized text is read and written. Nil and the zero
// value mean the defaults.
type TextOptions struct {
	_    [0]func()
	Base OffsetBase

	// FirstSegment takes the base from the first loadable segment, executable
	// or not.
	FirstSegment bool

	// Kernel is as in [CountOptions].
	Kernel bool

	// AllowMismatch reads counts even if they do not fit the binary's
	// instructions, or fit them far better at another base.
	AllowMismatch bool

	// MaxLineLength limits a line's bytes; 0 means 16 MiB.
	MaxLineLength int

	// MaxDepth limits a context's frames; 0 means 10,000. Text that would be
	// refused for either limit is not written.
	MaxDepth int

	// Profile says how contexts are written: whether for pseudo probes, and
	// within which limits.
	Profile ProfileOptions
}

func (o *TextOptions) limits() countstext.Limits {
	return countstext.Limits{LineLength: o.MaxLineLength, Depth: o.MaxDepth, Options: "TextOptions"}
}

// BaseOf returns the address that a binary's offsets count from, as package lbr
// takes it.
func (o *TextOptions) BaseOf(bin *elfload.File) uint64 {
	o = cmp.Or(o, new(TextOptions))
	segment := match.FirstCodeSegment(bin)
	if o.FirstSegment {
		progs := bin.Progs()
		if i := slices.IndexFunc(progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD }); i >= 0 {
			segment = progs[i]
		}
	}
	const llvmPageSize = 4 << 10
	switch {
	case o.Base == NoBase:
		return 0
	case o.Base == PageBase:
		return segment.Vaddr &^ (llvmPageSize - 1)
	case o.Kernel || match.IsKernel(bin):
		return segment.Vaddr
	}
	return segment.Vaddr - segment.Off
}

// WriteUnsymbolized writes a binary's counts as llvm-profgen does with
// --skip-symbolization. Contexts are function names if the binary has debug
// information and no pseudo probes, and addresses otherwise. They are addresses
// too if folded code ran, since only those tell its functions apart.
func WriteUnsymbolized(
	ctx context.Context, w io.Writer, counts *lbr.Counts, bin *elfload.File, opts *TextOptions,
) error {
	opts = cmp.Or(opts, new(TextOptions))
	if err := symtab.CheckOrigin(counts, bin); err != nil {
		return err
	}
	write := &lbr.WriteOptions{Base: opts.BaseOf(bin), MaxLineLength: opts.MaxLineLength, MaxDepth: opts.MaxDepth}
	if !counts.HasContexts() || counts.AddressesOnly() {
		return counts.Write(w, write)
	}
	table := symtab.New(ctx, bin, opts.Profile.tableOptions())
	builder := build.New(table, opts.Profile.buildConfig())
	if table.ByProbes() {
		counts = counts.Clone()
		builder.ShortenCalls(counts)
	} else if bin.CheckDebugInfo() == nil && !builder.HitsFolds(counts.Total()) {
		return writeByNames(w, builder.ByNames(counts), table, write.Base, opts.limits())
	}
	if err := table.Err(); err != nil {
		return err
	}
	return counts.Write(w, write)
}

func writeByNames(
	w io.Writer, named []build.NamedCounts, table *symtab.Table, base uint64, limits countstext.Limits,
) error {
	if err := table.Err(); err != nil {
		return err
	}
	var blocks []countstext.Block
	for _, c := range named {
		label, err := formatContext(c.Context)
		if err != nil {
			return err
		}
		blocks = append(blocks, countstext.Block{Labelled: true, Label: label, Ranges: c.Ranges, Branches: c.Branches})
	}
	return countstext.Write(w, blocks, base, limits)
}
