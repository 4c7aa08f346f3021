package profgen

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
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

	// AllowMismatch reads counts even if most of their branch sources are no
	// branch instructions.
	AllowMismatch bool

	// MaxLineLength limits a line's bytes in reading; 0 means 16 MiB.
	MaxLineLength int

	// MaxDepth limits a context's frames in reading; 0 means 10,000.
	MaxDepth int

	// Profile says how contexts are written: whether for pseudo probes, and
	// within which limits.
	Profile ProfileOptions
}

// BaseOf returns the address that a binary's offsets count from, as package lbr
// takes it.
func (o *TextOptions) BaseOf(bin *elfload.File) uint64 {
	o = orZero(o)
	segment := firstCode(bin)
	kernel := o.Kernel || isKernel(bin)
	progs := bin.Progs()
	if i := slices.IndexFunc(progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD }); o.FirstSegment && i >= 0 {
		segment = progs[i]
	}
	switch {
	case o.Base == NoBase:
		return 0
	case o.Base == PageBase:
		return segment.Vaddr &^ 0xfff
	case kernel:
		return segment.Vaddr
	}
	return segment.Vaddr - segment.Off
}

// WriteUnsymbolized writes a binary's counts as llvm-profgen does with
// --skip-symbolization. Contexts are function names if the binary has debug
// information and no pseudo probes, and addresses otherwise.
func WriteUnsymbolized(ctx context.Context, w io.Writer, counts *lbr.Counts, bin *elfload.File, opts *TextOptions) error {
	opts = orZero(opts)
	p := newProgram(ctx, bin, &opts.Profile)
	if p.byProbes && counts.HasContexts() {
		counts = counts.Clone()
		opts.Profile.Contexts.shortenCalls(counts)
	}
	if !counts.HasContexts() || counts.AddressesOnly() || p.byProbes || bin.CheckDebugInfo() != nil {
		return counts.Write(w, &lbr.WriteOptions{Base: opts.BaseOf(bin)})
	}
	root := new(contextTree)
	sortByLines(newInstTable(p, counts.Total()), counts, &opts.Profile.Contexts, root)
	var blocks []countstext.Block
	for _, node := range slices.AppendSeq([]*contextTree{root}, root.all()) {
		if c := node.value.pending; c != nil {
			label, err := formatContext(node.appendContext(nil))
			p.Fail(err)
			blocks = append(blocks, countstext.Block{Labelled: true, Label: label, Ranges: addUp(c.ranges), Branches: addUp(c.branches)})
		}
	}
	if err := p.Finish(p.file); err != nil {
		return err
	}
	return countstext.Write(w, blocks, opts.BaseOf(bin))
}

// addUp sorts entries, and joins those with the same ends.
func addUp(entries []countstext.Entry) []countstext.Entry {
	byEnds := func(a, b countstext.Entry) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) }
	slices.SortFunc(entries, byEnds)
	sums := entries[:0]
	for _, e := range entries {
		if last := len(sums) - 1; last >= 0 && byEnds(sums[last], e) == 0 {
			sums[last].Count = sat.Add(sums[last].Count, e.Count)
		} else {
			sums = append(sums, e)
		}
	}
	return sums
}

const frameSeparator = " @ "

// formatContext refuses a name that would not read back as itself.
func formatContext(frames []sampleprof.Frame) (string, error) {
	var fields []string
	for i, f := range frames {
		field := f.Func
		if i < len(frames)-1 {
			field += ":" + f.Location.String()
		}
		fields = append(fields, field)
	}
	label := strings.Join(fields, frameSeparator)
	_, isAddresses := countstext.Callers(label, 0)
	if back, ok := parseContext(label); len(frames) > 0 && (isAddresses || !ok || !slices.Equal(back, frames) || strings.ContainsAny(label, "\r\n")) {
		return "", fmt.Errorf("%w: the context %q cannot be written as text", lbr.ErrUnsupported, label)
	}
	return label, nil
}

func parseContext(label string) ([]sampleprof.Frame, bool) {
	fields := strings.Split(label, frameSeparator)
	frames := make([]sampleprof.Frame, len(fields))
	for i, field := range fields {
		if i == len(fields)-1 {
			frames[i].Func = field
			break
		}
		colon := strings.LastIndexByte(field, ':')
		line, rest, dotted := strings.Cut(field[colon+1:], ".")
		if !dotted {
			rest = "0"
		}
		offset, err1 := strconv.ParseUint(line, 10, 32)
		discriminator, err2 := strconv.ParseUint(rest, 10, 32)
		if colon <= 0 || err1 != nil || err2 != nil {
			return nil, false
		}
		frames[i] = sampleprof.Frame{Func: field[:colon], Location: sampleprof.Location{Line: uint32(offset), Discriminator: uint32(discriminator)}}
	}
	return frames, frames[len(frames)-1].Func != ""
}
