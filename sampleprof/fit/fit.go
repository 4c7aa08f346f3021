package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/sampleprof"
)

var (
	// ErrEmpty reports a profile that has nothing that a compiler could apply.
	ErrEmpty = errors.New("empty profile")
	// ErrKindMismatch reports a binary that cannot take a profile of this kind. Either only
	// one of the two has pseudo probes, or the profile is of a Go program and the binary is
	// not. It is the same error as [sampleprof.ErrKindMismatch].
	ErrKindMismatch = sampleprof.ErrKindMismatch
)

// Options adjust a check. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// Workers is the number of goroutines that read a binary. 0 or less means
	// GOMAXPROCS. The result does not depend on it.
	Workers int

	// Read has the limits of [CheckReader], or is nil for the defaults. Its MaxDecompressedSize
	// also bounds the bytes of a pprof profile, by default to 128 MiB.
	Read *sampleprof.ReadOptions
}

func (o *Options) workers() int {
	return limit.Or(cmp.Or(o, new(Options)).Workers, runtime.GOMAXPROCS(0))
}

// Check tells how much of a sample profile, for LLVM or GCC, applies to the source from
// which the binaries were built. The binaries are taken together, as a program and its
// libraries, so a function may be in any of them. The profile is not changed.
//
// A profile that counts by pseudo probes needs binaries with probes, and one that counts by
// lines needs binaries without them. Otherwise the error is [ErrKindMismatch]. For lines,
// the binaries also need debug information that says on which line each function starts, or
// the error is [elfload.ErrNoDebugInfo]. A profile without counts gives [ErrEmpty].
func Check(ctx context.Context, prof *sampleprof.Profile, bins []*elfload.File, opts *Options) (*Report, error) {
	c := newSampleCheck(prof, bins)
	if c.total == 0 {
		return nil, fmt.Errorf("%w: no line of it has a count", ErrEmpty)
	}
	if err := checkBinaries(bins, c.kind); err != nil {
		return nil, err
	}
	p := newProgram(bins, c.kind, c.names, opts.workers())
	p.flowSensitive = prof.Flags&sampleprof.FlowSensitive != 0
	report, err := run(ctx, c, p)
	if err != nil {
		return nil, err
	}
	if report.Unchecked > report.Total/2 {
		return nil, fmt.Errorf("%s: %w for most of the profile's functions, or none with the lines on which "+
			"they start; build it with -g, or with -gline-tables-only -fdebug-info-for-profiling",
			namesOf(bins), elfload.ErrNoDebugInfo)
	}
	return report, nil
}

// A check is a profile that is ready to be held against a program.
type check interface {
	judge(*program) *ledger
}

// run reads the functions that the profile names, which as a rule have all the copies
// that matter. Only before it calls a function gone does it search the rest of the program.
func run(ctx context.Context, c check, p *program) (*Report, error) {
	if err := p.readNamed(ctx); err != nil {
		return nil, err
	}
	l := c.judge(p)
	if missing := l.missing(p); len(missing) > 0 && p.kind != Probes {
		if err := p.readCopies(ctx, missing); err != nil {
			return nil, err
		}
		l = c.judge(p)
	}
	return l.report(p), nil
}

func namesOf(bins []*elfload.File) string {
	names := make([]string, len(bins))
	for i, bin := range bins {
		names[i] = cmp.Or(bin.Name(), "the binary")
	}
	return strings.Join(names, ", ")
}

func checkBinaries(bins []*elfload.File, kind Kind) error {
	if len(bins) == 0 {
		return errors.New("no binary to check the profile against")
	}
	for _, bin := range bins {
		if err := checkBinary(bin, kind); err != nil {
			return err
		}
	}
	return nil
}

func checkBinary(bin *elfload.File, kind Kind) error {
	readError := bin.Watch()
	hasProbes := bin.HasProbes()
	switch {
	case readError() != nil:
		return readError()
	case kind == Probes && !hasProbes:
		return fmt.Errorf("%w: the profile is by pseudo probes, and %s has none; "+
			"build it with -fpseudo-probe-for-profiling", ErrKindMismatch, bin.Name())
	case kind == Lines && hasProbes:
		return fmt.Errorf("%w: the profile is by source lines, and %s has pseudo probes; "+
			"build it without -fpseudo-probe-for-profiling", ErrKindMismatch, bin.Name())
	case kind == Probes:
		return nil
	}
	return bin.CheckDebugInfo()
}
