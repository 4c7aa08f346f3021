package bolt

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// ErrNoSamples reports that nothing was counted in the binary's code. It is the
// same error as package profgen's.
var ErrNoSamples = symtab.ErrNoSamples

// Options configure [Write]. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// ForLLVM is the release of LLVM whose BOLT is to read the profile, such as 19.
	// Zero means the newest. Releases before 21 have no T lines, and refuse them.
	ForLLVM int

	// WithoutRelocations accepts a binary that was linked without --emit-relocs. BOLT
	// can then lay out the blocks of x86-64 code, but leaves each function where it is.
	// It always treats the Linux kernel so.
	WithoutRelocations bool

	// Note, if set, is called with each remark on what the profile had to leave in
	// doubt. The wording may change.
	Note func(text string)
}

// The first releases of LLVM that have BOLT, and whose BOLT reads T lines.
const (
	firstWithBOLT   = 14
	firstWithTraces = 21
)

// Write writes a binary's counts to w as BOLT's pre-aggregated profile. It does not change
// the counts, and the same counts always give the same bytes. BOLT has no use for calling
// contexts, so their counts are added up.
//
// From counts of sampled addresses it estimates how often each branch was taken, and writes
// that as if branch stacks had shown it.
//
// If [Check] fails, Write returns that error and writes nothing. The error is
// [ErrNoSamples] if nothing was counted in the binary's code, and [lbr.ErrOtherBuild] if
// the [lbr.Origin] of the counts names another build.
func Write(ctx context.Context, w io.Writer, counts *lbr.Counts, bin *elfload.File, opts *Options) error {
	opts = cmp.Or(opts, new(Options))
	if err := Check(bin, opts); err != nil {
		return err
	}
	if err := symtab.CheckOrigin(counts, bin); err != nil {
		return err
	}
	table := symtab.New(ctx, symtab.BySymbols(bin), symtab.Options{})
	executed := estimate.Of(ctx, table, counts)
	p := newProfile(executed.Counts)
	hasCode := p.touches(bin)
	if err := table.Err(); err != nil {
		return err
	}
	if !hasCode {
		return fmt.Errorf("%w: nothing was counted in the code of %s", ErrNoSamples, bin.Name())
	}
	if opts.Note != nil {
		for _, note := range notes(p, executed.WithoutFlow) {
			opts.Note(note)
		}
	}
	p.joinTraces()
	out := bufio.NewWriter(w)
	if opts.ForLLVM == 0 || opts.ForLLVM >= firstWithTraces {
		p.writeTraces(out)
	} else {
		p.writeTracesApart(out, bin)
	}
	p.writeRest(out)
	return out.Flush()
}

func notes(p *profile, withoutFlow []string) []string {
	var notes []string
	if len(p.ranges) == 0 {
		notes = append(notes, "the counts have branches but no ranges, so BOLT must guess how often code falls "+
			"through; record all kinds of branch, as with perf record -b")
	}
	if len(withoutFlow) > 0 {
		notes = append(notes, "these functions are too large or too tangled for their branches to be estimated: "+
			strings.Join(withoutFlow, ", "))
	}
	return notes
}
